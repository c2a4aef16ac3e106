"""The mock of the cameras and their computer."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, StrictBool

from hil_drivers.mock.faults import Injected
from hil_drivers.mock.kinds import MockContext, MockSensor
from hil_drivers.sensors.mounts import Mount, Mounts
from hil_drivers.sensors.vision.driver import Distortion, VisionSettings
from hil_drivers.sensors.vision.mock.cameras import Cameras
from hil_drivers.settings import Settings, Vector


class MockVisionSettings(Settings):
    # Bodies that look along x. If none, the head's eyes, or without them the hand's body.
    eyes: Annotated[tuple[str, ...], Field(max_length=2)] = ()
    target_m: Vector | None = None  # Ahead of the eyes, if left out.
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

    def view(self, mounts: Mounts) -> tuple[list[Mount], Sequence[float]]:
        """Where the cameras and the target are. Calibrated cameras look along their bodies' x."""
        cameras = (Mounts() if self.settings.cameras else mounts).cameras(self.mock.eyes)
        return cameras, self.mock.target_m or mounts.target_m

    def build(self, context: MockContext) -> Cameras:
        port, faults = self.serial_port(self.settings, context.resources), context.faults_of(self.name)
        cameras, target_m = self.view(context.mounts)
        eyes = [(context.plant.body(body, f"{self.key}.eyes"), axes) for body, axes in cameras]
        watched = context.plant if self.mock.watches_hand else None
        return Cameras(port, faults, context.rng, self.settings, self.mock, eyes, target_m, watched)
