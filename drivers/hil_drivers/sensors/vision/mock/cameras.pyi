from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hil_drivers.mock.faults import Faults
from hil_drivers.mock.plant import Plant
from hil_drivers.mock.ports import Port
from hil_drivers.mock.stream import MockSampler
from hil_drivers.sensors.vision.driver import VisionSettings
from hil_drivers.sensors.vision.mock import MockVisionSettings

class Cameras(MockSampler):
    def __init__(
        self,
        port: Port,
        faults: Faults,
        rng: np.random.Generator,
        settings: VisionSettings,
        mock: MockVisionSettings,
        eyes: Sequence[tuple[object, NDArray[np.float64]]],
        target_m: Sequence[float],
        watched: Plant | None,
    ) -> None: ...
