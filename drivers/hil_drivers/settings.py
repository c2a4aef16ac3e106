"""The ground rules for every table of a rig file."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

MOCK = "mock"  # In place of an interface or a port: the mock plays this link.


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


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


Name = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[\w.\-/ ]+$")]
Scale = Annotated[float, AfterValidator(_not_zero)]
PathBesideRig = Annotated[Path, AfterValidator(_beside_the_rig)]
RigPath = Annotated[PathBesideRig, AfterValidator(_is_file)]
