"""The objects and modes of CiA 402, and what single makers do otherwise."""

from dataclasses import dataclass

from hil_drivers.canopen.objects import Address

ABORT_CONNECTION, ERROR_CODE, QUICK_STOP_OPTION = (0x6007, 0), (0x603F, 0), (0x605A, 0)
MODE, MODE_DISPLAY, SUPPORTED_MODES = (0x6060, 0), (0x6061, 0), (0x6502, 0)
MAX_TORQUE, MAX_CURRENT, RATED_TORQUE, TORQUE_SLOPE = (0x6072, 0), (0x6073, 0), (0x6076, 0), (0x6087, 0)
POSITIVE_TORQUE_LIMIT, NEGATIVE_TORQUE_LIMIT = (0x60E0, 0), (0x60E1, 0)
POSITION_OFFSET, VELOCITY_OFFSET, TORQUE_OFFSET = (0x60B0, 0), (0x60B1, 0), (0x60B2, 0)
HOME_OFFSET, HOMING_METHOD = (0x607C, 0), (0x6098, 0)
PERIOD_VALUE, PERIOD_EXPONENT = (0x60C2, 1), (0x60C2, 2)
INTERPOLATION, BUFFER_ACCESS = (0x60C0, 0), (0x60C4, 6)
POSITION_UNIT, POSITION_FACTOR = (0x60A8, 0), (0x6093, 1)
ENCODER_RESOLUTION, GEAR_RATIO, FEED_CONSTANT = 0x608F, 0x6091, 0x6092  # Each is sub-index 1 over 2.

PROFILE_TORQUE, HOMING, INTERPOLATED_POSITION, CYCLIC_POSITION, CYCLIC_TORQUE = 4, 6, 7, 8, 10
MODE_NAMES = {
    PROFILE_TORQUE: "profile torque",
    HOMING: "homing",
    INTERPOLATED_POSITION: "interpolated position",
    CYCLIC_POSITION: "cyclic position",
    CYCLIC_TORQUE: "cyclic torque",
}
MODES_THAT_SHOW_FOLLOWING = (INTERPOLATED_POSITION, CYCLIC_POSITION, CYCLIC_TORQUE)


@dataclass(frozen=True)
class Maker:
    rated_torque_unit_nm: float = 1e-3
    has_whole_ms_only: bool = False  # As its cycle time.
    increments_per_turn: Address | None = None  # In place of 0x608F,
    sensor_places: Address | None = None  # unless this object's top byte puts a sensor behind the gear.
    homed_bit: int = 0  # One of the status word that holds in every mode.


# By the vendor ID in 0x1018:1.
MAKERS = {
    0xFB: Maker(1e-6, increments_per_turn=(0x3000, 5), sensor_places=(0x3000, 2), homed_bit=1 << 15),  # maxon
    0x26C: Maker(has_whole_ms_only=True),  # Nanotec
}
