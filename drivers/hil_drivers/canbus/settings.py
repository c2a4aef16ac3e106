"""The rig file's keys for a CAN link and for the drives on it."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from hil_drivers.canbus.message import Quantity
from hil_drivers.settings import MOCK, Name, RigPath, Scale, Settings

HexBytes = Annotated[str, Field(pattern=r"^ *([0-9A-Fa-f]{2} *){1,64}$")]
ObjectAddress = Annotated[str, Field(pattern=r"^0[xX][0-9A-Fa-f]{4}(:\d{1,3})?$")]
CanId = Annotated[int, Field(ge=0, lt=2**29)]
IntegerType = Literal["i8", "i16", "i32", "u8", "u16", "u32"]


def _stays_on_a_wire(interface: str) -> str:
    if interface == "udp_multicast":
        raise ValueError("udp_multicast would send commands to the whole local network; use vcan")
    return interface


class LinkSettings(Settings):
    interface: Annotated[str, AfterValidator(_stays_on_a_wire)] = MOCK  # Or a python-can interface.
    channel: str | int = ""
    bitrate: PositiveInt = 1_000_000
    data_bitrate: PositiveInt | None = None  # Setting it turns CAN FD on.
    options: dict[str, str | int | float | bool] = Field(default_factory=dict)  # For python-can.

    @model_validator(mode="after")
    def _names_one_bus(self) -> Self:
        # With no name, SocketCAN would listen to every bus of the computer.
        if self.interface == "socketcan" and not (isinstance(self.channel, str) and self.channel):
            raise ValueError('socketcan needs the name of a network interface, such as channel = "can0"')
        return self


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
    def address(self) -> tuple[int, int]:
        index, _, subindex = self.object.partition(":")
        return int(index, 16), int(subindex or 0)

    @property
    def mapping_entry(self) -> int:
        """How a PDO's mapping names it."""
        return self.address[0] << 16 | self.address[1] << 8 | self.width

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
        low = -(2 ** (self.width - 1)) if self.signed else 0
        if not low <= self.value < low + 2**self.width:
            raise ValueError(f"{self.value} does not fit in the type {self.type}")
        return self


class _Drive(Settings):
    link: Name
    node: Annotated[int, Field(ge=0, le=2047)]
    position_offset: float = 0.0  # The joint's position at count zero.
    encoder_period: PositiveFloat | None = None  # Where the count wraps, if before its field overflows.


class _CanopenDrive(_Drive):
    node: Annotated[int, Field(ge=1, le=127)]
    position_scale: Scale  # For each count.
    torque_scale: Scale
    eds: RigPath | None = None
    objects: dict[Quantity, ObjectSettings] = Field(default_factory=dict)
    sdo: tuple[ObjectWrite, ...] = ()  # Vendor settings, written at every set-up.


class TorqueDrive(_CanopenDrive):
    """The drive closes the force or current loop."""

    profile: Literal["cia408-force", "cia402-torque"]
    reports_torque: bool = True


class SpoolDrive(_CanopenDrive):
    """The host closes the force loop around a proportional valve."""

    profile: Literal["cia408-spool"]
    spool_per_torque: PositiveFloat  # Opening, as a share of full, for each unit of torque error.
    integral_time_s: PositiveFloat = 0.1
    full_spool_speed: PositiveFloat  # The unloaded joint's speed with the valve wide open.
    overlap: Annotated[float, Field(ge=0, le=0.3)] = 0.0  # The share of spool travel that passes no oil.


class DbcDrive(_Drive):
    profile: Literal["dbc"]
    dbc: RigPath
    command: str  # Message names.
    feedback: str
    signals: dict[Literal["setpoint", "position", "torque", "status_word", "node"], str]
    constants: dict[str, float] = Field(default_factory=dict)  # The command's other signals.
    feedback_id: CanId | None = None
    enable_frame: HexBytes
    disable_frame: HexBytes
    fault_bits: Annotated[int, Field(ge=0, lt=2**32)] = 0  # Of the status word.
    position_scale: Scale = 1.0  # On top of the file's own.
    torque_scale: Scale = 1.0
    watchdog_s: PositiveFloat  # What the drive's command timeout is set to: no DBC file can say how.
    setup_frames: tuple[tuple[CanId, HexBytes], ...] = ()  # (identifier, payload), sent at every set-up.


CanopenDrive = TorqueDrive | SpoolDrive
DriveSettings = Annotated[TorqueDrive | SpoolDrive | DbcDrive, Field(discriminator="profile")]
