"""Targets that replace one another, and controllers that are plain Python functions."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hil.control.routes import last_apart, last_clear
from hil.control.setpoints import Compliance, Request
from hil.core.axes import Array
from hil.log.rows import Rows
from hil.robot.lifecycle import NotArmedError
from hil.robot.planning import Planning
from hil_drivers.cycle import Mode

Inputs = dict[str, ArrayLike]

# A garbage collection, or a turn of the log's thread, takes some tens of milliseconds.
CONTROLLER_TIMEOUT_S = 0.1
STRAYING = 0.05  # Of the range: more than any sender's noise, and less than a mistake of units.
LONGEST_TIME_S = 60.0  # Of a timeout or a delay. More is surely meant as milliseconds.


@dataclass(frozen=True, kw_only=True)
class Command:
    """What a function of `Robot.control` asks for, until its next command. All of it acts in the same cycle.

    Attributes
    ----------
    position : array of shape (n_joints,), optional
        A live target, as for `Robot.set_target`.
    hand_position, hand_orientation : optional
        One for the hand, as for `Robot.set_hand_target`.
    keep_clear : bool, default True
        Whether either is cut short of the robot itself and the floor.
    kp, kd : float or array of shape (n_joints,), optional
        Gains in place of the present ones.
    torque : array of shape (n_joints,), optional
        Added to the feedback and the learned torque, in N·m or N.
    """

    position: ArrayLike | None = None
    hand_position: ArrayLike | None = None
    hand_orientation: ArrayLike | None = None
    keep_clear: bool = True
    kp: ArrayLike | None = None
    kd: ArrayLike | None = None
    torque: ArrayLike | None = None


class Live(Planning):
    _last_target: Array
    _last_target_s: float
    _origin: Array  # The joints as the targets began.
    _posture: Array  # The joints as the hand's targets began.
    _orientation: Array | None  # The last that was asked for.

    def set_target(self, position: ArrayLike, *, keep_clear: bool = True) -> bool:
        """Head for these joint positions, in place of the last target or the plan. It returns at once.

        Call it at any rate, with noise. The joints brake when no target has come for half a second.
        It returns False if the target was cut short, because the robot would hit itself or the floor on the way.
        """
        joints, is_reached = self._joint_target(position, keep_clear)
        self._post_target(joints)
        return is_reached

    def set_hand_target(
        self, position: ArrayLike, orientation: ArrayLike | None = None, *, keep_clear: bool = True
    ) -> bool:
        """As set_target(), for the hand's pose. Return whether it can get there; if not, it goes as near as it can."""
        joints, is_reached = self._hand_target(position, orientation, keep_clear)
        self._post_target(joints)
        return is_reached

    def set_target_limits(
        self,
        *,
        speed: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
        jerk: ArrayLike | None = None,
        delay_s: float | None = None,
        timeout_s: float | None = None,
    ) -> None:
        """Change how live targets are followed. Joints that are following one come to rest first.

        The limits are one number, or one for each joint. A `delay_s` of 0 is chosen from the targets' rate and noise.
        """
        self._require_live_targets()
        inputs: Inputs = {}
        for name, limit in (("speed", speed), ("acceleration", acceleration), ("jerk", jerk)):
            if limit is not None:
                inputs[f"target_{name}_limit"] = values = self._setting(name, limit)
                if not values.all():
                    raise ValueError(f"{name} must be above 0")
        if (is_too_fast := np.greater(inputs.get("target_speed_limit", 0), self._axes.limits["speed"])).any():
            raise ValueError(f"speed is beyond the speed_limit of {self._axes.names[is_too_fast.argmax()]}")
        if delay_s is not None:
            inputs["target_delay_wanted_s"] = delay_s and _checked_time("delay_s", delay_s)
        if timeout_s is not None:
            inputs["target_timeout_s"] = _checked_time("timeout_s", timeout_s)
        if self._has_left_plan:
            self._come_to_rest()
        if inputs:
            self.session.post(**inputs)

    def control(
        self,
        controller: Callable[[Rows], Command | None],
        seconds: float = math.inf,
        *,
        rate_hz: float | None = None,
        timeout_s: float = CONTROLLER_TIMEOUT_S,
    ) -> None:
        """Call a function with the newest signals, and carry out the `Command` that it returns, over and over.

        It is called for every cycle, or at `rate_hz`; against the real clock, as often as it keeps up with. A command
        that is `timeout_s` late latches a fault. After `seconds`, when the function returns None or raises, or
        after a stop(), the robot brakes and holds where it is, with its former gains.
        """
        if not seconds >= 0:
            raise ValueError(f"cannot control for {seconds} seconds")
        if rate_hz is not None and not 0 < rate_hz < math.inf:
            raise ValueError(f"rate_hz must be above 0, not {rate_hz}")
        period_s = 1 / min(rate_hz or math.inf, self.rig.rate_hz)
        watch = {
            "controller_timeout_s": period_s + _checked_time("timeout_s", timeout_s),
            "controller_age_s": 0.0,
        }
        self._require_live_targets()
        self._require_running()
        _ = self._clearance  # Reading the meshes at a later command would make that one late.
        self.session.await_cycles()  # Gains that were just set have to show.
        now, n_stops = self.signals(), self._n_stops
        usual = self._usual_feedback(now)
        due_s = float(now["time_s"])
        end_s, is_overriding = due_s + seconds - 0.5 / self.rig.rate_hz, False
        try:
            while now["mode"] == Mode.RUNNING and now["time_s"] < end_s and self._n_stops == n_stops:
                if (command := controller(now)) is None:
                    break
                feedback, target = self._feedback(command, now), self._commanded_target(command)
                is_overriding |= bool(feedback)
                inputs = usual | feedback | {"overriding_feedback": 1} if is_overriding else {}
                if target is None:
                    self.session.post(**inputs, **watch)
                else:
                    self._post_target(target, **inputs, **watch)
                due_s = max(due_s + period_s, self.time_s - period_s)
                now = self._next_cycle(now, min(due_s, end_s + 0.5 / self.rig.rate_hz))
        except NotArmedError:  # A stop() came while the function ran.
            if self._n_stops == n_stops:
                raise
        finally:
            self._leave_plan(**usual, controller_timeout_s=0, **({"overriding_feedback": 0} if usual else {}))
        self._come_to_rest()

    def _next_cycle(self, last: Rows, due_s: float) -> Rows:
        """The first that is newer than the last and no earlier than `due_s`."""
        cycle_s = 1 / self.rig.rate_hz
        earliest_s = max(due_s - cycle_s / 2, float(last["time_s"]) + cycle_s / 4)
        self._let_pass(lambda now: now["mode"] != Mode.RUNNING, earliest_s - self.time_s - cycle_s / 2)
        while (now := self.signals())["time_s"] < earliest_s and now["mode"] == Mode.RUNNING:
            self._pass_time(cycle_s / 4)
        return now

    def _usual_feedback(self, now: Rows) -> Inputs:
        """What holds where a command says nothing."""
        if "torque_extra" not in now.signals:
            return {}
        suffix = "_override" if now["compliance"] == Compliance.JOINT_IMPEDANCE else ""
        return {
            "kp_override": now[f"kp{suffix}"],
            "kd_override": now[f"kd{suffix}"],
            "torque_extra": np.zeros(len(self._axes)),
        }

    def _feedback(self, command: Command, now: Rows) -> Inputs:
        if not isinstance(command, Command):
            raise TypeError(f"a controller must return a hil.Command or None, not a {type(command).__name__}")
        inputs: Inputs = {
            f"{name}_override": self._setting(name, gain)
            for name, gain in (("kp", command.kp), ("kd", command.kd))
            if gain is not None
        }
        if inputs and int(now["compliance"]) in (Compliance.HAND_IMPEDANCE, Compliance.GUIDED):
            raise RuntimeError("a command cannot set gains inside hand_impedance() or guided()")
        if command.torque is not None:
            inputs["torque_extra"] = self._per_joint("torque", command.torque)
        if inputs and "torque_extra" not in now.signals:
            raise ValueError("your compiled controller makes the torques, so a command can only set targets")
        is_servo = self._axes.limits["takes_position"] != 0
        for values in inputs.values():
            if (is_lost := is_servo & np.not_equal(values, 0)).any():
                name = self._axes.names[is_lost.argmax()]
                raise ValueError(f"the drive of {name} takes positions, so its gains and torque must be 0")
        return inputs

    def _commanded_target(self, command: Command) -> Array | None:
        if command.hand_position is None and command.hand_orientation is not None:
            raise ValueError("a command with a hand_orientation needs a hand_position")
        if command.hand_position is None:
            return (
                None
                if command.position is None
                else self._joint_target(command.position, command.keep_clear)[0]
            )
        if command.position is not None:
            raise ValueError("a command has a position or a hand_position, not both")
        return self._hand_target(command.hand_position, command.hand_orientation, command.keep_clear)[0]

    def _joint_target(self, position: ArrayLike, keep_clear: bool) -> tuple[Array, bool]:
        """A target may stray beyond a limit by its noise, and is then kept inside. Further out it is a mistake."""
        target, axes = self._per_joint("position", position), self._axes
        excess = np.maximum(axes.limits["position_low"] - target, target - axes.limits["position_high"])
        if (is_beyond := excess > STRAYING * axes.spans).any():
            name, value = axes.names[is_beyond.argmax()], target[is_beyond.argmax()]
            raise ValueError(
                f"the target of {name}, {value:.4g} {axes.units[name]}, is beyond its position_limits"
            )
        self._resume_targets()
        inside = np.clip(target, axes.limits["position_low"], axes.limits["position_high"])
        clear = inside
        if keep_clear and self._clearance:
            clear = last_apart(self._clearance, self._last_target, inside, self._origin)
        is_reached = np.array_equal(clear, inside)
        self._posture, self._orientation = target if is_reached else clear, None
        return self._posture, is_reached

    def _resume_targets(self) -> None:
        """After a pause, they go on from where the robot has been sent meanwhile."""
        self._require_live_targets()
        self._require_running()
        now = self.signals()
        if not self._is_streaming or self.time_s - self._last_target_s > now["target_timeout_s"]:
            self._last_target = self._origin = self._posture = now["position_desired"]
            self._orientation = None

    def _hand_target(
        self, position: ArrayLike, orientation: ArrayLike | None, keep_clear: bool
    ) -> tuple[Array, bool]:
        self._resume_targets()
        goal = self._kinematics.goal(
            position, self._orientation if orientation is None else orientation, self._posture
        )
        self._orientation = goal.orientation
        joints, is_reached = self._kinematics.approach(goal, self._last_target, self._posture)
        clear = (
            last_clear(self._clearance, self._last_target, joints)
            if keep_clear and self._clearance
            else joints
        )
        return clear, is_reached and np.array_equal(clear, joints)

    def _post_target(self, target: Array, **more: ArrayLike) -> None:
        self._require_live_targets()
        self._require_free()
        self._last_target, self._last_target_s = target, self.time_s
        self._has_left_plan = self._is_streaming = True
        self.session.post(target_position=target, target_request=Request.NEW_TARGET, **more)

    def _setting(self, name: str, values: ArrayLike) -> Array:
        """A gain or a limit, which all joints may share."""
        numbers = self._per_joint(name, values if np.ndim(values) else np.full(len(self._axes), values))
        if (numbers < 0).any():
            raise ValueError(f"{name} must not be negative")
        return numbers

    def _require_live_targets(self) -> None:
        if "target_request" not in self._require_open().loop.signals.inputs:
            raise ValueError(
                f"the task {self.rig.task.kind} has its own controllers; use a rig with a tracking task"
            )


def _checked_time(name: str, seconds: float) -> float:
    if not 0 < seconds <= LONGEST_TIME_S:
        raise ValueError(f"{name} must be above 0 and at most {LONGEST_TIME_S:g} s, not {seconds}")
    return seconds
