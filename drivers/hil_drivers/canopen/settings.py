"""The rig file's keys for CANopen drives."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hil_drivers.canbus.message import Quantity
from hil_drivers.canbus.settings import CanDriveSettings
from hil_drivers.canopen.objects import Address, DataType
from hil_drivers.settings import RigPath, Settings

ObjectAddress = Annotated[str, Field(pattern=r"^0[xX][0-9A-Fa-f]{4}(:\d{1,3})?$")]
NodeNumber = Annotated[int, Field(ge=1, le=127)]
IntegerType = Literal["i8", "i16", "i32", "u8", "u16", "u32"]


class ObjectSettings(Settings):
    """Where a quantity lives in a CANopen drive."""

    object: ObjectAddress
    type: IntegerType

    @model_validator(mode="after")
    def _is_addressable(self) -> Self:
        if self.address[1] > 255:
            raise ValueError(f"the sub-index of {self.object} is decimal, and at most 255")
        return self

    @property
    def address(self) -> Address:
        index, _, subindex = self.object.partition(":")
        return int(index, 16), int(subindex or 0)

    @property
    def data_type(self) -> DataType:
        return DataType(self.width, self.signed)

    @property
    def width(self) -> int:
        return int(self.type[1:])

    @property
    def signed(self) -> bool:
        return self.type[0] == "i"


class ObjectWrite(ObjectSettings):
    value: int

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.data_type.wrapped(self.value) != self.value:
            raise ValueError(f"{self.value} does not fit in the type {self.type}")
        return self


def at(address: str, kind: IntegerType) -> ObjectSettings:
    return ObjectSettings(object=address, type=kind)


class CanopenSettings(CanDriveSettings):
    node: NodeNumber
    eds: RigPath | None = None
    objects: dict[Quantity, ObjectSettings] = Field(default_factory=dict)
    sdo: tuple[ObjectWrite, ...] = ()  # Vendor settings, written at every set-up.
    host_node: NodeNumber | None = None
