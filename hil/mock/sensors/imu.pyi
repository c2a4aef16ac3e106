import numpy as np
from numpy.typing import NDArray

from hil.mock.sensors.sockets import Socket
from hil.mock.world import MockDevice
from hil.rig.sensor_schema import Imu

class MockImu(MockDevice):
    def __init__(
        self,
        socket: Socket,
        faults: NDArray[np.void],
        rng: np.random.Generator,
        settings: Imu,
        body: object,
        step_s: float,
    ) -> None: ...
