"""The trials of one joint, in an order in which each is safe by what the earlier ones have shown.

A reading may stand for ten times as much motion, and a command for ten times as much torque. So torques begin
tiny and grow, and every trial ends within a few steps of the reading, each a thousandth of a radian.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from hil.check.bench import BIAS, LEVEL, PHASE, Bench, Trial
from hil.check.estimates import Response, acceleration, position_delay_s, response, swing_of, torque_delay_s
from hil.check.evidence import Evidence, Sighting
from hil.check.physics import Expected
from hil.check.probe import Ending, Phase
from hil.check.report import Aspect, Mistake, Verdict
from hil.core.axes import Array
from hil.log.rows import Rows

STEPS = {"rad": 0.001, "m": 0.00025}  # The least travel that counts as motion.
STEP_NOISES = 6  # A coarse or noisy encoder needs a longer step: this many deviations of its reading at rest.
# In steps. At ten times the reading, the shake's window is still under a tenth of a radian.
SWING, WINDOW = 2.5, 6
# An unbraked joint may lie on a stop, so it swings to one side. A servo sags as it takes up its load.
LIFTED_SWING, LIFT, SERVO_WINDOW = 1.8, 2.8, 30
NEIGHBOUR_STEPS, SHAKEN_NEIGHBOUR_STEPS = 8, 40  # Other joints give way a little, and more to a shake.
# Trials that may end in the same direction, and the steps that they may add up to.
MOST_FALLS, LONGEST_FALL = 6, 60
FIRST_PUSH, PUSH_GROWTH = 0.004, 1.45  # Of the torque limit. Ten times the first is about a joint's friction.
JUMPY_PUSH_GROWTH, STICTION_DROP = 1.15, 0.01  # The second is a share of the torque limit.
PUSH_S = 0.2  # A brake opens in half of this, and a heavy joint needs the rest for its first step.
COME_BACK = 0.6  # Of a step. A joint that ends nearer than this to where it was has fallen back.
NEAR_A_LIMIT = 0.45  # Of the range, from its middle.
LOAD_MARGIN = 1.5  # On the model's load, for what the robot carries beyond its file.
LEAST_LOAD = 0.05  # Of the torque limit: where the search for a load begins if the model expects none.
SENSED_LOAD = 0.02  # Of the torque limit: a disabled drive that reads more has a sensor that feels the load.
# Of the torque limit: the shake's rate lets inertia take this much, which is about as much as friction takes.
INERTIAL_SHARE = 0.04
# Gravity's own swing is far slower. The second is for rigs without a model.
SLOWEST_RAD_S, USUAL_RAD_S = 15, 40
CYCLES_PER_SWING, SHAKE_SPEED = 16, 0.04  # They bound the rate. The second is a share of the speed limit.
APPROACH_S, SHAKE_S, MEASURED_S, HOLD_S = 0.3, 1.7, 0.9, 0.5
MOST_SHAKES, MOST_ESCAPES, MOST_SLIDES = 6, 3, 4
LONGEST_COASTING_S, RINGING_READINGS = 2.0, 8  # Eight readings of eight cycles span a gear's ringing.
TOO_QUICK = 2.5  # Times the most acceleration that the model allows.
MAGNIFIED = 4  # Steps grow by this once the reading is known not to understate the motion.
SHOWN_STEPS = (5, 60)  # The second follows only if a person saw that the first was not far too long.
SHOW_S = 1.5
# Beyond two cycles. Feedback at the usual 15 rad/s then has half its phase margin left.
LONGEST_DELAY_S = 0.02
LONGEST_SERVO_DELAY_S = 0.1  # The guard allows a drive that takes positions as much.
FEWEST_DITHERS = 50  # Cycles. In fewer, no lag can stand out.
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
        self.bias = self.disabled_torque = float(resting["torque_measured"][:, j].mean())
        limit = self.joint.torque_limit
        self.weight = abs(float(expected.load[j])) if expected else 0.0
        self.inertia = float(expected.inertia[j]) if expected else None
        self.least_inertia = float(expected.least_inertia[j]) if expected else 0.0
        self.cap = min(max(LOAD_MARGIN * self.weight, abs(self.bias)) + torque_share * limit, limit)
        self.away = 1 if self.origin < self.joint.middle else -1
        self.level = self.step if self.is_servo else FIRST_PUSH * limit
        # The shake's swing, lift and window are multiples of this. It averages over an encoder's noise.
        self.size, self.is_magnified = max(STEPS[self.unit], self.step / 1.5), False
        self.is_on_stop = self.is_servo and not self.joint.holds_when_disabled  # It may be.
        self.rate_rad_s, self.net_falls, self.is_steady = self._rate_rad_s(), 0, False
        self.knows_delay = False
        self.has_moved = False  # In the last trial.
        # With next to no inertia, it leaps as its friction breaks, and is many steps away before the host knows.
        leap = STICTION_DROP * limit * (4 * self.period_s) ** 2 / 2
        self.is_jumpy = expected is not None and leap > 2 * self.step * self.least_inertia
        self.acceleration = 0.0  # In the last push that moved it.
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
            if not self.is_steady:
                raise self._not_controlled()
            _, most_inertia = self.evidence.inertia or (0, math.inf)
            if most_inertia > self.least_inertia / 2:  # Or the gains are too high.
                self._try_holding()
            if witness:
                self._show(witness)
        except StoppedError as reason:
            self.evidence.stopped_by = str(reason)
        finally:
            self.loose = []

    def _put_back_loose_joints(self) -> None:
        for each in self.loose:
            if abs(each._reading() - each.origin) > SLIDE_STEPS * each.step:
                each._shake(3 * APPROACH_S, approach_s=2 * APPROACH_S)

    def _stop(self, aspect: Aspect, name: str, cause: str, cure: str, *others: str) -> StoppedError:
        self.evidence.symptoms.append((aspect, Mistake(name, (self.joint.name, *others), cause, cure)))
        return StoppedError(cause)

    def _find(self, aspect: Aspect, name: str, cause: str, cure: str) -> None:
        self.evidence.findings.append(Mistake(name, (self.joint.name,), cause, cure))
        self.evidence.verdicts[aspect] = Verdict("wrong", cause)

    def _trial(
        self, window: Callable[[float], tuple[float, float]], neighbour_steps: float, **plan: float
    ) -> Trial:
        """`window` gives the joint's own from its reading. A trial that a loose joint ended is made again."""
        for _ in range(MOST_SLIDES):
            self._put_back_loose_joints()
            readings = self._readings()
            windows = readings[:, None] + np.outer(neighbour_steps * self.steps, [-1, 1])
            windows[self.j] = window(readings[self.j])
            trial = self.bench.run(self.j, windows, **{"cap": self.cap, "bias": self.bias} | plan)
            if trial.ending == Ending.NOT_ENABLED:
                cause = (
                    f"its drive did not become active, and has status {int(trial['status_word'][-1]):#06x}"
                )
                cure = "Check its enable input, the emergency stop and the supply."
                raise self._stop("identity", "not_enabled", cause, cure)
            last = trial.rows["position_measured"][-1]
            outside = np.flatnonzero((last < windows[:, 0]) | (last > windows[:, 1]))
            self.has_moved = trial.ending == Ending.LEFT_WINDOW or "shake_s" in plan
            if trial.ending != Ending.LEFT_WINDOW or self.j in outside:
                return trial
            other = self.bench.rig.joints[outside[0]]
            if other.holds_when_disabled:
                raise self._stop(
                    "identity",
                    "other_joint_moved",
                    f"while only its drive was on, the reading of {other.name} moved",
                    "Check the nodes of each joint's actuator, encoder and force sensor.",
                    other.name,
                )
            if all(each.joint is not other for each in self.loose):
                self._rest(outside[0])
        raise StoppedError(f"it set {other.name} moving, which has no brake; rest that on a support")

    def _readings(self) -> Array:
        return np.asarray(self.bench.watch(8 * self.period_s)["position_measured"].mean(axis=0))

    def _reading(self) -> float:
        return float(self.bench.read("position_measured")[self.j])

    def _rest(self, j: int) -> float:
        """Wait until a joint has stopped, and return its reading. One that has just moved may be ringing."""
        n_readings, self.has_moved = RINGING_READINGS if self.has_moved else 2, False
        readings = deque([self._readings()[j]], n_readings)
        for _ in range(round(LONGEST_COASTING_S / (8 * self.period_s))):
            self._put_back_loose_joints()
            readings.append(self._readings()[j])
            if len(readings) == n_readings and np.ptp(readings) < self.steps[j] / 3:
                break
        return float(readings[-1])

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

    def _not_held(self) -> StoppedError:
        cure = "Check the scale and sign of its torque, that its drive delivers any, and the model's masses."
        return self._stop("holding", "not_held", "it moved off under every torque that was tried", cure)

    def _push(self, bias: float, push: float = 0, n_steps: float = 1) -> int:
        """The way that the reading went under a constant torque, or 0 if it stayed."""
        here = self._rest(self.j)
        if abs(self.net_falls) >= MOST_FALLS or abs(here - self.origin) > LONGEST_FALL * self.step:
            raise self._not_held()
        reach = n_steps * self.step
        trial = self._trial(
            lambda here: (here - reach, here + reach), NEIGHBOUR_STEPS, bias=bias, push=push, push_s=PUSH_S
        )
        misses = np.abs(trial["torque_measured"] - (bias + push))
        if trial.ending == Ending.OVER_CAP or (
            self.is_measured and misses[-1] > misses[0] + abs(bias) + self.cap / 5
        ):
            raise self._stop(
                "sign",
                "torque_not_followed",
                f"its measured torque ran to {trial['torque_measured'][-1]:.3g} when {bias + push:.3g} was asked for",
                "Its force loop is unstable. Check the sign and scale of its force sensor, and the valve's direction.",
            )
        if trial.ending != Ending.LEFT_WINDOW:
            return 0
        self.acceleration = acceleration(trial, trial.window.mean(), self.step)
        # At a bias that carries it, only the push is left to move it.
        most = abs(push) or LOAD_MARGIN * self.weight + abs(bias) + LEAST_LOAD * self.joint.torque_limit
        if push and trial.rows.n_cycles > 3:
            self.evidence.inertia = (0, most / abs(self.acceleration))
        if abs(self.acceleration) * self.least_inertia > TOO_QUICK * most and not self.is_magnified:
            self._magnify()
        way = int(np.sign(trial["position_measured"][-1] - trial.window.mean()))
        self.net_falls += way
        return way

    def _magnify(self) -> None:
        """It moves as the model's joint never could, so the reading does not understate its motion."""
        self.step, self.size, self.is_magnified = MAGNIFIED * self.step, MAGNIFIED * self.size, True

    def _find_breakaway(self) -> None:
        """Find a bias at which it stays, and the least push that moves it each way. Its load lies between the two."""
        if (fall := self._push(self.bias)) and not self._catch(fall):
            return
        stayed, moved = {1: 0.0, -1: 0.0}, dict[int, float]()
        is_near_a_limit = abs(self.origin - self.joint.middle) > NEAR_A_LIMIT * self.joint.span
        push, side = FIRST_PUSH * self.joint.torque_limit, self.away
        while sides := [
            each for each in stayed if each not in moved and stayed[each] < self.cap - each * self.bias
        ]:
            side = side if side in sides else -side
            size, here = min(push, self.cap - side * self.bias), self._rest(self.j)
            way, stayed[side], less = self._push(self.bias, side * size), size, stayed[side]
            has_come_back = way and abs(self._rest(self.j) - here) < COME_BACK * self.step
            if way == -self.away and is_near_a_limit and not self.joint.holds_when_disabled:
                # It may only be denting its stop.
                self.evidence.sign, stayed[side] = way * side, math.inf
            elif has_come_back and not self.joint.holds_when_disabled:
                # It lies on a stop. That gives way too, but only a little.
                self.net_falls = 0
                if is_near_a_limit or self._push(self.bias, side * size, LIFT) == way:
                    self._weigh_on_stop(way, side * less, side * size)
                    return
            elif way:
                self.evidence.sign, stayed[side], moved[side] = way * side, less, size
            push, side = (JUMPY_PUSH_GROWTH if self.is_jumpy else PUSH_GROWTH) * push, -side
        if not moved:
            self.evidence.friction = (
                self.cap - (0 if self.joint.holds_when_disabled else self.weight),
                math.inf,
            )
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
            self.evidence.load, self.evidence.load_doubt = self.bias, self.level / 2
            self.evidence.friction = (sum(stayed.values()) / 2, sum(moved.values()) / 2)
        else:  # Something is in the way on the other side.
            [(side, edge)] = edges.items()
            self.away, self.is_on_stop = side * (self.evidence.sign or 1), True
            self.bias, self.level = self.bias + edge / 2, abs(edge) / 2

    def _weigh_on_stop(self, way: int, too_little: float, enough: float) -> None:
        self.evidence.sign, self.away, self.is_on_stop = way * int(np.sign(enough)), way, True
        for _ in range(3):
            push, self.net_falls = (too_little + enough) / 2, 0
            too_little, enough = (too_little, push) if self._push(self.bias, push) else (push, enough)
        self.bias, self.level = self.bias + too_little, abs(enough) / 10
        self.evidence.load, self.evidence.load_doubt = self.bias, abs(enough) / 5

    def _catch(self, fall: int) -> bool:
        """It falls when its brake opens. Find a torque that stops that, and tell whether it then stays."""
        weight = LOAD_MARGIN * max(self.weight, LEAST_LOAD * self.joint.torque_limit)
        tried = {1: self.bias, -1: self.bias}
        self.evidence.load = None  # What it read while disabled was only its sensor's bias.
        falls = self.evidence.falls = [(self.bias, self.acceleration)]
        # Right if its torque is ten times the command, if all is right, if the sign is wrong, and all that is left.
        for change in (weight / 10, weight, -weight / 10, -2 * weight, math.inf, -math.inf):
            # With a wrong sign, the third fall would have been more than twice as quick as the first.
            if change < 0 and falls[2][1] / falls[0][1] < 1.3:
                continue
            side = -fall * int(np.sign(change))
            torque = float(np.clip(self.bias - fall * change, -self.cap, self.cap))
            if (way := self._push(torque)) != fall:
                break
            tried[side] = torque
            falls.append((torque, self.acceleration))
        else:
            raise self._not_held()
        self.evidence.sign = -fall * side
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
        rates = [
            2 * math.pi / CYCLES_PER_SWING / self.period_s,
            SHAKE_SPEED * self.joint.speed_limit / self.swing,
        ]
        if self.inertia:
            rates.append(math.sqrt(INERTIAL_SHARE * self.joint.torque_limit / self.swing / self.inertia))
        if self.is_servo or not self.inertia:  # A servo's bandwidth is not known.
            rates.append(USUAL_RAD_S)
        return max(min(rates), SLOWEST_RAD_S)

    def _shake(self, shake_s: float, travel: float = 0, **plan: float) -> Trial:
        """Shake it about where it began, or `travel` from there. The next shake goes on from this one's torques."""
        centre = self.origin + (travel or self.is_on_stop * self.away * LIFT * self.size)
        room = SERVO_WINDOW * self.step if self.is_servo else self.swing + 2 * self.size
        slack = room if self.is_servo else 2 * self.size

        def window(here: float) -> tuple[float, float]:
            places = (centre - room, centre + room, here - slack, here + slack)
            return min(*places, self.origin - WINDOW * self.size), max(
                *places, self.origin + WINDOW * self.size
            )

        highest_level = SERVO_WINDOW * self.step if self.is_servo else self.cap - abs(self.bias) / 2
        trial = self._trial(
            window,
            SHAKEN_NEIGHBOUR_STEPS + 2 * abs(travel) / self.step,
            shake_s=shake_s,
            sign=self.evidence.sign or 1,
            level=self.level,
            highest_level=0 if self.is_steady else highest_level,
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

    def _before_escape(self, trial: Trial) -> Trial:
        return trial.during(Phase.SHAKING).last(max(APPROACH_S, 5 * math.pi / self.rate_rad_s))

    def _measure(self) -> None:
        """Shake it until the level and the swing are steady, and take in what that shows."""
        n_escapes = 0
        if (
            self.weight > 2 * LEAST_LOAD * self.joint.torque_limit
            and abs(self.bias) < self.weight / 3
            and not self.is_servo
        ):
            # So little carries it that its torque explains its quickness, and larger moves would tell no more.
            if self.is_magnified:
                self.step, self.size = self.step / MAGNIFIED, self.size / MAGNIFIED
            self.is_magnified = True
        for n_left in reversed(range(MOST_SHAKES)):
            self._rest(self.j)
            trial = self._shake(SHAKE_S)
            if trial.ending == Ending.OVER_CAP and self.is_servo:
                self.evidence.least_load = self.cap / 2
                cause = f"its drive measured a torque above {self.cap:.3g} while it hardly moved"
                cure = "Check that nothing blocks it, and the scale of its torque. Or raise --torque-share."
                raise self._stop("scale", "over_torque_cap", cause, cure)
            shaking = trial.during(Phase.SHAKING)
            if not (self.is_servo or self.knows_delay) and shaking.rows.n_cycles > FEWEST_DITHERS:
                delay_s = torque_delay_s(shaking, self.period_s, is_measured=self.is_measured)
                self._judge_delay(delay_s, LONGEST_DELAY_S + 2 * self.period_s)
            is_whole = trial.ending == Ending.COMPLETED
            end = self._swinging(trial).last(MEASURED_S) if is_whole else self._before_escape(trial)
            result = self._response(end)
            if result and not self.is_magnified and self._seems_too_light(result):
                self._magnify()
            elif not is_whole:
                n_escapes, self.level = n_escapes + 1, self.level / 2
                # A gear's friction lets go all at once, but its swings still tell.
                if result and n_escapes > 1:
                    self._take_in(end, result)
                    return
                if n_escapes == MOST_ESCAPES:
                    break
            elif swing_of(end) < self.swing / 3:
                if np.ptp(end.state[:, LEVEL]) == 0:  # The level has no more room.
                    if self.rate_rad_s <= SLOWEST_RAD_S and not self.is_servo:
                        self.evidence.friction = (
                            max(self.level / 2, (self.evidence.friction or [0])[0]),
                            math.inf,
                        )
                        break
                    self.rate_rad_s, self.level = max(self.rate_rad_s / 2, SLOWEST_RAD_S), self.level / 2
            elif np.ptp(end.state[:, LEVEL]) < self.level / 2 or n_left < 2:
                self._take_in(end, result)
                return

    def _not_controlled(self) -> StoppedError:
        if self.is_jumpy:
            return StoppedError("beside its friction, it is too light to be moved so little")
        return self._stop(
            "holding",
            "not_controlled",
            "it could not be made to swing steadily about one place",
            "Check that it is free to move, its drive's own loops, the link's delay, and its signs and scales.",
        )

    def _response(self, end: Trial) -> Response | None:
        """None if no torque is known, or the joint swung too little or too briefly. Inertia has the sign taken out."""
        is_brief = end.rows.n_cycles * self.period_s * self.rate_rad_s < 3 * math.pi
        if (self.is_servo and not self.is_measured) or is_brief or swing_of(end) < self.swing / 3:
            return None
        result = response(end, self.rate_rad_s, self.period_s, is_measured=self.is_measured)
        if self.is_servo:  # Friction takes energy, and never gives any.
            self.evidence.sign = 1 if result.friction > 0 else -1
        return result._replace(inertia=(self.evidence.sign or 1) * result.inertia)

    def _seems_too_light(self, result: Response) -> bool:
        """Then the reading does not understate the motion, and a larger swing is safe and tells more."""
        return (
            result.inertia < self.least_inertia / 2
            and result.inertia + result.inertia_doubt < 3 * self.least_inertia
        )

    def _take_in(self, end: Trial, result: Response | None) -> None:
        self.is_steady = True
        if self.is_servo:
            self._judge_delay(position_delay_s(end, self.rate_rad_s), LONGEST_SERVO_DELAY_S)
        if result:
            evidence, doubt = self.evidence, result.inertia_doubt
            evidence.load, evidence.load_doubt = result.load, abs(result.friction) / 2
            evidence.inertia = (max(result.inertia - doubt, 0), max(result.inertia, 0) + doubt)

    def _judge_delay(self, delay_s: float | None, longest_s: float) -> None:
        self.knows_delay = delay_s is not None
        if delay_s is None:
            self.evidence.verdicts["delay"] = Verdict(
                "not verified", "its readings are too coarse to show it"
            )
        elif delay_s <= longest_s:
            self.evidence.verdicts["delay"] = Verdict("ok", f"{1000 * delay_s:.0f} ms")
        else:
            self._find(
                "delay",
                "long_delay",
                f"its readings follow a command after {1000 * delay_s:.0f} ms, above {1000 * longest_s:.0f} ms",
                "Look for a slow adapter, a long transmit queue, a slow feedback period or a filter in the drive.",
            )

    def _try_watchdog(self) -> None:
        """The same torque is first held for as long with the host watching, to see that the joint stays."""
        watchdog_s = max(self.bench.rig.guard.watchdog_s, getattr(self.joint.drive, "watchdog_s", 0) or 0)
        # No longer, since a joint may then be falling unseen.
        silence_s = 1.2 * watchdog_s + 5 * self.period_s
        friction = max((self.evidence.friction or [0])[0], self.evidence.load_doubt)
        # A drive may only zero its torque, which shows if there is some. Part of its friction leaves it at rest.
        push = 0 if self.is_servo else math.copysign(friction, self.evidence.load or 1)
        reach = (SERVO_WINDOW if self.is_servo else 1.5) * self.step
        load = self.bias if self.evidence.load is None else self.evidence.load
        for each in dict.fromkeys((0.6 * push, 0.35 * push, 0)):
            self._rest(self.j)
            trial = self._trial(
                lambda here: (here - reach, here + reach),
                NEIGHBOUR_STEPS,
                bias=load,
                push=each,
                push_s=PUSH_S + 2 * silence_s,
                silence_s=silence_s,
            )
            if trial.during(Phase.LISTENING).rows.n_cycles:
                break
        else:
            self.evidence.verdicts["watchdog"] = Verdict(
                "not verified", "it does not stay put without feedback"
            )
            return
        listening = trial.during(Phase.LISTENING)
        fresh = trial["sampled_at_s"] > listening.rows["time_s"][0] + silence_s / 2
        torques = trial["torque_measured"] - self.disabled_torque
        before = torques[trial.state[:, PHASE] == Phase.PUSHING][-round(PUSH_S / 2 / self.period_s) :]
        is_clear = abs(before.mean()) > 4 * before.std() and fresh.any()
        tells_state = trial["status_word"][0] != listening["status_word"][0]
        # A CANopen node stops reporting when it loses the host, and then obeys no command either.
        has_left_bus = trial.ending == Ending.COMPLETED and not (fresh.any() and trial["drive_active"][-1])
        is_off = trial.ending == Ending.DRIVE_STOPPED or (has_left_bus and trial.says_active is False)
        if is_off and not trial.says_active:
            detail = f"it was off after {1000 * silence_s:.0f} ms of silence"
            self.evidence.verdicts["watchdog"] = Verdict("ok", detail)
        elif is_clear and torques[fresh][0] / before.mean() < 0.5:
            detail = f"it had no torque after {1000 * silence_s:.0f} ms of silence, but stayed enabled"
            self.evidence.verdicts["watchdog"] = Verdict("ok", detail)
        elif not (fresh.any() or trial.says_active):
            self.evidence.verdicts["watchdog"] = Verdict("not verified", "it moved or fell silent meanwhile")
        elif not (is_clear or tells_state or trial.says_active):
            detail = "its drive reports no state, and too little torque to show a stop"
            self.evidence.verdicts["watchdog"] = Verdict("not verified", detail)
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
        for _ in range(2):
            trial = self._shake(2 * APPROACH_S, hold_s=HOLD_S)
            if (holding := trial.during(Phase.HOLDING)).rows.n_cycles:
                break
            self.level /= 1.5
        else:
            self.evidence.verdicts["holding"] = Verdict("not verified", "it left the small window too soon")
            return
        speeds = holding["velocity"][np.abs(holding["velocity"]) > self.swing * self.rate_rad_s / 2]
        n_reversals = np.count_nonzero(np.diff(np.sign(speeds)))
        # A stiff servo leaves a gear ringing for a while.
        lasting = np.clip(swing_of(holding), self.swing, 2 * self.swing) if self.is_servo else self.swing
        is_swinging = n_reversals > 1 and (
            trial.ending != Ending.COMPLETED or swing_of(holding.last(HOLD_S / 2)) > lasting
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
            trial = self._shake(2 * SHOW_S + HOLD_S, travel, approach_s=SHOW_S, comes_back=1)
            n_cycles = max(round(2 * math.pi / self.rate_rad_s / self.period_s), 1)
            moves = uniform_filter1d(trial["position_measured"] - trial["position_measured"][0], n_cycles)
            moved = float(moves[np.abs(moves).argmax()])
            if (sighting := ask()) is None:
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
