import numpy as np
from numpy.typing import NDArray

from hil.bodies import Bodies
from hil.mock.sensors.sockets import Socket
from hil.mock.world import MockDevice
from hil.rig.sensor_schema import Vision

class MockCameras(MockDevice):
    def __init__(
        self,
        socket: Socket,
        faults: NDArray[np.void],
        rng: np.random.Generator,
        settings: Vision,
        bodies: list[object],
        watched: Bodies | None,
    ) -> None: ...
