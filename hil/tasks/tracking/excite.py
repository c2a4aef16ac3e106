"""The task "excite"."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from hil.core.axes import TORQUE_UNITS, Axes
from hil.dynamics import Dynamics
from hil.dynamics.dynamics import dynamics_of
from hil.tasks.context import TaskContext
from hil.tasks.motions import Motion
from hil.tasks.tracking.excitation import Excitation
from hil.tasks.tracking.task import Tracking, TrackingSettings, has_rigid_bodies

TORQUE_SHARE = 0.7  # Of what the guard lets a learner give. The rest is for friction and the file's errors.
POORLY_KNOWN = 2  # Times a joint's noise. Below this, more data could hardly halve the error.
N_POSES = 200
N_NAMED = 4  # The worst joints in each situation.
# As shares of the speed limit, and of that in a second. The speeds are those that the default motion spans.
SITUATIONS = {
    "at rest": (0, 0, "widen task.range_share, or run longer"),
    "in slow motion": (0.03, 0, "run longer"),
    "in fast motion": (0.25, 0, "raise task.speed_share, or run longer"),
    "while accelerating": (0.03, 1, "raise task.speed_share, or run longer"),
}


class ExciteTask(TrackingSettings):
    """Moves that teach a model the most."""

    kind: str = "excite"
    range_share: Annotated[float, Field(gt=0, le=0.95)] = 0.6  # Of the way from home to each limit.
    speed_share: Annotated[float, Field(gt=0, le=0.9)] = 0.3

    def build(self, context: TaskContext) -> Tracking:
        return Exciting(context, self.motion(context))

    def motion(self, context: TaskContext) -> Motion:
        axes, source = context.axes, context.nominal_file
        source = source if has_rigid_bodies(context) else replace(source, path=None)
        low, high = axes.limits["position_low"], axes.limits["position_high"]
        return Excitation(
            axes,
            (
                axes.home + self.range_share * (low - axes.home),
                axes.home + self.range_share * (high - axes.home),
            ),
            self.speed_share * axes.limits["speed"],
            TORQUE_SHARE * context.learned_share * axes.limits["torque"],
            lambda: dynamics_of(source, axes.names, fields=False),
            context.clearance.first_conflict if context.clearance else lambda _: None,
            context.seed,
        )


class Exciting(Tracking):
    def remarks(self) -> list[str]:
        return poorly_known(self.model, self.context.axes) if isinstance(self.model, Dynamics) else []


def poorly_known(model: Dynamics, axes: Axes) -> list[str]:
    """Where, over the joints' whole ranges, the model's parameters leave it in more doubt than its noise does."""
    rng, shape = np.random.default_rng(0), (N_POSES, len(axes))
    positions = rng.uniform(axes.limits["position_low"], axes.limits["position_high"], shape)
    velocities, accelerations = axes.limits["speed"] * rng.choice([-1, 1], (2, *shape))
    remarks = []
    for situation, (speed_share, acceleration_share, cure) in SITUATIONS.items():
        states = positions, speed_share * velocities, acceleration_share * accelerations
        doubts = np.sqrt(np.mean(model.parameter_uncertainty(*states) ** 2, axis=0))
        ratios = doubts / model.noise
        poor = [
            f"{axes.names[j]} (±{doubts[j]:.2g} {TORQUE_UNITS[axes.units[axes.names[j]]]})"
            for j in np.argsort(-ratios)
            if ratios[j] > POORLY_KNOWN
        ]
        if poor:
            rest = f" and {len(poor) - N_NAMED} more" if len(poor) > N_NAMED else ""
            remarks.append(
                f"The torque {situation} is still poorly known for {', '.join(poor[:N_NAMED])}{rest}; {cure}."
            )
    return remarks or [
        "Every joint's torque is known about as well as its noise allows, over its whole range."
    ]
