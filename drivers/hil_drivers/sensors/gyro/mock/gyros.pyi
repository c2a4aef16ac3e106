import numpy as np
from numpy.typing import NDArray

from hil_drivers.mock.faults import Faults
from hil_drivers.mock.ports import Port
from hil_drivers.mock.stream import MockSampler
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.gyro.mock import MockGyroSettings

class Gyros(MockSampler):
    def __init__(
        self,
        port: Port,
        faults: Faults,
        rng: np.random.Generator,
        settings: GyroSettings,
        mock: MockGyroSettings,
        body: object,
        axes_in_body: NDArray[np.float64],
        step_s: float,
    ) -> None: ...
