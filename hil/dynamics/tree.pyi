from typing import final

from hil.dynamics.robot import Robot

@final
class Tree:
    def __init__(self, robot: Robot) -> None: ...
