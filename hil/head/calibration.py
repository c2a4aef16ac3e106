"""The calibration file: what `hil calibrate` measured."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, StrictBool, ValidationError, model_validator

from hil_drivers.messages import explain
from hil_drivers.settings import Matrix, Settings, Vector
from lwpr_c.files import atomic_write

FORMAT = 2
MAX_BYTES = 2**16  # A real file has about a kilobyte.


class NeckZero(Settings):
    joints: Annotated[tuple[str, ...], Field(min_length=1)]  # In format 1, always three.
    # The true angles where the drives, with their own position_offset, read zero.
    offsets_rad: tuple[float, ...]
    offsets_std_rad: tuple[float, ...]
    heading_rad: float
    heading_std_rad: NonNegativeFloat

    @model_validator(mode="after")
    def _has_an_offset_for_each_joint(self) -> Self:
        if len(set(self.joints)) < len(self.joints):
            raise ValueError("joints must be different names")
        if not len(self.joints) == len(self.offsets_rad) == len(self.offsets_std_rad):
            raise ValueError("offsets_rad and offsets_std_rad need one number for each of joints")
        return self


class GyroValues(Settings):
    null_mv: Vector
    mv_per_deg_s: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    axes: Matrix


class Calibration(Settings):
    format: Literal[1, 2] = 2
    on_mock: StrictBool
    neck: NeckZero | None = None
    gyros: dict[str, GyroValues] = Field(default_factory=dict)

    def save(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(self.model_copy(update={"format": FORMAT}).model_dump_json(indent=2).encode() + b"\n")


def load_calibration(path: Path) -> Calibration:
    if not path.exists():
        raise ValueError(
            f"calibration: there is no file {path}; make it with hil calibrate head, or remove the key"
        )
    with path.open("rb") as file:
        content = file.read(MAX_BYTES)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a calibration file: {error}") from None
    if not isinstance(data, dict) or "format" not in data:
        raise ValueError(f"{path} is not a calibration file: it has no format")
    if isinstance(data["format"], int) and data["format"] > FORMAT:
        raise ValueError(
            f"{path}: format {data['format']} is newer than this release reads; upgrade lwpr-hil"
        )
    try:
        return Calibration.model_validate(data)
    except ValidationError as error:
        raise ValueError(f"{path}: {explain(error, data)}") from None
