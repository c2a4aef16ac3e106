from hil.core.clock import Clock
from hil.core.controller import Controller, Observer
from hil.core.exchange import SeqLock
from hil_drivers.joints import Joints
from hil_drivers.mock.faults import Faults

class TruthRecorder(Observer):
    def __init__(self, joints: Joints, latest: SeqLock) -> None: ...

class HostFaults(Controller):
    def __init__(self, joints: Joints, clock: Clock, faults: Faults) -> None: ...
