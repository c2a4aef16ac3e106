"""The camera computer's end of the vision link. This file needs only Python and can be copied there alone."""

import struct
import time
import zlib
from collections.abc import Callable
from typing import NamedTuple, Protocol

# Start bytes, version, seen flags, sequence, capture time, age, then six values for each eye.
BODY = struct.Struct("<2sBBHII12f")
FRAME_BYTES = BODY.size + 4


class EyeView(NamedTuple):
    """The target as one camera sees it. Slip is positive when it lies left of, or below, the centre."""

    slip_rad: tuple[float, float]
    slip_velocity_rad_s: tuple[float, float]
    target_px: tuple[float, float] = (0.0, 0.0)


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class VisionSender:
    """Writes frames to an open port, one for each pair of images.

    Parameters
    ----------
    port : object with a write method
        Such as `serial.Serial("/dev/ttyUSB0", 115200)`.
    clock : callable, default time.monotonic
        Returns the time in seconds. Capture times are on this clock, which need not agree with the robot's.
    """

    def __init__(self, port: Writable, clock: Callable[[], float] = time.monotonic) -> None:
        self._port = port
        self._clock = clock
        self._sequence = 0

    def send(self, captured_at_s: float, left: EyeView | None, right: EyeView | None = None) -> None:
        """Send one pair of images' view of the target.

        Parameters
        ----------
        captured_at_s : float
            What `clock` showed when the images were taken.
        left, right : EyeView or None
            None is an eye that sees no target.

        Raises
        ------
        ValueError
            If the capture time is in the future or over a minute old, as one from another clock would be.
        """
        age_s = self._clock() - captured_at_s
        if not 0 <= age_s < 60:
            raise ValueError(f"the image would be {age_s:g} s old; give its time on the sender's own clock")
        seen = (left is not None) | (right is not None) << 1
        values = [value for eye in (left, right) for pair in eye or [(0, 0)] * 3 for value in pair]
        captured_us = round(captured_at_s * 1e6) & 0xFFFFFFFF
        body = BODY.pack(b"\xa5\x5a", 1, seen, self._sequence, captured_us, round(age_s * 1e6), *values)
        self._port.write(body + zlib.crc32(body).to_bytes(4, "little"))
        self._sequence = (self._sequence + 1) & 0xFFFF
