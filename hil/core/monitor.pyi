from hil.core.estimator import Estimator

class Monitor:
    def __init__(self, estimator: Estimator) -> None: ...
