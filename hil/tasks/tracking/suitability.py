"""Refuses a `hil.Dynamics`, or a payload for one, that does not suit the rig."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from hil.core.axes import Array, Axes
from hil.dynamics import Dynamics
from hil.dynamics.geometry import read_robot
from hil.dynamics.layout import PER_LINK
from hil.dynamics.motion import link_regressor
from hil.dynamics.robot import Robot
from hil.dynamics.rows import as_floats
from hil.subject import NOMINAL_TOLERANCE, ROUNDING, START_AFRESH, check_kinds, check_names, probes
from hil.tasks.context import TaskContext
from hil.tasks.learner import LearnerSettings

POINT, BALL = (1, 0, 0, 0, 0, 0, 0, 0, 0, 0), (0, 0, 0, 0, 1, 0, 1, 0, 0, 1)  # As inertial parameters.
FURTHEST_CENTRE_M = 10  # Of a payload from the hand. More is in other units.


def check_dynamics(dynamics: Dynamics, context: TaskContext) -> None:
    _check_learner(context.learner)
    robot, source = dynamics.robot, context.nominal_file
    names = [name for name, _ in context.axes.kinds]
    if not robot.links and dynamics.joints == [f"joint_{j}" for j in range(len(names))]:
        return  # It was made from their number alone.
    check_names("joints", dynamics.joints, names)
    if not robot.links:
        return
    check_kinds(
        [(joint.name, "slide" if joint.is_slide else "hinge") for joint in robot.joints], context.axes.kinds
    )
    if source.path and (link := _first_difference(robot, read_robot(source.path, names, source.hand))):
        raise ValueError(
            f"{source.key}: the model has another geometry than {source.path}, from the link {link} on; "
            f"go back to the file that it was made from, {START_AFRESH}"
        )


def _check_learner(learner: LearnerSettings) -> None:
    for key in ("name", "residual", "options"):
        default = getattr(LearnerSettings(), key)
        if getattr(learner, key) != default:
            raise ValueError(
                f"learner.{key}: the model is a hil.Dynamics, which cannot be used with {getattr(learner, key)!r}; "
                f"leave this setting out, {START_AFRESH}"
            )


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


def _first_difference(known: Robot, wanted: Robot) -> str | None:
    """The name of the first link that moves otherwise."""
    old, new = _torques_by_link(known), _torques_by_link(wanted)
    for (_, was), (name, now) in zip(old, new, strict=False):
        if np.any(np.abs(was - now) > NOMINAL_TOLERANCE * np.abs(now).max(axis=0) + ROUNDING):
            return name
    return None if len(old) == len(new) else max(old, new, key=len)[min(len(old), len(new))][0]


def check_payload(
    robot: Robot, axes: Axes, position: Array, mass_kg: float, centre_m: ArrayLike | None
) -> Array:
    """Return the centre, or NaN if it is not given. The weight is fed forward at once, so grams must not pass."""
    if not robot.links:
        raise ValueError("a payload needs a hil.Dynamics that was made from a model file")
    if not (isinstance(mass_kg, numbers.Real) and np.isfinite(mass_kg)):
        raise ValueError(f"mass_kg must be a finite number, not {mass_kg!r}")
    centre = np.zeros(3) if centre_m is None else as_floats("centre_m", centre_m)
    if centre.shape != (3,) or not np.all(np.abs(centre) <= FURTHEST_CENTRE_M):
        raise ValueError(f"centre_m must be three numbers, in m from the hand, not {centre_m!r}")
    first, rest = PER_LINK * robot.payload_link, np.zeros(len(axes))
    per_kg = link_regressor(robot, np.array(position), rest, rest)[:, first : first + 4] @ [1, *centre]
    shares = np.abs(mass_kg * per_kg) / axes.limits["torque"]
    if shares.max() > 1:
        raise ValueError(
            f"a payload of {mass_kg:g} kg would take {shares.max():.1f} times the torque_limit of "
            f"{robot.joints[shares.argmax()].name}; give its mass in kg and its centre in m"
        )
    return np.full(3, np.nan) if centre_m is None else centre
