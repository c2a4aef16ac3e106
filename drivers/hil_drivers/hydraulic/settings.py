"""The rig file's keys for the parts of a hydraulic joint."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hil_drivers.canopen.objects import F32, I16, I32, Address, DataType
from hil_drivers.canopen.settings import NodeNumber, ObjectWrite
from hil_drivers.settings import RigPath, Scale, Settings

PA_PER_BAR = 1e5
# Of a sensor's range. A sound sensor's offset and noise stay within it, and 4 to 20 mA with a broken wire does not.
RANGE_MARGIN = 0.05
DATA_TYPES = {"i16": I16, "i32": I32, "f32": F32}
VALUE_INDICES = {
    "cia401": {"i16": 0x6401, "i32": 0x6402, "f32": 0x6403},
    "cia404": {"i16": 0x7130, "i32": 0x9130, "f32": 0x6130},
}
STATUS_INDEX = 0x6150  # In CiA 404.
STATUS_FLAGS = 0x7  # Not valid, above its range, and below it.

Length = Annotated[float, Field(gt=0, le=20)]  # In m. More is a figure in millimetres.


class CylinderSettings(Settings):
    bore_m: Annotated[float, Field(gt=0, le=2)]
    rod_m: Length
    stroke_m: Length
    through_rod: bool = False

    @model_validator(mode="after")
    def _rod_fits(self) -> Self:
        if self.rod_m >= self.bore_m:
            raise ValueError("rod_m must be less than bore_m; both are diameters")
        return self

    @property
    def areas_m2(self) -> tuple[float, float]:
        """Of chamber A, which extends it, and of chamber B."""
        annulus = math.pi / 4 * (self.bore_m**2 - self.rod_m**2)
        return (annulus if self.through_rod else math.pi / 4 * self.bore_m**2, annulus)


class PartSettings(Settings):
    """A node beside the valve's."""

    node: NodeNumber
    eds: RigPath | None = None
    sdo: tuple[ObjectWrite, ...] = ()


class EncoderSettings(PartSettings):
    cylinder_length_m: Annotated[float, Field(ge=-20, le=20)] | None = (
        None  # At count zero, if it is on the cylinder.
    )


class InputSettings(PartSettings):
    """One channel of an analogue module. Its value, in bar or N, is (count - zero) · scale."""

    profile: Literal["cia401", "cia404"]
    channel: Annotated[int, Field(ge=1, le=254)] = 1
    type: Literal["i16", "i32", "f32"] = "i16"
    scale: Scale
    zero: float = 0.0
    range: tuple[float, float]
    reports_status: bool = True

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError("range must be [lowest, highest]")
        return self

    @property
    def data_type(self) -> DataType:
        return DATA_TYPES[self.type]

    @property
    def address(self) -> Address:
        return VALUE_INDICES[self.profile][self.type], self.channel

    @property
    def status_address(self) -> Address | None:
        return (STATUS_INDEX, self.channel) if self.profile == "cia404" and self.reports_status else None

    def value(self, count: float) -> float:
        return (count - self.zero) * self.scale

    @property
    def countable(self) -> tuple[float, float]:
        """The values at the two ends of its type, with which modules report a broken or overdriven input."""
        top = math.inf if self.data_type.is_float else 2.0 ** (self.data_type.width - 1)
        low, high = sorted((self.value(0.5 - top), self.value(top - 1.5)))
        return low, high

    @property
    def valid(self) -> tuple[float, float]:
        margin = RANGE_MARGIN * (self.range[1] - self.range[0])
        return max(self.range[0] - margin, self.countable[0]), min(self.range[1] + margin, self.countable[1])
