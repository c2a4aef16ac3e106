"""The mock of the cameras and their computer."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, StrictBool

from hil_drivers.mock.faults import Injected
from hil_drivers.mock.kinds import MockContext, MockSensor
from hil_drivers.sensors.vision.driver import Distortion, VisionSettings
from hil_drivers.sensors.vision.mock.cameras import Cameras
from hil_drivers.settings import Settings, Vector


class MockVisionSettings(Settings):
    # Bodies that look along x. The hand's, if none.
    eyes: Annotated[tuple[str, ...], Field(max_length=2)] = ()
    target_m: Vector = (1.0, 0.0, 0.0)
    watches_hand: StrictBool = False  # In place of target_m.
    pixels_per_rad: PositiveFloat = 100.0
    latency_s: Annotated[float, Field(ge=0, le=1)] = 1 / 30
    resolution_rad: PositiveFloat = 0.03
    jitter_rad: NonNegativeFloat = 0.005
    flow_detectors: Annotated[int, Field(ge=1, le=1024)] = 16
    distortion: Distortion = 0.15
    field_of_view_rad: Annotated[float, Field(gt=0, le=3)] = 1.75


class MockVision(MockSensor):
    """Where its own table is silent, its cameras are what the sensor's calibration says."""

    settings: VisionSettings
    mock: MockVisionSettings
    table = MockVisionSettings
    faults = frozenset({Injected.UNPLUGGED_PORT, Injected.BABBLING_PORT, Injected.LOST_TARGET})

    def __init__(self, settings: VisionSettings) -> None:
        if cameras := settings.cameras:
            defaults = {"eyes": cameras.bodies, **cameras.model_dump(exclude={"bodies"})}
            settings = settings.model_copy(update={"mock": defaults | settings.mock})
        super().__init__(settings)

    def build(self, context: MockContext) -> Cameras:
        port, faults = self.serial_port(self.settings, context.resources), context.faults_of(self.name)
        eyes = [context.plant.body(name, f"{self.key}.eyes") for name in self.mock.eyes or [None]]
        watched = context.plant if self.mock.watches_hand else None
        return Cameras(port, faults, context.rng, self.settings, self.mock, eyes, watched)
