"""The rig file's keys for the guard and the loop. docs/safety.md and docs/real-time.md defend the defaults."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, StrictBool, model_validator

from hil_drivers.settings import Settings

MIN_RATE_HZ, MAX_RATE_HZ = 50, 10_000

Share = Annotated[float, Field(gt=0, le=1)]
Timeout = Annotated[float, Field(gt=0, le=5)]


class GuardSettings(Settings):
    feedback_timeout_s: Timeout = 0.04
    watchdog_s: Timeout = 0.05  # In the drives, for when the host dies.
    learned_share: Share = 0.8
    fade_s: Annotated[float, Field(ge=0.05, le=60)] = 0.5
    divergence_timeout_s: Timeout = 0.1
    mismatch_share: Share = 0.3
    mismatch_timeout_s: Timeout = 0.05
    breakaway_share: Share = 0.1
    stop_on_contact: StrictBool = True
    velocity_filter_s: Annotated[float, Field(ge=0, le=0.1)] = 0.002

    @model_validator(mode="after")
    def _host_notices_first(self) -> Self:
        if self.watchdog_s < self.feedback_timeout_s:
            raise ValueError("watchdog_s must be at least feedback_timeout_s")
        return self


class LoopSettings(Settings):
    priority: Annotated[int, Field(ge=0, le=99)] = 80  # 0 asks for no real-time scheduling.
    cpu: NonNegativeInt | None = None
    spin_s: Annotated[float, Field(ge=0, le=0.001)] = 0.00025
    hold_idle_states: bool = True

    def spin_at(self, rate_hz: float) -> float:
        """Never more than half a period, which leaves the CPU to others and stays clear of throttling."""
        return min(self.spin_s, 0.5 / rate_hz)
