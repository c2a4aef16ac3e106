from hil.control.lookahead import Lookahead
from hil.core.controller import Controller

class Smoother(Controller):
    def __init__(self, lookahead: Lookahead, rate_hz: float, window_s: float) -> None: ...
