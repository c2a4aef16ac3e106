"""Opening, arming, stopping and closing a robot, reading it, and letting time pass."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from types import TracebackType
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from hil.assembly import ControllerFactory
from hil.checkpoints import Checkpoints
from hil.core.realtime import Scheduling
from hil.faults import FaultError, FaultReport, report_fault
from hil.head.zero_check import Movable
from hil.interrupts import Interrupts, stopping_on_signals
from hil.log.recorder import Listener
from hil.log.rows import Rows
from hil.models import Model
from hil.rig.schema import Rig
from hil.rig_files import as_rig
from hil.session import ClosedError, Session
from hil_drivers.cycle import Fault, Mode
from hil_drivers.errors import DeviceError

POLL_S = 0.02  # Quick for a script, and too seldom to compete with the loop.
SETTLE_TIMEOUT_S = 3.0  # Braking, and then lowering the joints that are held, takes 2.4 s.
# Of the speed limit. A joint that falls more slowly is caught. From the limit itself, some cannot be stopped in time.
ARMING_SPEED = 0.5
STOPPED = (Mode.IDLE, Mode.HOLDING)


class NotArmedError(RuntimeError):
    """The robot was asked to move before arm() or after stop()."""


def _is_dead(now: Rows) -> bool:
    return not (now["drive_enable"] + now["drive_active"]).any()


def _has_settled(now: Rows) -> bool:
    """Stopped, with every drive on or off as it was told."""
    return now["mode"] in (*STOPPED, Mode.FAULTED) and np.array_equal(
        now["drive_enable"], now["drive_active"]
    )


class Lifecycle:
    def __init__(
        self,
        rig: Rig | str | os.PathLike[str],
        *,
        fast: bool = False,
        seed: int = 0,
        model: Model | None = None,
        log: str | os.PathLike[str] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        controller: ControllerFactory | None = None,
        listeners: Sequence[Listener] = (),
        allow_motion: bool = False,
        allow_non_realtime: bool = False,
    ) -> None:
        self.rig = as_rig(rig)
        if fast and not self.rig.is_mock:
            raise ValueError("only the mock can run on the virtual clock; rehearse this rig with --mock")
        if seed < 0:
            raise ValueError("the seed must not be negative")
        if not (model is None or isinstance(model, Model)):
            raise TypeError(
                f"model must be a hil.Dynamics or an lwpr_c.LWPR, not {model!r:.60}; hil.load_model opens a file"
            )
        self._axes = self.rig.axes
        self._allow_motion = allow_motion or self.rig.is_mock
        self._session: Session | None = None
        self._resources: ExitStack | None = None
        self._closing, self._requesting = threading.RLock(), threading.RLock()
        self._n_stops = 0
        self._checkpoint = None if checkpoint is None else Path(checkpoint)
        self.checkpoints: Checkpoints | None = None
        self._open = partial(
            Session,
            self.rig,
            fast=fast,
            seed=seed,
            model=model,
            controller=controller,
            log=None if log is None else Path(log),
            listeners=listeners,
            allow_non_realtime=allow_non_realtime,
        )

    def __enter__(self) -> Self:
        if self._session is not None:
            raise RuntimeError("a Robot can be opened only once; make a new one")
        with ExitStack() as resources:
            handlers = resources.enter_context(ExitStack())  # The first in, so the last out.
            self._session = self._open(resources)
            self.interrupts = Interrupts(self._session.loop.trip)
            handlers.enter_context(self.interrupts.installed())
            handlers.enter_context(stopping_on_signals(self._close))
            if self._checkpoint and (model := self._session.task.model) is not None:
                self.checkpoints = Checkpoints(model, self._checkpoint, fast=self._session.fast)
                handlers.callback(self.checkpoints.close)  # Once the loop has ended.
            self._await_feedback()
            self._resources = resources.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.session.loop.trip(Fault.INTERRUPTED)
        self._close()

    def _close(self) -> None:
        self.interrupts.deferred = True
        with self._closing:
            if self._resources is None:
                return
            try:
                with self._resources:
                    self._request_stop(letting_go=1)
                    if not self.session.fast:  # The loop may just be enabling a drive.
                        self.session.await_cycles()
                    self._let_pass(_is_dead, SETTLE_TIMEOUT_S + 4 * self.rig.guard.feedback_timeout_s)
            finally:
                self._resources = None

    @property
    def session(self) -> Session:
        if self._session is None:
            raise RuntimeError("open the robot first: with Robot(...) as robot")
        return self._session

    @property
    def scheduling(self) -> Scheduling | None:
        return self.session.scheduling

    @property
    def time_s(self) -> float:
        return self.session.loop.clock.now_s

    @property
    def mode(self) -> Mode:
        return Mode(int(self.read("mode")))

    @property
    def fault(self) -> FaultReport | None:
        if not self.read("fault"):
            return None
        self.session.recorder.catch_up()
        latest = self.session.latest()
        cycles = self.session.recorder.before_fault
        if cycles is None or cycles["fault"][-1] != latest["fault"]:  # Its record was dropped.
            cycles = Rows(latest.table[None], latest.signals)
        fault = report_fault(cycles, self.session.loop.signals.device_names)
        if latest["fault"] == Fault.LISTENER_FAILED:
            fault = replace(fault, cause=f"{fault.cause}: {self.session.recorder.failure!r}")
        return fault

    @property
    def live_joints(self) -> list[str]:
        """The joints whose drives are on. After a stop or a fault, those that would otherwise fall."""
        now = self.signals()
        return list(compress(self.rig.joint_names, now["drive_enable"] + now["drive_active"]))

    def read(self, name: str) -> NDArray[np.float64]:
        """A signal's newest value. For several from the same cycle, use signals()."""
        return self.signals()[name]

    def signals(self) -> Rows:
        return self.session.latest()

    def arm(self) -> None:
        """Enable the drives and hold the present position. A stop() from another thread cancels it."""
        n_stops = self._n_stops
        if not self._allow_motion:
            raise PermissionError("this rig is real hardware; to let it move, pass allow_motion=True")
        if self.mode == Mode.RUNNING:
            return
        task, robot = self._require_open().task, cast(Movable, self)  # Planning adds what a check moves with.
        for check in self.session.arming_checks:
            check.before_enabling(robot)
        catchable = ARMING_SPEED * self.rig.limits()["speed"]

        def is_ready(now: Rows) -> bool:
            return bool((np.abs(now["velocity"]) < catchable).all()) and not task.arming_problem(now)

        self._let_pass(lambda now: now["fault"] != 0 or is_ready(now), SETTLE_TIMEOUT_S)
        if not self.read("fault") and (problem := task.arming_problem(self.signals())):
            raise DeviceError(f"cannot arm: {problem}")
        with self._requesting:
            if self._n_stops == n_stops:
                self.session.post(requested_mode=Mode.RUNNING)
        self._wait_for(lambda now: now["mode"] == Mode.RUNNING or self._n_stops != n_stops)
        if self._n_stops != n_stops:
            raise NotArmedError("stop() was called while the robot was arming; call arm() again")
        self.session.task.begin(self.signals())
        for check in self.session.arming_checks:
            check.after_enabling(robot)
        self.session.backend.armed()

    def stop(self) -> None:
        """Brake under control, and disable every drive whose joint then stays put. arm() starts again.

        Any thread may call it at any time. The mode ends as IDLE, or as HOLDING if some joint would fall.
        """
        if self._resources is None:
            return
        with suppress(ClosedError):  # Closing has stopped it.
            self._request_stop()
            self.session.await_cycles()
            self._let_pass(_has_settled, SETTLE_TIMEOUT_S)
            self._raise_fault()

    def reset(self) -> None:
        """Clear a fault and configure the devices again. Held joints stay held, and the others disabled."""
        if self.mode not in (*STOPPED, Mode.FAULTED):
            raise RuntimeError("the robot is moving; call stop() before reset()")
        self._require_open().reset()
        self._await_feedback()

    def _request_stop(self, **more: float) -> None:
        with self._requesting:
            self._n_stops += 1
            self.session.post(requested_mode=Mode.IDLE, **more)

    def _require_open(self) -> Session:
        if self._resources is None:
            raise ClosedError
        return self.session

    def _require_running(self) -> None:
        self._require_open()
        self._raise_fault()
        if self.mode != Mode.RUNNING:
            raise NotArmedError("the robot is not armed; call arm() first")

    def _await_feedback(self) -> None:
        self._let_pass(lambda now: now["fault"] != 0 or now["encoder_sound"].all(), SETTLE_TIMEOUT_S)

    def _raise_fault(self) -> None:
        if fault := self.fault:
            held = compress(self.rig.joint_names, self.read("drive_enable"))
            raise FaultError(fault, list(held))

    def _wait_for(self, is_done: Callable[[Rows], object]) -> None:
        self._let_pass(lambda now: now["fault"] != 0 or is_done(now), math.inf)
        self._raise_fault()

    def _let_pass(self, is_done: Callable[[Rows], object], seconds: float) -> None:
        end_s = self.time_s + seconds
        while not is_done(self.signals()) and (left_s := end_s - self.time_s) > 0.5 / self.rig.rate_hz:
            self._pass_time(min(left_s, POLL_S))

    def _pass_time(self, seconds: float) -> None:
        self.session.pass_time(seconds)
        if self.checkpoints:
            self.checkpoints.keep_up(self.time_s)
