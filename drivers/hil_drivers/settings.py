"""The ground rules for every table of a rig file."""

from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

MOCK = "mock"  # In place of an interface or a port: the mock plays this link.


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def known_keys(cls) -> set[str]:
        """Of this table, and of every subclass that has been imported."""
        return set(cls.model_fields).union(*(table.known_keys() for table in cls.__subclasses__()))


class PortSettings(Settings):
    """A link or a sensor: something that the host opens, and that the mock can stand in for."""

    kind: str
    address_key: ClassVar[str]  # The key that says where it is, or "mock".

    @property
    def address(self) -> str:
        """For people, and the same for any two tables that would open the same thing."""
        return str(getattr(self, self.address_key))

    @property
    def is_mock(self) -> bool:
        return bool(getattr(self, self.address_key) == MOCK)

    def at(self, address: str) -> Self:
        return self.model_copy(update={self.address_key: address})


def _not_zero(value: float) -> float:
    if value == 0:
        raise ValueError("must not be zero")
    return value


def _beside_the_rig(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."), path.expanduser()).resolve()


def _is_file(found: Path) -> Path:
    if not found.is_file():
        raise ValueError(f"there is no file {found}; paths count from the rig file's folder")
    return found


Name = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[\w.\-/: ]+$")]
# It becomes part of the names of signals.
SignalName = Annotated[str, Field(max_length=32, pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$")]
Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]
IDENTITY: Matrix = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
Scale = Annotated[float, AfterValidator(_not_zero)]
PathBesideRig = Annotated[Path, AfterValidator(_beside_the_rig)]
RigPath = Annotated[PathBesideRig, AfterValidator(_is_file)]
