"""Runs the real loop for a trial, empty or with a rig."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from hil.core.clock import Clock
from hil.core.estimator import Estimator
from hil.core.guard import Guard
from hil.core.limits import LIMITS_DTYPE
from hil.core.loop import Loop
from hil.core.realtime import LoopThread
from hil.core.settings import GuardSettings
from hil.log.recorder import Recorder
from hil.log.timing import Timing
from hil.rig.schema import Rig
from hil.robot import Robot
from hil.runs import STOPS_ON_REQUEST, run_task
from hil_drivers.joints import Joints
from hil_drivers.signals import Signals
from hil_tools.jitter.measurement import Measurement, Trial


def measure_empty(trial: Trial) -> Measurement:
    joints, limits, guard = Joints(Signals(), [], []), np.zeros(0, LIMITS_DTYPE), GuardSettings()
    estimator = Estimator(joints, limits, guard)
    loop = Loop(
        joints.signals,
        Clock(trial.settings.spin_at(trial.rate_hz)),
        rate_hz=trial.rate_hz,
        longest_gap_s=guard.feedback_timeout_s,
        devices=[],
        estimator=estimator,
        controllers=[],
        guard=Guard(estimator, guard),
        observers=[],
    )
    timing = Timing()
    with closing(Recorder(loop, [timing])), closing(LoopThread(loop, trial.settings)) as thread:
        thread.release()
        for _ in trial.ticks():
            pass
    return Measurement.of(timing, thread.scheduling, int(joints.signals.view("records_dropped")[0]))


def measure_rig(trial: Trial, rig: Rig) -> Measurement:
    found = (measure_task if rig.is_mock else measure_disarmed)(trial, rig)
    if found.fault and found.fault.name in STOPS_ON_REQUEST:
        trial.stop.set()  # The robot had the signal handlers meanwhile.
        return replace(found, fault=None)
    return found


def measure_task(trial: Trial, rig: Rig) -> Measurement:
    result = run_task(rig, trial.seconds, watch=lambda _, summary: trial.show_progress(summary.error.end_s))
    if result.refusal:
        raise result.refusal
    assert result.scheduling
    return Measurement.of(result.summary, result.scheduling, result.records_dropped, result.fault)


def measure_disarmed(trial: Trial, rig: Rig) -> Measurement:
    """Every link is read and written, but the drives stay disabled."""
    timing = Timing()
    with Robot(rig, listeners=[timing], allow_non_realtime=True) as robot:
        robot.interrupts.deferred = True
        for _ in trial.ticks():
            if robot.read("fault"):
                break
    assert robot.scheduling
    return Measurement.of(timing, robot.scheduling, int(robot.read("records_dropped")), robot.fault)
