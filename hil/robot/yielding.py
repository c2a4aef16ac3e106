"""Impedance and hand-guiding, in which the model carries the robot and the robot gives way."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from hil.control.guided_motion import GuidedMotion
from hil.control.hand_impedance import STIFFEST
from hil.control.setpoints import Compliance
from hil.core.axes import TORQUE_UNITS, Array
from hil.log.rows import Rows
from hil.robot.lifecycle import SETTLE_TIMEOUT_S
from hil.robot.live import Live
from hil_drivers.cycle import Mode

LEAST_DAMPING = 0.1  # Of the present kd, so that a joint without a spring does not coast.


class Yielding(Live):
    @contextmanager
    def impedance(self, stiffness: ArrayLike, damping: ArrayLike | None = None) -> Iterator[None]:
        """Within this block, each joint is a spring and a damper about its desired position, and may be touched.

        They are in N·m/rad and N·m·s/rad, as one number or one for each joint. The damping by default keeps the
        ratio of the present gains.
        """
        kp = self._setting("stiffness", stiffness)
        kd = None if damping is None else self._setting("damping", damping)
        now = self._prepare_to_yield()
        if kd is None:
            multiples = np.divide(kp, now["kp"], out=np.ones(len(kp)), where=now["kp"] > 0)
            kd = now["kd"] * np.clip(np.sqrt(multiples), LEAST_DAMPING, 1)
        with self._yielding(Compliance.JOINT_IMPEDANCE, kp_override=kp, kd_override=kd):
            yield

    @contextmanager
    def hand_impedance(self, stiffness: ArrayLike, rotational: ArrayLike | None = None) -> Iterator[None]:
        """Within this block, the hand is on a spring about its desired pose, and may be touched.

        `stiffness` is in N/m and `rotational` in N·m/rad, each as one number or three, for the world's axes.
        What they leave free, such as an elbow's swing or the orientation, keeps the joints' own gains.
        """
        turning = np.full(3, -1.0) if rotational is None else _per_axis("rotational", rotational)
        springs = np.concatenate([_per_axis("stiffness", stiffness), turning])
        jacobian = self.hand_jacobian(self._prepare_to_yield()["position"])
        root_kp = np.sqrt([joint.kp or np.inf for joint in self.rig.joints])
        multiple = np.linalg.norm(np.sqrt(np.maximum(springs, 0))[:, None] * jacobian / root_kp, 2) ** 2
        if multiple > STIFFEST:
            raise ValueError(
                f"that spring is {multiple:.3g} times as stiff as the rig's gains make the hand in this pose, and "
                f"over {STIFFEST:g} times may be unstable; soften it, or raise kp and kd in the rig"
            )
        with self._yielding(Compliance.HAND_IMPEDANCE, hand_stiffness=springs):
            yield

    @contextmanager
    def guided(self) -> Iterator[GuidedMotion]:
        """Within this block, a person can lead the robot by hand, and it stays where it is left.

        It gives the motion that it records, for replay().
        """
        start_s, motion = self._prepare_to_yield()["time_s"], GuidedMotion(self._axes)

        def record(rows: Rows) -> None:
            is_guided = (rows["compliance"] == Compliance.GUIDED) & (rows["mode"] == Mode.RUNNING)
            motion._add(rows.where(is_guided & (rows["time_s"] > start_s)))

        try:
            with self.session.recorder.listening(record), self._yielding(Compliance.GUIDED):
                yield motion
        finally:
            motion._finish()

    def replay(self, motion: GuidedMotion, speed: float = 1.0) -> None:
        """Plan a move to a guided motion's start, and then the motion, at this multiple of its own pace."""
        if not 0 < speed < np.inf:
            raise ValueError(f"speed must be above 0, not {speed}")
        if not len(motion.times_s):
            raise ValueError("nothing has been recorded; replay the motion after its with block")
        velocities = np.ma.masked_array(np.zeros(motion.positions.shape), mask=True)
        velocities[[0, -1]] = 0
        self.follow(motion.times_s / speed, motion.positions, velocities)

    def _prepare_to_yield(self) -> Rows:
        """Finish the motion, and make sure that the model carries the robot, since soon little else will."""
        self._require_running()
        if "hand_stiffness" not in self.signals():
            raise ValueError(
                "impedance and hand-guiding need a model that carries the robot: a tracking task with a model file "
                "and the default learner, on drives that all take torques"
            )
        if self.read("compliance"):
            raise RuntimeError("the robot yields already; end that with block first")
        self.wait()
        self.session.await_cycles()
        allowed = self.rig.guard.breakaway_share * self._axes.limits["torque"]

        def excess(now: Rows) -> Array:
            return np.asarray(np.abs(now["torque_applied"] - now["torque_learned"]) / allowed)

        self._let_pass(
            lambda now: now["mode"] != Mode.RUNNING or (now["fade"] == 1 and excess(now).max() <= 1),
            SETTLE_TIMEOUT_S + self.rig.guard.fade_s,
        )
        self._require_running()
        now = self.signals()
        if now["fade"] < 1:
            raise RuntimeError(
                "the model is not trusted to carry the robot yet; let it learn first, with perform()"
            )
        if excess(now)[j := excess(now).argmax()] > 1:
            name = self._axes.names[j]
            raise RuntimeError(
                f"{name} bears {excess(now)[j] * allowed[j]:.3g} {TORQUE_UNITS[self._axes.units[name]]} that the "
                "model does not know of, and would sink; let go of the robot, announce its payload, or perform() first"
            )
        return now

    @contextmanager
    def _yielding(self, compliance: Compliance, **inputs: ArrayLike) -> Iterator[None]:
        try:
            self.session.post(compliance=compliance, **inputs)
            self.session.await_cycles()
            yield
        finally:
            self._leave_plan(compliance=Compliance.STIFF)
        self._come_to_rest()


def _per_axis(name: str, values: ArrayLike) -> Array:
    numbers = np.asarray(values, float)
    if numbers.shape not in ((), (3,)) or not ((numbers >= 0) & (numbers < np.inf)).all():
        raise ValueError(f"{name} must be one finite number or three, none negative")
    return np.broadcast_to(numbers, 3)
