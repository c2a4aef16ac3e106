from collections.abc import Mapping

from hil_drivers.canbus.message import Message, Quantity

QUANTITIES: tuple[str, ...]

def pack(message: Message, values: Mapping[Quantity, float]) -> bytes: ...
def unpack(message: Message, can_id: int, payload: bytes) -> dict[Quantity, float] | None: ...
