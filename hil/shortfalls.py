"""What spoils a run without a fault: a joint that does not follow, and a target that is not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hil.core.axes import Axes
from hil.log.rows import Rows
from hil.log.statistics import Array, Curve
from hil.log.summary import SCORED_FROM
from hil.tasks.task import VisibilityCheck
from hil_drivers.cycle import Mode


@dataclass(frozen=True)
class StallCriterion:
    """A joint has failed if it stalls for this long against either this travel or this push."""

    seconds: float
    moved_share: float  # It stalls while it makes less than this share of the travel that is asked.
    travel: float  # Of its range.
    push: float  # The change of its feedback, in the torques that guard.breakaway_share allows for friction.


# Under feedback alone, friction and the other joints' pull hold a healthy joint too. The mock's rigs reach half the
# travel and push of the brief criterion, and two thirds of those of the lasting one.
BRIEF = StallCriterion(seconds=0.5, moved_share=0.2, travel=0.2, push=3.0)
LASTING = StallCriterion(seconds=2.0, moved_share=0.05, travel=0.06, push=1.5)
STEP_S = 0.1  # Cycles are judged in steps: a fifth of the brief stall, and few enough to cost little.
LEAST_TRAVEL = 0.005  # Of the range. Less is within an encoder's noise and a drive's play.
# Of the feedback's change. With less in the command, something else took it back: the joint was meant to stand.
UNCANCELLED_SHARE = 0.5
WRONG_SCALE = 2  # Between true and measured travel. Noise and delay make a few percent.
LEAST_SEEN = 0.5  # Of the run. Below it, the error says more about the gaps than about the task.
LEAST_SEEN_LATE = 0.1  # Of the last fifth. The error is given over that part, and needs something to rest on.
SHORTEST_BLINDNESS_S = 0.4  # The first images of a healthy run are on their way for less.


@dataclass(frozen=True)
class Shortfall:
    name: str
    device: str
    cause: str
    cure: str

    def __str__(self) -> str:
        return f"{self.name} ({self.device}): {self.cause}. {self.cure}"


class ShortfallWatch:
    """A listener that takes constant memory, for a robot that is armed once."""

    def __init__(self, axes: Axes, rate_hz: float, breakaway_share: float | Array) -> None:
        self.visibility_checks: Sequence[VisibilityCheck] = ()
        self._rate_hz = rate_hz
        self._brief, self._lasting = (
            _StallDetector(axes, rate_hz, breakaway_share, each) for each in (BRIEF, LASTING)
        )
        self._scales = _Scales(axes)
        self._seen: dict[VisibilityCheck, Curve] = {}
        self._n_cycles = 0

    def __call__(self, rows: Rows) -> None:
        is_running = rows["mode"] == Mode.RUNNING
        if not is_running.any():
            return
        rows = rows if is_running.all() else rows.where(is_running)
        for watch in (self._brief, self._lasting, self._scales):
            watch.add(rows)
        times_s = (self._n_cycles + 0.5 + np.arange(rows.n_cycles)) / self._rate_hz
        self._n_cycles += rows.n_cycles
        for check in self.visibility_checks:
            if check not in self._seen:
                self._seen[check] = Curve(1 / self._rate_hz)
            self._seen[check].add(times_s, rows[check.signal].reshape(rows.n_cycles, -1)[:, check.element])

    def found(self) -> tuple[Shortfall, ...]:
        unseen = (_unseen(check, curve) for check, curve in self._seen.items())
        stalls = self._brief.found | self._lasting.found
        return (*stalls.values(), *self._scales.found(), *filter(None, unseen))


class _StallDetector:
    """Follows each joint's present stall, however long, so that the pace of the motion does not matter.

    It compares travel and not error, since a healthy joint without a model sags further than a stuck one lags.
    """

    SIGNALS = ("position", "position_desired", "torque_feedback", "torque_desired")

    def __init__(
        self, axes: Axes, rate_hz: float, breakaway_share: float | Array, criterion: StallCriterion
    ) -> None:
        self.found: dict[int, Shortfall] = {}
        self._units, self._rate_hz, self._criterion = axes.units, rate_hz, criterion
        self._spans = axes.spans
        self._breakaway = breakaway_share * axes.limits["torque"]
        self._step_cycles = round(STEP_S * rate_hz)
        # Cycles come in blocks of any length, and the verdict must not depend on that.
        self._waiting = np.empty((0, len(self.SIGNALS), len(axes)))
        self._least = np.full(self._waiting.shape[1:], np.inf)
        self._most = -self._least
        self._stalled_s = np.zeros(len(axes))
        self._ran_s = 0.0

    def add(self, rows: Rows) -> None:
        cycles = np.concatenate([self._waiting, np.stack([rows[name] for name in self.SIGNALS], axis=1)])
        n_whole = len(cycles) - len(cycles) % self._step_cycles
        steps, self._waiting = (
            cycles[:n_whole].reshape(-1, self._step_cycles, *cycles.shape[1:]),
            cycles[n_whole:],
        )
        for least, most in zip(steps.min(axis=1), steps.max(axis=1), strict=True):
            self._step(least, most)

    def _step(self, least: Array, most: Array) -> None:
        step_s = self._step_cycles / self._rate_hz
        self._ran_s += step_s
        self._stalled_s += step_s
        self._least, self._most = np.minimum(self._least, least), np.maximum(self._most, most)
        moved, asked, feedback, command = self._most - self._least
        travel, push = asked / self._spans, feedback / self._breakaway
        is_driven = (travel > LEAST_TRAVEL) & (command >= UNCANCELLED_SHARE * feedback)
        criterion = self._criterion
        has_lasted = self._stalled_s > criterion.seconds - step_s / 2
        has_stalled = has_lasted & (moved < criterion.moved_share * asked)
        for j in np.flatnonzero(
            is_driven & has_stalled & ((travel > criterion.travel) | (push > criterion.push))
        ).tolist():
            self.found[j] = self._describe(j, moved[j], asked[j])
        has_left = moved > criterion.moved_share * np.maximum(asked, LASTING.travel * self._spans)
        self._least[:, has_left], self._most[:, has_left], self._stalled_s[has_left] = np.inf, -np.inf, 0

    def _describe(self, j: int, moved: float, asked: float) -> Shortfall:
        name, unit = list(self._units.items())[j]
        return Shortfall(
            "did_not_follow",
            name,
            f"it moved {moved:.3f} {unit} where {asked:.3f} {unit} was asked, "
            f"from {abs(self._ran_s - self._stalled_s[j]):.1f} to {self._ran_s:.1f} s of the run",
            "Look for an obstacle or a closed brake, and check its drive's torque_scale and position_scale. "
            "If friction alone holds it, raise its gains.",
        )


class _Scales:
    """A joint with a wrong position scale follows by its own encoder. Only the mock has a second opinion."""

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self._least = np.full((2, len(axes)), np.inf)
        self._most = -self._least

    def add(self, rows: Rows) -> None:
        if "position_true" in rows.signals:
            both = np.stack([rows["position"], rows["position_true"]], axis=1)
            self._least = np.minimum(self._least, both.min(axis=0))
            self._most = np.maximum(self._most, both.max(axis=0))

    def found(self) -> list[Shortfall]:
        return [
            Shortfall(
                "did_not_follow",
                name,
                f"it truly moved {true:.3f} {unit} while its encoder showed {shown:.3f} {unit}",
                "Check its encoder, and its drive's position_scale.",
            )
            for (name, unit), span, shown, true in zip(
                self._axes.units.items(), self._axes.spans, *(self._most - self._least), strict=True
            )
            if max(shown, true) > max(WRONG_SCALE * min(shown, true), LEAST_TRAVEL * span)
        ]


def _unseen(check: VisibilityCheck, seen: Curve) -> Shortfall | None:
    for start_s, least, part in (
        (0, LEAST_SEEN, "run"),
        (SCORED_FROM * seen.end_s, LEAST_SEEN_LATE, "run's last fifth"),
    ):
        share = (seen.rms(start_s) or 0) ** 2  # The signal is 0 or 1.
        if share < least and (1 - share) * (seen.end_s - start_s) > SHORTEST_BLINDNESS_S:
            return Shortfall(
                "target_not_seen",
                check.sensor,
                f"{check.what} in {100 * share:.0f} % of the {part}, so the error means little",
                "Check the cameras' aim, the light and the tracker.",
            )
    return None
