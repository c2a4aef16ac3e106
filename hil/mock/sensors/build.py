"""Makes the mock of each of a rig's sensors."""

from contextlib import ExitStack
from pathlib import Path
from typing import assert_never

import numpy as np

from hil.mock.plant import Plant
from hil.mock.schedule import Schedule
from hil.mock.sensors.cameras import MockCameras
from hil.mock.sensors.gyro import MockGyro
from hil.mock.sensors.imu import MockImu
from hil.mock.sensors.sockets import Converter, PseudoTerminal, RealPort, Socket
from hil.mock.world import MockDevice
from hil.rig.schema import Rig
from hil.rig.sensor_schema import Gyro, Imu, Sensor, Vision


def mock_sensors(
    rig: Rig, plant: Plant, schedule: Schedule, seed: int, folder: str, resources: ExitStack
) -> list[MockDevice]:
    """Sensors whose port is "mock" appear in `folder`, and the others are served on their own ports."""

    def make(sensor: Sensor, rng: np.random.Generator) -> MockDevice:
        faults, key = schedule.windows_of(sensor.name), f"sensors.{sensor.name}.mock"
        placed = sensor.placed_in(folder) if sensor.is_mock else sensor
        if isinstance(placed, Gyro):
            body = plant.bodies.body(placed.mock.body, f"{key}.body")
            return MockGyro(Converter(resources, placed), faults, rng, placed, body, plant.step_s)
        socket: Socket = (
            PseudoTerminal(resources, Path(placed.port)) if sensor.is_mock else RealPort(resources, placed)
        )
        if isinstance(placed, Imu):
            return MockImu(
                socket, faults, rng, placed, plant.bodies.body(placed.mock.body, f"{key}.body"), plant.step_s
            )
        if not isinstance(placed, Vision):
            assert_never(placed)
        eyes = [plant.bodies.body(name, f"{key}.eyes") for name in placed.mock.eyes or [None]]
        return MockCameras(
            socket, faults, rng, placed, eyes, plant.bodies if placed.mock.watches_hand else None
        )

    return [make(sensor, np.random.default_rng([seed, 3, index])) for index, sensor in enumerate(rig.sensors)]
