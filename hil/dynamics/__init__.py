"""A robot's inverse dynamics, learned online: physics first, and LWPR fields for what physics leaves."""

from hil.dynamics.dynamics import Dynamics, Payload
from hil.dynamics.motion import Motion

__all__ = ["Dynamics", "Motion", "Payload"]
