"""Runs the real loop for a trial, empty or with a rig."""

from contextlib import closing

import numpy as np

from hil.core.clock import Clock
from hil.core.estimator import Estimator
from hil.core.guard import Guard
from hil.core.loop import Loop
from hil.core.realtime import LoopThread
from hil.log.recorder import Recorder
from hil.log.summary import Summary
from hil.log.timing import Timing
from hil.rig.schema import LIMITS_DTYPE, GuardSettings, Rig
from hil.robot import Robot
from hil.runs import run_task
from hil_drivers.cycle import Fault
from hil_drivers.joints import Joints
from hil_drivers.signals import Signals
from hil_tools.jitter.measurement import Measurement, Trial


def measure_empty(trial: Trial) -> Measurement:
    joints, limits, guard = Joints(Signals(), [], []), np.zeros(0, LIMITS_DTYPE), GuardSettings()
    loop = Loop(
        joints.signals,
        Clock(trial.settings.spin_at(trial.rate_hz)),
        rate_hz=trial.rate_hz,
        longest_gap_s=guard.feedback_timeout_s,
        devices=[],
        estimator=Estimator(joints, limits, guard),
        controllers=[],
        guard=Guard(joints, limits, guard),
        observers=[],
    )
    loop.restart()
    timing = Timing()
    with closing(Recorder(loop, [timing])), closing(LoopThread(loop, trial.settings)) as thread:
        thread.release()
        for _ in trial.ticks():
            pass
    n_dropped = int(joints.signals.view("records_dropped")[0])
    return Measurement(timing.wake, timing.missed_deadlines, thread.scheduling, timing, None, n_dropped)


def measure_rig(trial: Trial, rig: Rig) -> Measurement:
    """The mock carries out its task. Real hardware is read and written, but its drives stay disabled."""
    if rig.is_mock:

        def watch(_: Robot, summary: Summary) -> None:
            trial.show_progress(summary.error.end_s)

        result = run_task(rig, trial.seconds, watch=watch)
        timing: Timing = result.summary
        scheduling, fault, n_dropped = result.scheduling, result.fault, result.records_dropped
    else:
        timing = Timing()
        with Robot(rig, listeners=[timing], allow_non_realtime=True) as robot:
            robot.interrupts.deferred = True
            for _ in trial.ticks():
                if robot.read("fault"):
                    break
        scheduling, fault, n_dropped = robot.scheduling, robot.fault, int(robot.read("records_dropped"))
    if fault and Fault[fault.name.upper()] in (Fault.INTERRUPTED, Fault.TERMINATED):
        trial.stop.set()
        fault = None
    assert scheduling
    return Measurement(timing.wake, timing.missed_deadlines, scheduling, timing, fault, n_dropped)
