"""The calibration file: what `hil calibrate` measured, and how it changes the host's view of a rig."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, StrictBool, ValidationError, model_validator

from hil.rig.messages import explain
from hil.rig.schema import Rig
from hil.rig.sensor_schema import Gyro, Sensor
from hil_drivers.sensors.link import Matrix, Vector
from hil_drivers.settings import Settings
from lwpr_c.files import atomic_write

FORMAT = 1
MAX_BYTES = 2**16


class NeckZero(Settings):
    joints: tuple[str, str, str]  # Tilt, swing and pan.
    offsets_rad: Vector  # The true angles where the drives, with their own position_offset, read zero.
    offsets_std_rad: Vector
    heading_rad: float
    heading_std_rad: NonNegativeFloat

    @model_validator(mode="after")
    def _names_three_joints(self) -> Self:
        if len(set(self.joints)) < 3:
            raise ValueError("joints must be three different names")
        return self


class GyroValues(Settings):
    null_mv: Vector
    mv_per_deg_s: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    axes: Matrix


class Calibration(Settings):
    format: Literal[1] = 1
    on_mock: StrictBool
    neck: NeckZero | None = None
    gyros: dict[str, GyroValues] = Field(default_factory=dict)

    def save(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(self.model_dump_json(indent=2).encode() + b"\n")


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


def calibration_of(rig: Rig) -> Calibration:
    """The calibration that holds for this rig. One of a real robot says nothing about its mock."""
    nothing = Calibration(on_mock=rig.is_mock)
    found = nothing if rig.calibration is None else load_calibration(rig.calibration)
    if found.on_mock and not rig.is_mock:
        raise ValueError(
            f"calibration: {rig.calibration} was measured on the mock, and this rig is real hardware; "
            "run hil calibrate head, or remove the key"
        )
    return found if found.on_mock == rig.is_mock else nothing


def calibrated(rig: Rig) -> Rig:
    """The rig as the drivers must see it. The mock keeps the file's own, with the errors that were measured."""
    calibration = calibration_of(rig)
    neck = calibration.neck
    offsets = dict(zip(neck.joints, neck.offsets_rad, strict=True)) if neck else {}
    gyros = [sensor.name for sensor in rig.sensors if isinstance(sensor, Gyro)]
    if strangers := sorted({*offsets} - {*rig.joint_names} | {*calibration.gyros} - {*gyros}):
        raise ValueError(f"calibration: {rig.calibration} is of another rig; this one has no {strangers[0]}")

    def corrected(sensor: Sensor) -> Sensor:
        if sensor.name not in calibration.gyros:
            return sensor
        try:
            return Gyro.model_validate(dict(sensor) | dict(calibration.gyros[sensor.name]))
        except ValidationError as error:
            raise ValueError(f"{rig.calibration}: {explain(error, {})}") from None

    joints = []
    for joint in rig.joints:
        offset = joint.drive.position_offset + offsets.get(joint.name, 0.0)
        joints.append(
            joint.model_copy(update={"drive": joint.drive.model_copy(update={"position_offset": offset})})
        )
    sensors = tuple(map(corrected, rig.sensors))
    return rig.model_copy(update={"joints": tuple(joints), "sensors": sensors, "calibration": None})
