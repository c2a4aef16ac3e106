"""Holds a measurement against the user's thresholds."""

from dataclasses import dataclass

from hil_tools.jitter.measurement import Measurement


@dataclass(frozen=True)
class Thresholds:
    wake_p99_us: float | None = None
    wake_max_us: float | None = None
    compute_p99_us: float | None = None
    missed_deadlines: int | None = None
    realtime: bool = False

    def failures(self, loop: Measurement, was_interrupted: bool) -> list[str]:
        assert loop.timing
        limits = [
            ("p99 lateness (µs)", loop.wake.percentile(99), self.wake_p99_us),
            ("greatest lateness (µs)", loop.wake.max_us, self.wake_max_us),
            ("p99 compute (µs)", loop.timing.compute.percentile(99), self.compute_p99_us),
            ("missed deadlines", loop.timing.missed_deadlines, self.missed_deadlines),
        ]
        found = [
            f"{name}: {value:.6g}, and the limit is {limit:g}"
            for name, value, limit in limits
            if limit is not None and not value <= limit
        ]
        others = {
            f"the loop was {loop.scheduling}": self.realtime and not loop.scheduling.is_realtime,
            f"the rig faulted: {loop.fault}": loop.fault is not None,
            f"{loop.records_dropped} cycles went unmeasured": loop.records_dropped > 0,
            "no cycle was measured": not loop.cycles,
            "it was stopped early, so the thresholds are not shown to hold": was_interrupted
            and self != Thresholds(),
        }
        return found + [failure for failure, applies in others.items() if applies]
