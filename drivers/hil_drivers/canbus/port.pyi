from hil_drivers.canbus.message import Message

ERROR_FRAME: int

class FramePort:
    def __init__(self, stamped: bool = False) -> None: ...

def wire_time_s(message: Message, bitrate: float, data_bitrate: float) -> float: ...
