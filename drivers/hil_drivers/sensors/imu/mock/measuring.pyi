import numpy as np

from hil_drivers.mock.faults import Faults
from hil_drivers.mock.plant import Plant
from hil_drivers.mock.ports import Port
from hil_drivers.mock.stream import MockSampler
from hil_drivers.sensors.imu.driver import ImuSettings
from hil_drivers.sensors.imu.mock import MockImuSettings

class MeasuringUnit(MockSampler):
    def __init__(
        self,
        port: Port,
        faults: Faults,
        rng: np.random.Generator,
        settings: ImuSettings,
        mock: MockImuSettings,
        body: object,
        plant: Plant,
    ) -> None: ...
