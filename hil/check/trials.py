"""The trials of one joint, in an order in which each is safe by what the earlier ones have shown.

A reading may stand for ten times as much motion, and a command for ten times as much torque. So torques begin
tiny and grow, and every trial ends within a few steps of the reading, each a thousandth of a radian.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hil.check.bench import BIAS, LEVEL, Bench, Trial
from hil.check.estimates import Response, position_delay_s, response, swing_of, torque_delay_s
from hil.check.evidence import Evidence, Sighting
from hil.check.physics import Expected
from hil.check.probe import Ending, Phase
from hil.check.report import Aspect, Mistake, Verdict
from hil.core.axes import Array
from hil.log.rows import Rows

STEPS = {"rad": 0.001, "m": 0.00025}  # The least travel that counts as motion.
STEP_NOISES = 6  # A coarse or noisy encoder needs a longer step: this many deviations of its reading at rest.
# In steps. At ten times the reading, the shake's window is still under a tenth of a radian.
SWING, WINDOW = 2.5, 7
# An unbraked joint may lie on a stop, so it swings to one side. A servo sags as it takes up its load.
LIFTED_SWING, LIFT, SERVO_WINDOW = 1.8, 2.8, 30
NEIGHBOUR_STEPS, SHAKEN_NEIGHBOUR_STEPS = 8, 40  # Other joints give way a little, and more to a shake.
MOST_FALLS, LONGEST_FALL = (
    6,
    50,
)  # Trials that may end in the same direction, and the steps that they may add up to.
FIRST_PUSH, PUSH_GROWTH = 0.004, 1.6  # Of the torque limit. Ten times the first is about a joint's friction.
PUSH_S = 0.2  # A brake opens in half of this, and a heavy joint needs the rest for its first step.
NEAR_A_LIMIT = 0.45  # Of the range, from its middle.
LOAD_MARGIN = 1.5  # On the model's load, for what the robot carries beyond its file.
LEAST_LOAD = 0.05  # Of the torque limit: where the search for a load begins if the model expects none.
SENSED_LOAD = 0.02  # Of the torque limit: a disabled drive that reads more has a sensor that feels the load.
# Of the torque limit: the shake's rate lets inertia take this much, which is about as much as friction takes.
INERTIAL_SHARE = 0.04
SLOWEST_RAD_S, USUAL_RAD_S = (
    15,
    40,
)  # Gravity's own swing is far slower. The second is for rigs without a model.
CYCLES_PER_SWING, SHAKE_SPEED = 16, 0.04  # They bound the rate. The second is a share of the speed limit.
APPROACH_S, SHAKE_S, MEASURED_S, HOLD_S = 0.3, 1.6, 0.8, 0.5
MOST_SHAKES = 4
LARGER_SWING = 5  # Times the first, for a joint that seems too light: its reading then overstates its motion.
SHOWN_STEPS = (5, 60)  # The second follows only if a person saw that the first was not far too long.
SHOW_S = 1.5
LONGEST_DELAY_S = (
    0.02  # Beyond two cycles. Feedback at the usual 15 rad/s then has half its phase margin left.
)
LONGEST_SERVO_DELAY_S = 0.1  # The guard allows a drive that takes positions as much.
SINKING_STEPS, SLIDE_STEPS = 10, 4

# It is asked before a move, and gives a function that is asked after it. Either may give None, to decline.
Witness = Callable[[float], Callable[[], Sighting | None] | None]


class StoppedError(Exception):
    """No further trial of this joint would be safe, or tell anything."""


def steps_of(resting: Rows, units: list[str]) -> Array:
    """Each joint's step. Differences take out a slow creep."""
    changes = np.abs(np.diff(resting["position_measured"], axis=0))
    noise = np.sqrt(np.mean(changes**2, axis=0) / 2)
    return np.asarray(np.maximum([STEPS[unit] for unit in units], STEP_NOISES * noise))


class Trials:
    def __init__(
        self, bench: Bench, j: int, steps: Array, expected: Expected | None, torque_share: float
    ) -> None:
        self.bench, self.j, self.joint, self.steps, self.step = bench, j, bench.rig.joints[j], steps, steps[j]
        self.unit, self.period_s = bench.rig.units[self.joint.name], 1 / bench.rig.rate_hz
        self.is_servo, self.is_measured = self.joint.drive.takes_position, self.joint.drive.measures_torque
        resting = bench.watch(0.05)
        self.origin = float(resting["position_measured"][:, j].mean())
        self.evidence = Evidence(self.origin)
        self.bias = float(resting["torque_measured"][:, j].mean())
        limit = self.joint.torque_limit
        self.weight = abs(float(expected.load[j])) if expected else 0.0
        self.inertia = float(expected.inertia[j]) if expected else None
        self.least_inertia = float(expected.least_inertia[j]) if expected else 0.0
        self.cap = min(max(LOAD_MARGIN * self.weight, abs(self.bias)) + torque_share * limit, limit)
        self.away = 1 if self.origin < self.joint.middle else -1
        self.level = self.step if self.is_servo else FIRST_PUSH * limit
        self.size = self.step  # Of the shake: its swing, lift and window are multiples of this.
        self.is_on_stop = self.is_servo and not self.joint.holds_when_disabled  # It may be.
        self.rate_rad_s, self.net_falls, self.is_steady = 0.0, 0, False
        self.loose: list[Trials] = []

    @property
    def swing(self) -> float:
        return float(self.size * (LIFTED_SWING if self.is_on_stop else SWING))

    def run(self, witness: Witness | None, earlier: Sequence["Trials"]) -> None:
        """Shaking one joint frees those without a brake from their friction. `earlier` ones are then put back."""
        self.loose = [each for each in earlier if each.is_steady and not each.joint.holds_when_disabled]
        try:
            self._read_sensed_load()
            if not self.is_servo:
                self._find_breakaway()
            self._measure()
            self._try_watchdog()
            self._try_holding()
            if witness:
                self._show(witness)
        except StoppedError as reason:
            self.evidence.stopped_by = str(reason)
        finally:
            self.loose = []

    def _put_back_loose_joints(self) -> None:
        for each in self.loose:
            if abs(self.bench.read("position_measured")[each.j] - each.origin) > SLIDE_STEPS * each.step:
                each._shake(3 * APPROACH_S, approach_s=2 * APPROACH_S)

    def _stop(self, aspect: Aspect, name: str, cause: str, cure: str, *others: str) -> StoppedError:
        self.evidence.symptoms.append((aspect, Mistake(name, (self.joint.name, *others), cause, cure)))
        return StoppedError(cause)

    def _find(self, aspect: Aspect, name: str, cause: str, cure: str) -> None:
        self.evidence.findings.append(Mistake(name, (self.joint.name,), cause, cure))
        self.evidence.verdicts[aspect] = Verdict("wrong", cause)

    def _trial(self, window: tuple[float, float], neighbour_steps: float, **plan: float) -> Trial:
        windows = self._rest()[:, None] + np.outer(neighbour_steps * self.steps, [-1, 1])
        windows[self.j] = window
        trial = self.bench.run(self.j, windows, **{"cap": self.cap, "bias": self.bias} | plan)
        if trial.ending == Ending.NOT_ENABLED:
            cause = f"its drive did not become active, and has status {int(trial['status_word'][-1]):#06x}"
            raise self._stop(
                "identity", "not_enabled", cause, "Check its enable input, the emergency stop and the supply."
            )
        last = trial.rows["position_measured"][-1]
        outside = np.flatnonzero((last < windows[:, 0]) | (last > windows[:, 1]))
        if trial.ending == Ending.LEFT_WINDOW and self.j not in outside:
            other = self.bench.rig.joint_names[outside[0]]
            if not self.bench.rig.joints[outside[0]].holds_when_disabled:
                raise StoppedError(f"it set {other} moving, which has no brake; rest that on a support")
            raise self._stop(
                "identity",
                "other_joint_moved",
                f"while only its drive was on, the reading of {other} moved",
                "Check that each joint's actuator, encoder and force sensor have the nodes that the rig gives them.",
                other,
            )
        return trial

    def _rest(self) -> Array:
        """Wait until the joint has stopped, and return every reading."""
        for _ in range(round(2 / 0.04)):
            readings = self.bench.watch(max(0.04, 6 * self.period_s))["position_measured"]
            earlier, later = (half.mean(axis=0) for half in np.array_split(readings, 2))
            if abs(later - earlier)[self.j] < self.step / 4:
                break
        return np.asarray(later)

    def _read_sensed_load(self) -> None:
        """Oil carries the load of a blocked cylinder, so its sensor shows it before anything is enabled."""
        limit = self.joint.torque_limit
        if abs(self.bias) > SENSED_LOAD * limit:
            self.evidence.load, self.evidence.load_doubt = self.bias, 0.1 * abs(self.bias)
        if abs(self.bias) >= limit:
            cause = f"it reads a load of {self.bias:.3g} while disabled, above its torque_limit"
            raise self._stop(
                "scale", "overloaded", cause, "Check the scale of its torque, and the torque_limit."
            )

    def _push(self, bias: float, push: float = 0, n_steps: float = 1) -> int:
        """The way that the reading went under a constant torque, or 0 if it stayed."""
        self._put_back_loose_joints()
        here = self._rest()[self.j]
        if abs(self.net_falls) >= MOST_FALLS or abs(here - self.origin) > LONGEST_FALL * self.step:
            raise self._stop(
                "holding",
                "not_held",
                "it moved off under every torque that was tried",
                "Check the scale and sign of its torque, that its drive delivers any, and the model's masses.",
            )
        window = (here - n_steps * self.step, here + n_steps * self.step)
        trial = self._trial(window, NEIGHBOUR_STEPS, bias=bias, push=push, push_s=PUSH_S)
        misses = np.abs(trial["torque_measured"] - (bias + push))
        if trial.ending == Ending.OVER_CAP or (self.is_measured and misses[-1] > misses[0] + self.cap / 5):
            raise self._stop(
                "sign",
                "torque_not_followed",
                f"its measured torque ran to {trial['torque_measured'][-1]:.3g} when {bias + push:.3g} was asked for",
                "Its force loop is unstable. Check the sign and scale of its force sensor, and the valve's direction.",
            )
        way = int(np.sign(trial["position_measured"][-1] - here)) if trial.ending == Ending.LEFT_WINDOW else 0
        self.net_falls += way
        return way

    def _find_breakaway(self) -> None:
        """Find a bias at which it stays, and the least push that moves it each way. Its load lies between the two."""
        if (fall := self._push(self.bias)) and not self._catch(fall):
            return
        stayed, moved = {1: 0.0, -1: 0.0}, dict[int, float]()
        push, side = FIRST_PUSH * self.joint.torque_limit, self.away
        while sides := [
            each for each in stayed if each not in moved and stayed[each] < self.cap - each * self.bias
        ]:
            side = side if side in sides else -side
            size, here = min(push, self.cap - side * self.bias), self._rest()[self.j]
            way = self._push(self.bias, side * size)
            if (
                way
                and not self.joint.holds_when_disabled
                and abs(self._rest()[self.j] - here) < self.step / 2
            ):
                self.net_falls -= way
                if self._is_lifted(way, side * size):
                    self._weigh_on_stop(way, side * stayed[side], side * size)
                    return
            elif way:
                self.evidence.sign, moved[side] = way * side, size
            stayed[side] = stayed[side] if side in moved else size
            push, side = PUSH_GROWTH * push, -side
        if not moved:
            self.evidence.friction = self.cap - (0 if self.joint.holds_when_disabled else self.weight)
            raise self._stop(
                "scale",
                "no_motion",
                f"its reading did not move under a torque of ±{self.cap:.3g}",
                "Check that its brake opens, that nothing blocks it, that its encoder counts, and the scale of its "
                "torque. If friction alone holds it, raise --torque-share.",
            )
        edges = {side: side * (stayed[side] + size) / 2 for side, size in moved.items()}
        if len(edges) == 2:
            self.bias, self.level = self.bias + sum(edges.values()) / 2, (edges[1] - edges[-1]) / 2
        else:  # Something is in the way on the other side.
            [(side, edge)] = edges.items()
            self.away, self.is_on_stop = side * (self.evidence.sign or 1), True
            self.bias, self.level = self.bias + edge / 2, abs(edge) / 2

    def _is_lifted(self, way: int, push: float) -> bool:
        """It moved and came back, so it lies on a stop. A stop gives way too, but only a little."""
        if abs(self.origin - self.joint.middle) > NEAR_A_LIMIT * self.joint.span:
            return way == self.away
        is_lifted = self._push(self.bias, push, LIFT) == way
        self.net_falls -= way * is_lifted
        return is_lifted

    def _weigh_on_stop(self, way: int, too_little: float, enough: float) -> None:
        self.evidence.sign, self.away, self.is_on_stop = way * int(np.sign(enough)), way, True
        for _ in range(3):
            push, self.net_falls = (too_little + enough) / 2, 0
            too_little, enough = (too_little, push) if self._push(self.bias, push) else (push, enough)
        self.bias, self.level = self.bias + too_little, abs(enough) / 10

    def _catch(self, fall: int) -> bool:
        """It falls when its brake opens. Find a torque that stops that, and tell whether it then stays."""
        if abs(self.bias) < SENSED_LOAD * self.joint.torque_limit:
            self.evidence.fall = fall
        weight = LOAD_MARGIN * max(self.weight, LEAST_LOAD * self.joint.torque_limit)
        tried = {1: self.bias, -1: self.bias}
        # Right if the scale is ten times too small, if all is right, if the sign is wrong, and all that is left.
        for change in (weight / 10, weight, -weight / 10, -weight, math.inf, -math.inf):
            side = -fall * int(np.sign(change))
            torque = float(np.clip(self.bias - fall * change, -self.cap, self.cap))
            self.evidence.least_load = min(map(abs, tried.values()))
            if (way := self._push(torque)) != fall:
                break
            tried[side] = torque
        else:
            self.evidence.least_load, self.net_falls = self.cap, MOST_FALLS
            self._push(0)
        self.evidence.least_load, self.evidence.sign = None, -fall * side
        too_little, too_much = tried[side], torque
        for _ in range(4):
            if not way:
                break
            torque = (too_little + too_much) / 2
            way = self._push(torque)
            too_little, too_much = (torque, too_much) if way == fall else (too_little, torque)
        self.bias = (too_little + too_much) / 2 if way else torque
        self.level = max(abs(too_much - too_little) / 2, self.level)
        self.evidence.load, self.evidence.load_doubt = self.bias, self.level
        return not way

    def _rate_rad_s(self) -> float:
        inertial = INERTIAL_SHARE * self.joint.torque_limit / self.swing
        fastest = min(
            2 * math.pi / CYCLES_PER_SWING / self.period_s, SHAKE_SPEED * self.joint.speed_limit / self.swing
        )
        if self.is_servo or not self.inertia:  # A servo's bandwidth is not known.
            fastest = min(fastest, USUAL_RAD_S)
        return max(
            min(math.sqrt(inertial / self.inertia) if self.inertia else fastest, fastest), SLOWEST_RAD_S
        )

    def _shake(self, shake_s: float, travel: float = 0, **plan: float) -> Trial:
        """Shake it about where it began, or `travel` from there. The next shake goes on from this one's torques."""
        self._put_back_loose_joints()
        centre = self.origin + (travel or self.is_on_stop * self.away * LIFT * self.size)
        here = self._rest()[self.j]
        room = SERVO_WINDOW * self.step if self.is_servo else self.swing + 2 * self.size
        places = (centre - room, centre + room, here - room, here + room)
        window = (
            min(*places, self.origin - WINDOW * self.size),
            max(*places, self.origin + WINDOW * self.size),
        )
        highest_level = SERVO_WINDOW * self.step if self.is_servo else self.cap - abs(self.bias) / 2
        trial = self._trial(
            window,
            SHAKEN_NEIGHBOUR_STEPS + 2 * abs(travel) / self.step,
            shake_s=shake_s,
            sign=self.evidence.sign or 1,
            level=self.level,
            highest_level=self.level if self.is_steady else highest_level,
            swing=self.swing,
            rate_rad_s=self.rate_rad_s,
            centre=centre,
            **{"approach_s": APPROACH_S} | plan,
        )
        shaking = self._swinging(trial).last(2 * math.pi / self.rate_rad_s)
        if shaking.rows.n_cycles and not self.is_steady:
            self.level, self.bias = shaking.state[:, [LEVEL, BIAS]].mean(axis=0)
        return trial

    def _swinging(self, trial: Trial) -> Trial:
        """A shake without the period in which it dies away."""
        shaking = trial.during(Phase.SHAKING)
        n_cycles = round(2 * math.pi / self.rate_rad_s / self.period_s)
        return Trial(trial.ending, shaking.rows.where(slice(-n_cycles)), self.j)

    def _measure(self) -> None:
        self.rate_rad_s = self._rate_rad_s()
        result = self._shake_until_steady()
        if result and result.inertia + result.inertia_doubt < self.least_inertia / 1.5:
            rate_rad_s, level = self.rate_rad_s, self.level
            self.size *= LARGER_SWING
            self.rate_rad_s = max(rate_rad_s / 2, SLOWEST_RAD_S)
            try:
                self._shake_until_steady()
            finally:
                self.size, self.rate_rad_s, self.level = self.step, rate_rad_s, level
        self.is_steady = True

    def _shake_until_steady(self) -> Response | None:
        n_escapes = 0
        for n_left in reversed(range(MOST_SHAKES)):
            trial = self._shake(SHAKE_S)
            if trial.ending == Ending.OVER_CAP and self.is_servo:
                self.evidence.least_load = self.cap / 2
                cause = f"its drive measured a torque above {self.cap:.3g} while it hardly moved"
                cure = "Check that nothing blocks it, and the scale of its torque. Or raise --torque-share."
                raise self._stop("scale", "over_torque_cap", cause, cure)
            if trial.ending != Ending.COMPLETED:
                n_escapes, self.level = n_escapes + 1, self.level / 2
                if n_escapes > 2:
                    break
                continue
            end = self._swinging(trial).last(MEASURED_S)
            levels, swing = end.state[:, LEVEL], swing_of(end)
            if swing < self.swing / 3 and levels[-1] < 1.01 * levels[0]:  # The level has no more room.
                self.rate_rad_s = max(self.rate_rad_s / 2, SLOWEST_RAD_S)
                self.level /= 2
            elif swing >= self.swing / 3 and (levels.max() < 1.5 * levels.min() or not n_left):
                return self._take_in(trial, end)
        raise self._stop(
            "holding",
            "not_controlled",
            "it could not be made to swing steadily about one place",
            "Check that it is free to move, its drive's own loops, the link's delay, and the sign and scale of its torque.",
        )

    def _take_in(self, trial: Trial, end: Trial) -> Response | None:
        if self.is_servo:
            self._judge_delay(position_delay_s(end, self.rate_rad_s), LONGEST_SERVO_DELAY_S)
        else:
            delay_s = torque_delay_s(trial.during(Phase.SHAKING), self.period_s, is_measured=self.is_measured)
            self._judge_delay(delay_s, LONGEST_DELAY_S + 2 * self.period_s)
        if self.is_servo and not self.is_measured:
            return None
        result = response(end, self.rate_rad_s, self.period_s, is_measured=self.is_measured)
        evidence = self.evidence
        if self.is_servo:  # Friction takes energy, and never gives any.
            evidence.sign = 1 if result.friction > 0 else -1
        result = result._replace(inertia=(evidence.sign or 1) * result.inertia)
        evidence.load, evidence.load_doubt = result.load, abs(result.friction) / 2
        most = max(result.inertia, 0) + result.inertia_doubt
        evidence.inertia = (max(result.inertia - result.inertia_doubt, 0), most)
        return result

    def _judge_delay(self, delay_s: float | None, longest_s: float) -> None:
        if delay_s is None:
            self.evidence.verdicts["delay"] = Verdict(
                "not verified", "its readings are too coarse to show it"
            )
        elif delay_s <= longest_s:
            self.evidence.verdicts["delay"] = Verdict("ok", f"{1000 * delay_s:.0f} ms")
        elif self.evidence.verdicts.get("delay", Verdict("ok", "")).status != "wrong":
            self._find(
                "delay",
                "long_delay",
                f"its readings follow a command after {1000 * delay_s:.0f} ms, above {1000 * longest_s:.0f} ms",
                "Look for a slow adapter, a long transmit queue, a slow feedback period or a filter in the drive.",
            )

    def _try_watchdog(self) -> None:
        """The same torque is first held for as long with the host watching, to see that the joint stays."""
        watchdog_s = max(self.bench.rig.guard.watchdog_s, getattr(self.joint.drive, "watchdog_s", 0) or 0)
        silence_s = 1.5 * watchdog_s + 10 * self.period_s
        # A drive may only zero its torque, which shows if there is some. This much stays within the friction.
        push = 0 if self.is_servo else math.copysign(self.evidence.load_doubt / 2, self.bias)
        for each in (push, 0):
            trial = self._shake(2 * APPROACH_S, push=each, push_s=2 * silence_s, silence_s=silence_s)
            if trial.during(Phase.LISTENING).rows.n_cycles:
                break
        else:
            self.evidence.verdicts["watchdog"] = Verdict(
                "not verified", "it does not stay put without feedback"
            )
            return
        listening = trial.during(Phase.LISTENING)
        fresh = trial["sampled_at_s"] > listening.rows["time_s"][0] + silence_s / 2
        before = trial.during(Phase.PUSHING).last(silence_s)["torque_measured"]
        is_clear = abs(before.mean()) > 6 * before.std() and fresh.any()
        if trial.ending == Ending.DRIVE_STOPPED:
            detail = f"it was off after {1000 * silence_s:.0f} ms of silence"
            self.evidence.verdicts["watchdog"] = Verdict("ok", detail)
        elif is_clear and trial["torque_measured"][fresh][0] / before.mean() < 0.4:
            detail = f"it had no torque after {1000 * silence_s:.0f} ms of silence, but stayed enabled"
            self.evidence.verdicts["watchdog"] = Verdict("ok", detail)
        elif not fresh.any():
            self.evidence.verdicts["watchdog"] = Verdict("not verified", "it moved or fell silent meanwhile")
        else:
            self._find(
                "watchdog",
                "watchdog_off",
                f"its drive still showed itself on after the host had been silent for {1000 * silence_s:.0f} ms",
                f"If the host died, it would go on pushing. Set its command timeout to {watchdog_s:g} s and its "
                "reaction to disabling, with its maker's tool or the rig's set-up keys.",
            )

    def _try_holding(self) -> None:
        """The rig's gains take over from a shake, and must bring it to rest. Then the drive is disabled."""
        trial = self._shake(2 * APPROACH_S, hold_s=HOLD_S)
        holding = trial.during(Phase.HOLDING)
        if not holding.rows.n_cycles:
            return
        speeds = holding["velocity"][np.abs(holding["velocity"]) > self.swing * self.rate_rad_s / 2]
        n_reversals = np.count_nonzero(np.diff(np.sign(speeds)))
        is_swinging = n_reversals > 1 and (
            trial.ending != Ending.COMPLETED or swing_of(holding.last(HOLD_S / 2)) > self.swing
        )
        if is_swinging:
            cure = "Tune its drive's position loop." if self.is_servo else "Lower its kp and kd."
            mistake = Mistake("oscillation", (self.joint.name,), "it oscillated while it was held", cure)
            self.evidence.symptoms.append(("holding", mistake))
            return
        if trial.ending != Ending.COMPLETED:
            self.evidence.verdicts["holding"] = Verdict(
                "not verified", "it left the small window under the rig's gains"
            )
            return
        sunk = abs(self.bench.watch(HOLD_S)["position_measured"][-1, self.j] - trial["position_measured"][-1])
        if self.joint.holds_when_disabled and sunk > SINKING_STEPS * self.step:
            self._find("holding", *sinking(sunk, self.unit))
        else:
            self.evidence.verdicts["holding"] = Verdict(
                "ok", f"steady, and moved {sunk:.4f} {self.unit} once disabled"
            )

    def _show(self, witness: Witness) -> None:
        """Move it out and back for a person to see, and further only if the last move was no longer than it read."""
        low, high = self.joint.position_limits
        for n_steps in SHOWN_STEPS:
            end = self.origin + self.away * n_steps * STEPS[self.unit]
            travel = float(np.clip(end, min(low, self.origin), max(high, self.origin))) - self.origin
            if not travel or (ask := witness(travel)) is None:
                return
            trial = self._shake(SHOW_S + APPROACH_S, travel, approach_s=SHOW_S)
            moved = (
                float(trial.during(Phase.SHAKING).last(APPROACH_S)["position_measured"].mean()) - self.origin
            )
            sighting = ask()
            self._shake(SHOW_S, self.away * self.step, approach_s=SHOW_S - APPROACH_S)
            if sighting is None:
                return
            self.evidence.sightings.append((moved, sighting))
            if abs(sighting.travel) > 3 * abs(moved) + 2 * self.step or trial.ending != Ending.COMPLETED:
                return


def sinking(travel: float, unit: str) -> tuple[str, str, str]:
    """The name, cause and cure of a joint that moves although the rig says that it holds."""
    return (
        "does_not_hold",
        f"it moved by {travel:.3f} {unit} while its drive was disabled",
        "Mend its brake or blocking valve, or set holds_when_disabled = false.",
    )
