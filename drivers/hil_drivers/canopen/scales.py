"""A CiA 402 drive's scales: what its objects say of its motor, held against what the rig says of the joint."""

import math
from collections.abc import Callable
from typing import NamedTuple

from hil_drivers.canopen import cia402
from hil_drivers.canopen.cia402 import MAKERS, Maker
from hil_drivers.canopen.node import Refusal
from hil_drivers.canopen.objects import U32, VENDOR_ID, Address, DataType, name_of
from hil_drivers.canopen.servo_settings import ServoSettings

Reader = Callable[[Address, DataType], int | None]

RADIANS_IN_UNIT = {0x10: 1, 0x41: math.tau / 360, 0xB4: math.tau}  # By the codes of CiA 303-2.
INCREMENTS = 0xB5
POSITION_TOLERANCE = 0.01  # A gear's ratio is often quoted rounded, as 26 for 25.8.
# The rig's torque scale as a share of the ideal one. A gear loses up to half, and a measured one errs a little.
LEAST_TORQUE_SHARE, MOST_TORQUE_SHARE = 0.5, 1.1


class Scales(NamedTuple):
    """For each count."""

    position: float
    torque: float | None  # A drive that takes positions can do without.


def maker_of(read: Reader) -> Maker:
    return MAKERS.get(read(VENDOR_ID, U32) or 0, Maker())


def _ratio(read: Reader, index: int) -> float | None:
    """None also for 1:1, at which drives leave the factory."""
    above, below = read((index, 1), U32), read((index, 2), U32)
    return above / below if above and below and above != below else None


def motor_rad_per_count(read: Reader) -> float | None:
    """None where the drive does not say, or where its objects can be read in two ways."""
    maker, unit = maker_of(read), read(cia402.POSITION_UNIT, U32) or 0
    code, prefix = unit >> 16 & 0xFF, 10.0 ** DataType(8, signed=True).wrapped(unit >> 24)
    gear, feed = _ratio(read, cia402.GEAR_RATIO), _ratio(read, cia402.FEED_CONSTANT)
    if code in RADIANS_IN_UNIT:
        return RADIANS_IN_UNIT[code] * prefix * (gear or 1)
    if code not in (0, INCREMENTS) or prefix != 1 or read(cia402.POSITION_FACTOR, U32) is not None:
        return None
    if maker.increments_per_turn and maker.sensor_places:
        is_on_motor = not (read(maker.sensor_places, U32) or 0) >> 24
        increments: float | None = read(maker.increments_per_turn, U32) if is_on_motor else None
    elif feed and not code:
        increments = feed / (gear or 1)
    else:
        increments = None if gear else _ratio(read, cia402.ENCODER_RESOLUTION)
    return math.tau / increments if increments else None


def motor_nm_per_count(read: Reader) -> float | None:
    """A count is a thousandth of the rated torque."""
    rated = read(cia402.RATED_TORQUE, U32)
    return rated * maker_of(read).rated_torque_unit_nm / 1000 if rated else None


def position_scale(read: Reader, drive: ServoSettings, notes: list[str]) -> float:
    motor, gear, given = motor_rad_per_count(read), drive.gear_ratio, drive.position_scale
    source = "its position unit (0x60A8, 0x6092, 0x608F)"
    if given is None:
        if motor is None or gear is None:
            raise Refusal(f"does not tell {source}; give position_scale in the rig")
        notes.append(f"position_scale {motor / gear:.6g} from the drive")
        return motor / gear
    if motor and gear and abs(abs(given * gear / motor) - 1) > POSITION_TOLERANCE:
        raise Refusal(
            f"has a position_scale of {abs(motor / gear):.6g} by {source} and gear_ratio, not {abs(given):.6g}; "
            "correct position_scale or gear_ratio, or leave out gear_ratio if the encoder is on the joint"
        )
    if motor and not gear:
        notes.append(f"position_scale implies a gear ratio of {abs(motor / given):.3g}")
    return given


def torque_scale(read: Reader, drive: ServoSettings, notes: list[str]) -> float | None:
    """A wrong one cancels out of the guard's torque check, since the drive reports in the same unit."""
    motor, gear, given = motor_nm_per_count(read), drive.gear_ratio, drive.torque_scale
    source = name_of(cia402.RATED_TORQUE)
    if given is None and motor and gear:
        notes.append(f"torque_scale {motor * gear:.6g} from the drive")
        return motor * gear
    if given is None and drive.needs_torque_scale:
        raise Refusal(
            f"has no rated torque in {source}; enter the motor's data with the maker's tool, or give torque_scale"
        )
    if given is None or motor is None:
        return given
    share = abs(given / (motor * (gear or 1)))
    if share < LEAST_TORQUE_SHARE or (gear and share > MOST_TORQUE_SHARE):
        raise Refusal(
            f"has a rated torque of {1000 * motor:.4g} N·m in {source}, so a count is {abs(motor * (gear or 1)):.4g} "
            f"{'at the joint' if gear else 'before any gear'}, not {abs(given):.4g}; correct torque_scale, "
            "gear_ratio or the drive's motor data"
        )
    if not gear:
        notes.append(f"torque_scale implies a gear ratio of {share:.3g}")
    return given
