"""The task "sweep"."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from hil.core.axes import Array, Axes
from hil.tasks.clear_motion import kept_clear
from hil.tasks.context import TaskContext
from hil.tasks.motions import RAMP_S, Drift, Motion, SmoothMotion, motion_rng
from hil.tasks.tracking.task import TrackingSettings

WIDEST_SHARE = 0.95


class SweepTask(TrackingSettings):
    """Every joint swings about its home, with drifting amplitude and pace. It needs no model."""

    kind: str = "sweep"
    range_share: Annotated[float, Field(gt=0, le=WIDEST_SHARE)] = 0.4  # Of the way to the nearer limit.
    range_factors: dict[str, NonNegativeFloat] = Field(default_factory=dict)  # On that, for single joints.
    speed_share: Annotated[float, Field(gt=0, le=0.9)] = 0.3
    frequency_hz: Annotated[float, Field(gt=0, le=5)] = 0.5  # At most.

    def motion(self, context: TaskContext) -> Motion:
        return kept_clear(Sweep(context.axes, self, context.seed), context)


class Sweep(SmoothMotion):
    def __init__(self, axes: Axes, settings: SweepTask, seed: int) -> None:
        rng, n_joints = motion_rng(seed), len(axes)
        self._home = axes.home
        if unknown := sorted(settings.range_factors.keys() - set(axes.names)):
            raise ValueError(f"task.range_factors: {unknown[0]!r} is none of {', '.join(axes.names)}")
        factors = np.array([settings.range_factors.get(name, 1) for name in axes.names])
        shares = np.minimum(settings.range_share * factors, WIDEST_SHARE)
        # Growing out of the home pose then takes at most 0.63 of the speed limit.
        self._reach = np.minimum(shares * axes.room, RAMP_S / 3 * axes.limits["speed"])
        fastest_rad_s = settings.speed_share * axes.limits["speed"] / np.maximum(self._reach, 1e-9)
        rates_rad_s = np.minimum(2 * np.pi * settings.frequency_hz, fastest_rad_s)
        # No two joints keep step, and with a pace 25 % higher none exceeds its rate.
        self._rates_rad_s = rates_rad_s * rng.uniform(0.6, 0.8, n_joints)
        self._phases = rng.uniform(0, 2 * np.pi, n_joints)
        self._pace, self._size, self._centre = (Drift(rng, n_joints) for _ in range(3))

    def positions(self, times_s: Array, growth: Array) -> Array:
        phases = self._phases + self._rates_rad_s * (times_s[:, None] + 0.25 * self._pace.integral(times_s))
        # The three shares add up to 1, so the swing stays within its reach.
        swing = (0.55 + 0.2 * self._size(times_s)) * np.sin(phases) + 0.25 * self._centre(times_s)
        return np.asarray(self._home + growth * self._reach * swing)
