from hil.dynamics.robot import Robot

class Tree:
    def __init__(self, robot: Robot) -> None: ...
