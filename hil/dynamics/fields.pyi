from typing import final

from lwpr_c import LWPR

@final
class Fields:
    lwpr: LWPR
    moments: memoryview
    shares: memoryview
    def __init__(self, lwpr: LWPR, n_joints: int) -> None: ...
