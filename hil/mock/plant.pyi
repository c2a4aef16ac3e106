import numpy as np

from hil.bodies import Bodies
from hil.mock.setup import MockSetup
from hil_drivers.mock.faults import Faults
from hil_drivers.mock.plant import Plant

LONGEST_STEP_S: float
FEWEST_STEPS: int
PAYLOAD_BODY: str
FOLLOWER_INERTIA_SHARE: float

class MujocoPlant(Plant):
    bodies: Bodies
    def __init__(self, setup: MockSetup, faults: Faults, rng: np.random.Generator) -> None: ...
