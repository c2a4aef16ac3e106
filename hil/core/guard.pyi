from hil.core.estimator import Estimator
from hil.core.settings import GuardSettings

class Guard:
    def __init__(self, estimator: Estimator, settings: GuardSettings) -> None: ...
