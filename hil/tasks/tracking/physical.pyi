import numpy as np
from numpy.typing import NDArray

from hil.control.learning import Adaptive
from hil.core.controller import Observer
from hil.core.settings import GuardSettings
from hil.dynamics import Dynamics
from hil.tasks.tracking.lookahead import Lookahead
from hil.tasks.tracking.smoother import Smoother
from hil_drivers.signals import Signals

class PhysicalDynamics(Adaptive):
    def __init__(
        self,
        lookahead: Lookahead,
        smoother: Smoother,
        model: Dynamics,
        limits: NDArray[np.void],
        guard: GuardSettings,
    ) -> None: ...

class PayloadExchange(Observer):
    def __init__(self, signals: Signals, model: Dynamics) -> None: ...
