"""A rig under a script's control. Each module adds one job's methods to the class of the one below."""

from hil.robot.lifecycle import NotArmedError
from hil.robot.live import Command
from hil.robot.robot import Robot

__all__ = ["Command", "NotArmedError", "Robot"]
