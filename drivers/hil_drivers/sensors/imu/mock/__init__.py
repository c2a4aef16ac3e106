"""The mock of an Xsens unit."""

from typing import Annotated

from pydantic import Field

from hil_drivers.mock.faults import Injected
from hil_drivers.mock.kinds import MockContext, MockSensor
from hil_drivers.sensors.imu.driver import ImuSettings
from hil_drivers.sensors.imu.mock.measuring import MeasuringUnit
from hil_drivers.settings import Settings


class MockImuSettings(Settings):
    body: str | None = None
    legacy: bool = False  # A model that does not know MTData2.
    heading_rad: float = 1.1  # Of the model's x axis, from north towards west.
    # About each axis. A rotation fitted to a matrix with Santos's variance of 0.0034 in each entry has this.
    noise_rad: Annotated[float, Field(ge=0, le=0.5)] = 0.0412


class MockImu(MockSensor):
    settings: ImuSettings
    mock: MockImuSettings
    table = MockImuSettings
    faults = frozenset({Injected.UNPLUGGED_PORT, Injected.BABBLING_PORT, Injected.FROZEN_IMU})

    def build(self, context: MockContext) -> MeasuringUnit:
        port, faults = self.serial_port(self.settings, context.resources), context.faults_of(self.name)
        mount = context.mounts.sensor(self.name, self.mock.body)
        body, settings = context.plant.body(mount.body, f"{self.key}.body"), self.settings.in_head(mount.axes)
        return MeasuringUnit(port, faults, context.rng, settings, self.mock, body, context.plant)
