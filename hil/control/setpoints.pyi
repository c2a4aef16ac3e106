from enum import IntEnum

from hil.control.follower import Follower
from hil.core.controller import Controller

TARGET_TIMEOUT_S: float

class Compliance(IntEnum):
    STIFF = 0
    JOINT_IMPEDANCE = 1
    HAND_IMPEDANCE = 2
    GUIDED = 3

class Request(IntEnum):
    TAKEN = 0
    NEW_TARGET = 1
    BRAKE = 2

class Setpoints(Controller):
    follower: Follower
    def __init__(self, follower: Follower) -> None: ...
