"""Whatever thread, signal or listener asks for it, the robot stops."""

import signal
import subprocess
import sys
import threading
import time

import pytest
from rig_samples import PATIENT, load, path_of

import hil

BOTH_CLOCKS = pytest.mark.parametrize("fast", [True, False])


@BOTH_CLOCKS
@pytest.mark.parametrize("name", ["desk_arm", "bench"])
def test_stop_from_another_thread_ends_the_task_cleanly(name, fast):
    with hil.Robot(load(name, **PATIENT), fast=fast) as robot:
        robot.arm()
        button = threading.Timer(0.1, robot.stop)
        button.start()
        robot.perform(1e6)
        button.join()
        assert robot.fault is None
        assert robot.mode == (hil.Mode.HOLDING if name == "desk_arm" else hil.Mode.IDLE)
        with pytest.raises(RuntimeError, match="call arm"):
            robot.perform(1)
    robot.stop()  # A button may be pressed too late.


def test_a_stop_while_arming_wins():
    with hil.Robot(load("gantry"), fast=True) as robot:
        robot.session.task.arming_problem = lambda now: robot.stop()
        with pytest.raises(RuntimeError, match="while the robot was arming"):
            robot.arm()
        robot.wait(1)
        assert (robot.mode, robot.live_joints) == (hil.Mode.IDLE, [])


@BOTH_CLOCKS
def test_a_listener_may_stop_the_robot(fast):
    def listener(rows):
        if (rows["mode"] == hil.Mode.RUNNING).all():
            robot.stop()

    robot = hil.Robot(load("bench"), fast=fast, listeners=[listener])
    with robot:
        robot.arm()
        robot.perform(1e6)
        robot.stop()
        assert (robot.mode, robot.fault) == (hil.Mode.IDLE, None)


@BOTH_CLOCKS
@pytest.mark.parametrize(("raised", "heard"), [(KeyError, KeyError), (SystemExit, RuntimeError)])
def test_a_listener_that_raises_or_exits_stops_the_robot_and_the_log_goes_on(tmp_path, raised, heard, fast):
    def listener(rows):
        if is_armed.is_set() and (rows["mode"] == hil.Mode.RUNNING).any():  # Or arm() may get the fault.
            raise raised("too close")

    def run():
        with hil.Robot(load("bench"), fast=fast, listeners=[listener], log=tmp_path / "run.mcap") as robot:
            robot.arm()
            is_armed.set()
            with pytest.raises(hil.FaultError, match=r"listener_failed.*too close"):
                robot.perform(60)
            ends_s.append(robot.time_s)

    ends_s, is_armed = [], threading.Event()
    with pytest.raises(heard, match="too close"):
        run()
    log = hil.Log(tmp_path / "run.mcap")
    assert log.condition == "complete"
    assert log["time_s"][-1] > ends_s[0] - 0.1
    assert not log["drive_active"][-1].any()


def test_a_listener_may_read_the_fault():
    names = []

    def listener(rows):
        if rows["fault"][-1]:
            names.append(robot.fault.name)

    robot = hil.Robot("desk_arm", fast=True, listeners=[listener])
    with robot:
        robot.arm()
        robot.inject("emergency", "lift")
        with pytest.raises(hil.FaultError):
            robot.wait(1)
    assert set(names) == {"drive_fault"}


IN_A_THREAD = """
import sys, threading, time
import hil

def work():
    with hil.Robot(sys.argv[1], log=sys.argv[2]) as robot:
        robot.arm()
        robot.perform(0.1)
        print("moving", flush=True)
        if sys.argv[3] == "daemon":  # It never comes back to the robot.
            time.sleep(600)
        try:
            robot.perform(600)
        except hil.FaultError:
            pass

thread = threading.Thread(target=work, daemon=sys.argv[3] == "daemon")
thread.start()
while True:
    time.sleep(600)
"""


@pytest.mark.parametrize("kind", ["worker", "daemon"])
@pytest.mark.parametrize(("number", "fault"), [(signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_a_signal_stops_a_robot_of_any_thread_and_then_ends_the_program(tmp_path, number, fault, kind):
    command = [sys.executable, "-c", IN_A_THREAD, path_of("bench"), tmp_path / "run.mcap", kind]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout.readline() == "moving\n"
        time.sleep(0.05)
        process.send_signal(number)
        try:
            assert process.wait(30) == -number
        finally:
            process.kill()
    log = hil.Log(tmp_path / "run.mcap")
    assert (log.condition, log["fault"][-1]) == ("complete", fault)
    assert not log["drive_active"][-1].any()


def test_one_signal_stops_every_open_robot_and_the_handlers_come_back():
    before = signal.getsignal(signal.SIGINT)
    with hil.Robot("desk_arm", fast=True) as first, hil.Robot("desk_arm", fast=True) as second:
        second.interrupts.deferred = True
        signal.raise_signal(signal.SIGINT)
        for robot in (first, second):
            with pytest.raises(hil.FaultError, match="interrupted"):
                robot.wait(0.1)
        first.reset()
        first.wait(0.1)
    assert signal.getsignal(signal.SIGINT) is before
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
