"""Whether two descriptions are of the same robot, whatever their masses."""

import numpy as np

from hil.core.axes import Array
from hil.dynamics.layout import PER_LINK
from hil.dynamics.motion import link_regressor
from hil.dynamics.robot import Robot
from hil.subject import NOMINAL_TOLERANCE, ROUNDING, probes

POINT, BALL = (1, 0, 0, 0, 0, 0, 0, 0, 0, 0), (0, 0, 0, 0, 1, 0, 1, 0, 0, 1)  # As inertial parameters.


def _torques_by_link(robot: Robot) -> list[tuple[str, Array]]:
    """What three bodies on each link's joint take at fixed states. A file's masses, frames and hand do not matter.

    The third is a moment along the joint's axis, which tells a robot from its mirror image.
    """
    states = probes(3 * len(robot.joints)).reshape(-1, 3, len(robot.joints))
    regressors = np.array([link_regressor(robot, *state) for state in states])
    bodies = [(POINT, BALL, (0, *link.axis, 0, 0, 0, 0, 0, 0)) for link in robot.links]
    torques = np.einsum("slp,lbp->slb", regressors.reshape(-1, len(robot.links), PER_LINK), bodies)
    driven = sorted((link.joint, index) for index, link in enumerate(robot.links) if link.joint >= 0)
    return [(robot.links[index].name, torques[:, index]) for _, index in driven]


def first_difference(known: Robot, wanted: Robot) -> str | None:
    """The name of the first link that moves otherwise."""
    old, new = _torques_by_link(known), _torques_by_link(wanted)
    for (_, was), (name, now) in zip(old, new, strict=False):
        if np.any(np.abs(was - now) > NOMINAL_TOLERANCE * np.abs(now).max(axis=0) + ROUNDING):
            return name
    return None if len(old) == len(new) else max(old, new, key=len)[min(len(old), len(new))][0]
