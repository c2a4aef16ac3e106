import itertools
import json
import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import hil
from hil.core.realtime import Scheduling
from hil.log.timing import Timing
from hil.tasks.tracking.task import Tracking
from hil_tools.jitter import own_loop
from hil_tools.jitter.loads import Load, under_load
from hil_tools.jitter.measurement import Measurement, Trial
from hil_tools.jitter.peers import cyclictest_arguments, read_cyclictest
from hil_tools.jitter.verdict import Thresholds

BRIEFLY = ("--seconds", 0.3, "--priority", 0)
REAL_TIME = Scheduling("SCHED_FIFO", 80, (3,), True, True)
ORDINARY = Scheduling("SCHED_OTHER", 0, (0, 1), False, False)
CYCLICTEST = json.dumps({"thread": {"0": {"histogram": {"3": 90, "20": 9}, "cycles": 100, "max": 250_000}}})


@pytest.fixture
def cyclictest(tmp_path, monkeypatch):
    """Puts a script in its place."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(script):
        (tmp_path / "cyclictest").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "cyclictest").chmod(0o755)

    return install


def test_every_contender_accounts_for_every_cycle(command, cyclictest):
    cyclictest(f"for last; do :; done; echo '{CYCLICTEST}' > ${{last#--json=}}")
    code, result = command("jitter", "--rate", 10_000, *BRIEFLY, "--json")
    assert (code, result["scheduling"]["policy"], result["scheduling"]["realtime"]) == (
        0,
        "SCHED_OTHER",
        False,
    )
    for each in (result, result["cyclictest"], result["python"]):
        assert sum(each["histogram"]["counts"]) + each["histogram"]["overflow"] == each["cycles"] > 0
        assert 0 <= each["wake_us"]["p50"] <= each["wake_us"]["p99"] <= each["wake_us"]["max"]
    assert result["cyclictest"]["histogram"]["overflow"] == 1


def test_a_threshold_sets_the_exit_status_and_a_missing_peer_is_explained(command, cyclictest):
    code, printed = command("jitter", *BRIEFLY, "--max-compute-us", 0)
    assert code == 1
    for words in ("FAILED: p99 compute", "not installed", "plain Python", "> 10000", "not real-time"):
        assert words in printed
    cyclictest("echo 'Unable to change scheduling policy!' >&2; exit 1")
    assert "did not run: Unable to change" in command("jitter", *BRIEFLY)[1]


@pytest.fixture
def patient_arm(command):
    command("copy-rig", "arm")
    with Path("arm.toml").open("a") as rig:  # A busy test machine must not fault it.
        rig.write("[guard]\nfeedback_timeout_s = 2\nwatchdog_s = 2\n")
    return "arm.toml"


def test_a_rig_is_measured_by_stage(command, patient_arm):
    _, result = command("jitter", patient_arm, "--rate", 400, *BRIEFLY, "--peer-seconds", 0, "--json")
    assert (result["rig"], result["rate_hz"], result["python"]) == ("arm", 400, None)
    assert result["stage_us"]["learn"]["max"] > 0


def test_the_way_that_hardware_is_measured_enables_no_drive(monkeypatch):
    enabled = []

    class Watching(Timing):
        def __call__(self, rows):
            enabled.extend((rows["drive_enable"] + rows["drive_active"]).any(axis=1))
            super().__call__(rows)

    monkeypatch.setattr(own_loop, "Timing", Watching)
    rig = hil.load_rig("arm", loop={"priority": 0}, guard={"feedback_timeout_s": 2, "watchdog_s": 2})
    assert own_loop.measure_disarmed(Trial(480, 0.2), rig).cycles == len(enabled) > 0
    assert not any(enabled)


def test_a_task_that_gives_up_early_is_not_passed(command, patient_arm, monkeypatch):
    def plan(self, now, ahead_s, original=Tracking.plan):
        if next(n_plans) > 2:
            raise ValueError("the motion is too fast")
        original(self, now, ahead_s)

    n_plans = itertools.count()
    monkeypatch.setattr(Tracking, "plan", plan)
    code, printed = command("jitter", patient_arm, *BRIEFLY, "--peer-seconds", 0)
    assert (code, "too fast" in printed) == (2, True)


def test_ctrl_c_keeps_what_was_measured(command, monkeypatch):
    def ticks(trial, original=Trial.ticks):
        for _ in original(trial):
            signal.raise_signal(signal.SIGINT)
            yield

    monkeypatch.setattr(Trial, "ticks", ticks)
    code, result = command("jitter", "--seconds", 3600, "--priority", 0, "--max-us", 1e9, "--json")
    assert (code, result["interrupted"], result["python"]) == (1, True, None)
    assert any("stopped early" in failure for failure in result["failures"])


@pytest.mark.parametrize(
    "options", [["--rate", 10_001], ["--rate", 0], ["--rate", "nan"], ["--seconds", 0], ["--cpu", 9999]]
)
def test_impossible_requests_are_refused(command, options):
    code, printed = command("jitter", *options)
    assert (code, options[0].strip("-") in printed) == (2, True)


def test_cyclictest_gets_the_scheduling_that_the_loop_had():
    real_time, ordinary = (set(cyclictest_arguments(Trial(480, 10), each)) for each in (REAL_TIME, ORDINARY))
    assert real_time - ordinary == {"--priority=80", "--affinity=3", "--mlockall"}
    assert ordinary - real_time == {"--policy=other", "--default-system"}
    assert {"--interval=2083", "--loops=4800"} <= real_time


def test_cyclictests_overflow_is_not_lost():
    wake = read_cyclictest(CYCLICTEST)
    assert [wake.percentile(percent) for percent in (50, 99, 99.9)] == pytest.approx(
        [3, 20, 250_000], rel=0.01
    )


@pytest.mark.parametrize(
    ("name", "passing", "failing"),
    [
        ("wake_p99_us", 10, 9),
        ("wake_max_us", 900, 899),
        ("compute_p99_us", 50, 49),
        ("missed_deadlines", 1, 0),
        ("realtime", False, True),
    ],
)
def test_each_threshold_holds_up_to_its_value(name, passing, failing):
    timing = Timing()
    timing.wake.add(np.array([10.0] * 199 + [900]))
    timing.compute.add(np.full(200, 50.0))
    timing.missed_deadlines = 1
    loop = Measurement.of(timing, ORDINARY, 0)
    assert [len(Thresholds(**{name: limit}).failures(loop, False)) for limit in (passing, failing)] == [0, 1]


def test_loads_run_and_leave_nothing_behind(monkeypatch):
    def n_running():
        children = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                children.append(f"PPid:\t{os.getpid()}\n" in status.read_text())
        return np.array([sum(children), threading.active_count()])

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    before = n_running()
    with under_load(Load):
        assert (n_running() - before).tolist() == [3, 1]
    assert (n_running() - before).tolist() == [0, 0]
