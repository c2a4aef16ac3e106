from typing import final

from hil_drivers.joints import Joints

@final
class ReferenceVelocity:
    def __init__(self, joints: Joints) -> None: ...
