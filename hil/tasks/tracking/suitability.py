"""Refuses a `hil.Dynamics`, or a payload for one, that does not suit the rig."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from hil.core.axes import Array, Axes
from hil.dynamics import Dynamics
from hil.dynamics.comparison import first_difference
from hil.dynamics.geometry import read_robot
from hil.dynamics.layout import PER_LINK
from hil.dynamics.motion import link_regressor
from hil.dynamics.robot import Robot
from hil.dynamics.rows import as_floats
from hil.subject import START_AFRESH, check_kinds, check_names
from hil.tasks.context import TaskContext
from hil.tasks.learner import LearnerSettings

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
    if source.path and (link := first_difference(robot, read_robot(source.path, names, source.hand))):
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
