"""Xsens' Xbus protocol outside the loop: messages, the handshake's errors and the legacy packet's layout."""

import time
from collections.abc import Iterator

import serial

from hil_drivers.errors import DeviceError
from hil_drivers.sensors.xsens_decoder import (
    FIXED_12_20,
    FIXED_16_32,
    FLOAT32,
    FLOAT64,
    NORTH_WEST_UP,
    Item,
    Message,
)

START = b"\xfa\xff"
FRAME_OVERHEAD = 5
ITEM_OVERHEAD = 3
EVERY_PACKET = 0xFFFF
LEGACY_CLOCK_HZ = 115200
REPEAT_S = 0.5  # A unit that is booting misses a message. Sooner, a slow answer would be asked for twice.
KEPT_BYTES = 512  # Of what was received before: more than any short message, which may have come in pieces.

ORIENTATIONS = {"quaternion": Item.QUATERNION, "euler": Item.EULER, "matrix": Item.MATRIX}
NUMBER_FORMATS = {
    "float32": FLOAT32,
    "fixed12.20": FIXED_12_20,
    "fixed16.32": FIXED_16_32,
    "float64": FLOAT64,
}

UNKNOWN_MESSAGE = 4
ERRORS = {
    3: "that period is out of range",
    UNKNOWN_MESSAGE: "it does not know that message",
    0x20: "that baud rate is out of range",
    0x21: "it does not offer that output; choose another orientation, number_format or rate_hz",
    0x29: "the line cannot carry that much; lower rate_hz",
}

LEGACY_SETTING_BYTES = {Message.OUTPUT_MODE: 2, Message.OUTPUT_SETTINGS: 4, Message.PERIOD: 2}
LEGACY_PERIODS = range(225, 1153)
# The bits of the legacy output mode and settings.
MODE_TEMPERATURE, MODE_CALIBRATED, MODE_ORIENTATION, MODE_AUXILIARY = 0x1, 0x2, 0x4, 0x8
WITH_COUNTER, NO_ACCELERATION, NO_RATE, NO_MAGNETIC_FIELD, FIXED_POINT = 0x1, 0x10, 0x20, 0x40, 0x100
LEGACY_ORIENTATIONS = {0x0: Item.QUATERNION, 0x4: Item.EULER, 0x8: Item.MATRIX}
REALS = {Item.QUATERNION: 4, Item.MATRIX: 9}


class RefusedError(DeviceError):
    def __init__(self, name: str, message: Message, code: int) -> None:
        super().__init__(f"{name}: the unit refuses {message.name}: {ERRORS.get(code, f'error {code:#x}')}")
        self.code = code


def encode(message: int, data: bytes = b"") -> bytes:
    length = bytes([len(data)]) if len(data) < 0xFF else b"\xff" + len(data).to_bytes(2)
    body = bytes([0xFF, message]) + length + data
    return b"\xfa" + body + bytes([-sum(body) & 0xFF])


def short_messages(received: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Each whole message of under 255 bytes, with the position of its end."""
    start = -1
    while 0 <= (start := received.find(START, start + 1)) <= len(received) - FRAME_OVERHEAD:
        end = start + FRAME_OVERHEAD + received[start + 3]
        if end <= len(received) and sum(received[start + 1 : end]) & 0xFF == 0:
            yield received[start + 2], received[start + 4 : end - 1], end


def ask(name: str, port: serial.Serial, message: Message, data: bytes = b"", *, timeout_s: float) -> bytes:
    """Send a message until it is acknowledged, and return the acknowledgement's data."""
    received = b""
    give_up_at_s = time.monotonic() + timeout_s
    while time.monotonic() < give_up_at_s:
        port.write(encode(message, data))
        repeat_at_s = time.monotonic() + min(REPEAT_S, timeout_s)
        while time.monotonic() < repeat_at_s:
            received = received[-KEPT_BYTES:] + port.read(max(port.in_waiting, 1))
            for answer, content, _ in short_messages(received):
                if answer == message + 1:
                    return content
                # A unit that is still measuring reports its own troubles, such as a full line.
                if answer == Message.ERROR and content and message != Message.GO_TO_CONFIG:
                    raise RefusedError(name, message, content[0])
    cause = "check baud, and that this is an Xsens unit" if received else "check its power, cable and port"
    raise DeviceError(
        f"{name}: no answer to {message.name} in {timeout_s:g} s; {cause}; "
        "units made before 2008 need stop_bits = 2"
    )


def legacy_layout(mode: int, settings: int) -> tuple[list[tuple[int, int]], int]:
    """Legacy MTData as MTData2 identifiers with their offsets, and its size in bytes."""
    known_settings = WITH_COUNTER | 0xC | NO_ACCELERATION | NO_RATE | NO_MAGNETIC_FIELD | FIXED_POINT
    if mode & ~0xF or settings & ~known_settings or settings & 0xC not in LEGACY_ORIENTATIONS:
        raise ValueError(f"legacy output mode {mode:#x} with settings {settings:#x} is not supported")
    number_format = FIXED_12_20 if settings & FIXED_POINT else FLOAT32
    vectors = {NO_ACCELERATION: Item.ACCELERATION, NO_RATE: Item.RATE, NO_MAGNETIC_FIELD: Item.MAGNETIC_FIELD}
    present = [item for omit, item in vectors.items() if mode & MODE_CALIBRATED and not settings & omit]
    if mode & MODE_ORIENTATION:
        present.append(LEGACY_ORIENTATIONS[settings & 0xC])
    items = []
    size = 4 if mode & MODE_TEMPERATURE else 0
    for item in present:
        items.append((item | NORTH_WEST_UP | number_format, size))
        size += 4 * REALS.get(item, 3)
    if mode & MODE_AUXILIARY:
        size += 4
    if settings & WITH_COUNTER:
        items.append((Item.COUNTER, size))
        size += 2
    return items, size
