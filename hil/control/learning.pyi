from hil.core.controller import Controller
from hil_drivers.signals import Signals
from lwpr_c import LWPR

class Adaptive(Controller):
    def __init__(self, signals: Signals) -> None: ...

class Learning(Adaptive):
    model: LWPR
    def __init__(self, signals: Signals, model: LWPR, n_inputs: int, n_outputs: int) -> None: ...
