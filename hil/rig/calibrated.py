"""How its calibration file changes the host's view of a rig."""

from pydantic import ValidationError

from hil.head.calibration import Calibration, load_calibration
from hil.head.geometry import ModelledHead
from hil.rig.schema import Rig
from hil_drivers.messages import explain
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.settings import InertialSettings, SensorSettings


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


def sensors_in_head(rig: Rig) -> list[SensorSettings]:
    """The rig's sensors, with the axes of each one's `body` taken into its own."""
    sensors = list(rig.sensors)
    for index, sensor in enumerate(sensors):
        if isinstance(sensor, InertialSettings) and sensor.body is not None:
            head = ModelledHead(rig.head, rig.axes, rig.model_file)
            sensors[index] = sensor.in_head(head.sensor_axes(sensor.body, f"sensors.{sensor.name}.body"))
    return sensors


def calibrated(rig: Rig) -> Rig:
    """The rig as the drivers must see it. The mock keeps the file's own, with the errors that were measured."""
    calibration = calibration_of(rig)
    neck = calibration.neck
    offsets = dict(zip(neck.joints, neck.offsets_rad, strict=True)) if neck else {}
    gyros = [sensor.name for sensor in rig.sensors if isinstance(sensor, GyroSettings)]
    if strangers := sorted({*offsets} - {*rig.joint_names} | {*calibration.gyros} - {*gyros}):
        raise ValueError(f"calibration: {rig.calibration} is of another rig; this one has no {strangers[0]}")

    def corrected(sensor: SensorSettings) -> SensorSettings:
        if sensor.name not in calibration.gyros:
            return sensor
        try:
            return GyroSettings.model_validate(dict(sensor) | dict(calibration.gyros[sensor.name]))
        except ValidationError as error:
            raise ValueError(f"{rig.calibration}: {explain(error, {})}") from None

    joints = []
    for joint in rig.joints:
        offset = joint.drive.position_offset + offsets.get(joint.name, 0.0)
        joints.append(
            joint.model_copy(update={"drive": joint.drive.model_copy(update={"position_offset": offset})})
        )
    sensors = tuple(map(corrected, sensors_in_head(rig)))
    return rig.model_copy(update={"joints": tuple(joints), "sensors": sensors, "calibration": None})
