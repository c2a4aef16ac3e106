from hil_drivers.mock.faults import Faults, Injected
from hil_drivers.mock.plant import Plant

JOINT_FAULTS: frozenset[Injected]

class MockJoint:
    def __init__(self, plant: Plant, name: str, faults: Faults) -> None: ...
