"""Damage of the kinds that wires and confused devices do."""

from random import Random

AWKWARD = (
    b"\0" * 8,
    b"\xff" * 8,
    b"\x7f\x80\0\0",
    b"\0\0\xc0\x7f",
    b"\x80",
    b"\xfa\xff\x36\xff\x08\0",
    b"\xa5\x5a\1",
)


def mutated(data: bytes, random: Random) -> bytes:
    damaged = bytearray(data)
    for _ in range(random.choice((0, 0, 1, 1, 2, 8))):
        place = random.randint(0, len(damaged))
        patch = random.choice((random.randbytes(1), random.randbytes(5), random.choice(AWKWARD), b""))
        replaced = random.choice((len(patch), len(patch), 0, random.randint(1, 40)))
        damaged[place : place + replaced] = patch
    return bytes(damaged)
