"""Places a rig's sensors in its head, for the mock."""

from collections.abc import Sequence

import numpy as np

from hil.core.axes import Axes
from hil.description.source import ModelFile
from hil.head.geometry import ModelledHead
from hil.head.settings import HeadSettings
from hil_drivers.sensors.mounts import Mounts
from hil_drivers.sensors.settings import InertialSettings, SensorSettings

TARGET_DISTANCE_M = 1.0  # Near enough that the eyes' offset from the neck matters.


def find_mounts(
    settings: HeadSettings, axes: Axes, source: ModelFile, sensors: Sequence[SensorSettings]
) -> Mounts:
    inertial = [sensor for sensor in sensors if isinstance(sensor, InertialSettings)]
    has_head = set(settings.neck) <= set(axes.names) or any(sensor.body for sensor in inertial)
    if not (sensors and has_head):
        return Mounts()
    head = ModelledHead(settings, axes, source)
    frames = {
        each.name: head.sensor_axes(each.body, f"sensors.{each.name}.body") if each.body else np.eye(3)
        for each in inertial
    }
    mounts = {name: head.mount(frame) for name, frame in frames.items()}
    if not settings.eyes:
        return Mounts(mounts)
    return Mounts(mounts, head.eye_mounts(), head.point_ahead(TARGET_DISTANCE_M).tolist())
