"""The mock of a gyro and its converter."""

from pydantic import NonNegativeFloat, PositiveFloat

from hil_drivers.mock.faults import Injected
from hil_drivers.mock.kinds import MockContext, MockSensor, Table
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.gyro.mock.converter import Converter
from hil_drivers.sensors.gyro.mock.gyros import Gyros
from hil_drivers.settings import Settings, Vector


class MockGyroSettings(Settings):
    body: str | None = None  # The head, or without one the hand's, if left out.
    reference_mv: PositiveFloat = 5000.0
    null_error_mv: Vector = (90.0, -140.0, 60.0)
    null_drift_mv_per_root_s: NonNegativeFloat = 0.05
    scale_error: Vector = (0.04, -0.03, 0.05)
    misalignment_rad: Vector = (0.02, -0.015, 0.03)
    noise_deg_s_per_root_hz: NonNegativeFloat = 0.05
    bandwidth_hz: PositiveFloat = 80.0


class MockGyro(MockSensor):
    settings: GyroSettings
    mock: MockGyroSettings
    table = MockGyroSettings
    faults = frozenset({Injected.UNPLUGGED_PORT, Injected.SATURATED_GYRO})

    def stand_in(self, settings: Table) -> Table:
        """Always with a buffer, whose records keep in step with the virtual clock."""
        return super().stand_in(settings).model_copy(update={"node": f"{self.path}/node", "mode": "buffered"})

    def build(self, context: MockContext) -> Gyros:
        settings, plant = self.stand_in(self.settings) if self.path else self.settings, context.plant
        mount = context.mounts.sensor(self.name, self.mock.body)
        body = plant.body(mount.body, f"{self.key}.body")
        converter = Converter(context.resources, settings, self.mock.reference_mv)
        return Gyros(
            converter,
            context.faults_of(self.name),
            context.rng,
            settings,
            self.mock,
            body,
            mount.axes,
            plant.step_s,
        )
