"""The rig file's keys for CiA 402 drives."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from hil_drivers.canbus.message import Quantity
from hil_drivers.canopen.settings import CanopenSettings, ObjectSettings, at
from hil_drivers.links import DriveGuess
from hil_drivers.settings import Scale, Settings

OBJECTS: dict[Quantity, ObjectSettings] = {
    "control_word": at("0x6040", "u16"),
    "status_word": at("0x6041", "u16"),
    "position": at("0x6064", "i32"),
    "torque": at("0x6077", "i16"),
}


class MockServoSettings(Settings):
    """Only the mock reads it."""

    homed: bool = False  # Whether an incremental encoder has been homed before the mock starts.


class ServoSettings(CanopenSettings):
    setpoints: ClassVar[dict[int, ObjectSettings]]  # By each mode that will do, the best first.
    position_scale: Scale | None = None  # For each count.
    torque_scale: Scale | None = None
    gear_ratio: Scale | None = None  # The motor's rad for each rad or m of the joint.
    reports_torque: bool = True
    reports_following: bool = True
    encoder: Literal["absolute", "incremental"] = "absolute"
    mock: MockServoSettings = Field(default_factory=MockServoSettings)

    @model_validator(mode="after")
    def _has_scales(self) -> Self:
        scales = {"position_scale": self.position_scale}
        scales |= {"torque_scale": self.torque_scale} if self.needs_torque_scale else {}
        missing = [key for key, scale in scales.items() if scale is None]
        if missing and self.gear_ratio is None:
            raise ValueError(
                f"{missing[0]} is missing; give it, or give gear_ratio (1 without a gear) to take it from the drive"
            )
        if missing and any((scale or 0) * (self.gear_ratio or 0) < 0 for scale in scales.values()):
            raise ValueError(
                f"gear_ratio gives {missing[0]} its sign, so it needs the sign of the other scale"
            )
        return self

    @classmethod
    def guess(cls, position_limits: tuple[float, float], torque_limit: float, is_slide: bool) -> DriveGuess:
        """A micrometre or 20 bits in a turn, and thousandths of a rated torque that is the limit."""
        step = 1e-6 if is_slide else 5.992e-6
        keys = {"position_scale": step, "torque_scale": torque_limit / 1000}
        return DriveGuess(keys, step, rate_hz=500)  # Many take only a period of whole milliseconds.

    @property
    def measures_torque(self) -> bool:
        return self.reports_torque

    @property
    def needs_torque_scale(self) -> bool:
        return self.reports_torque or not self.takes_position

    def mapped_objects(self, mode: int | None = None) -> dict[Quantity, ObjectSettings]:
        """In a mode of the maker's own, the setpoint is that of the best standard one."""
        setpoint = self.setpoints.get(mode or 0, next(iter(self.setpoints.values())))
        objects: dict[Quantity, ObjectSettings] = {**OBJECTS, "setpoint": setpoint, **self.objects}
        return {name: entry for name, entry in objects.items() if name != "torque" or self.reports_torque}
