"""The gyro, the IMU and the vision link: devices that only talk, each behind one descriptor."""

from typing import assert_never

from hil_drivers.sensors.gyro import GyroConnection, GyroSettings
from hil_drivers.sensors.imu import ImuConnection, ImuSettings
from hil_drivers.sensors.link import SensorConnection
from hil_drivers.sensors.vision import VisionConnection, VisionSettings
from hil_drivers.signals import Signals


def connect(settings: GyroSettings | ImuSettings | VisionSettings, signals: Signals) -> SensorConnection:
    if isinstance(settings, GyroSettings):
        return GyroConnection(settings, signals)
    if isinstance(settings, ImuSettings):
        return ImuConnection(settings, signals)
    if isinstance(settings, VisionSettings):
        return VisionConnection(settings, signals)
    assert_never(settings)
