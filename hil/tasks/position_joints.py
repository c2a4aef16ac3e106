"""Keeps learners of torques away from joints whose drives take positions."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from hil.tasks.context import TaskContext


def without_torque_learner(
    context: TaskContext, joints: Iterable[int], allowed: Collection[str] = ()
) -> TaskContext:
    """If one of these joints takes positions, the default learner becomes none, and one that was asked for is refused.

    The host sends such a joint no torque, so there is nothing to learn from, and nothing to feed forward.
    """
    names = [context.axes.names[j] for j in joints if context.axes.limits["takes_position"][j]]
    learner, choices = context.learner, ("none", *allowed)
    if not names:
        return context
    reason = f"this task learns torques, and the drive of {names[0]} takes positions"
    if context.model is not None or context.dynamics is not None:
        raise ValueError(f"model: {reason}; run it without a model")
    if learner.name in choices:
        return context
    if learner.name != "auto" or learner.residual:
        raise ValueError(f"learner.name: {reason}; choose {' or '.join(choices)}")
    return replace(context, learner=learner.model_copy(update={"name": "none"}))
