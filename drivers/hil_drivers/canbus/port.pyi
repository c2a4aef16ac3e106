from hil_drivers.canbus.message import Message

ERROR_FRAME: int

def wire_time_s(message: Message, bitrate: float, data_bitrate: float) -> float: ...
