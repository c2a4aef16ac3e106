"""A controller that is a plain Python function."""

import time

import numpy as np
import pytest
from rig_samples import PATIENT, edited, load

import hil
from hil import Command


@pytest.mark.parametrize(("rate_hz", "n_calls"), [(None, 240), (50, 25)])
def test_it_is_called_for_every_cycle_or_at_its_rate(armed, rate_hz, n_calls):
    robot, _ = armed()
    times_s = []
    robot.control(lambda now: times_s.append(now["time_s"]) or Command(), 0.5, rate_hz=rate_hz)
    np.testing.assert_allclose(times_s - times_s[0], np.arange(n_calls) * 0.5 / n_calls, atol=0.51 / 480)


def test_its_gains_and_torque_act_in_the_next_cycle_and_end_with_it(armed):
    robot, cycles = armed()
    goal, torques = robot.read("position") + 0.2, []

    def spring(now):
        torques.append([20, 25, 8] * (goal - now["position"]) - [1.5, 2, 0.5] * now["velocity"])
        return Command(kp=0, kd=0, torque=torques[-1])

    robot.control(spring, 1.5)
    robot.wait(0.5)
    rows = cycles()
    np.testing.assert_array_equal(rows["torque_feedback"][rows["overriding_feedback"] == 1], torques)
    assert np.abs(rows["position_true"][-1] - goal).max() < 0.12  # The former goal does not pull it back.
    assert np.abs(rows["velocity"][-240:]).max() < 0.3
    assert list(robot.read("kp")) == [30, 40, 12]


def test_its_torque_passes_through_the_guard(armed):
    robot, cycles = armed()
    with pytest.raises(hil.FaultError):
        robot.control(lambda now: Command(torque=[1e6, 0, 0]), 2)
    applied = cycles()["torque_applied"][:, 0]
    assert np.abs(applied).max() == 15
    assert np.abs(np.diff(applied)).max() <= 15 / 0.02 / 480 + 1e-9
    robot.session.pass_time(0.25)
    robot.reset()
    robot.arm()
    robot.wait(0.2)
    assert (robot.mode, robot.read("overriding_feedback")) == (hil.Mode.RUNNING, 0)


@pytest.mark.parametrize(
    ("answer", "error", "problem"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "division"),
        (lambda: Command(torque=[0, np.nan, 0]), ValueError, "torque must be finite"),
        (lambda: Command(kp=-1), ValueError, "kp must not be negative"),
        (lambda: Command(position=[0, 1, -1], hand_position=[0.3, 0, 0.3]), ValueError, "not both"),
        (lambda: np.zeros(3), TypeError, "hil.Command"),
    ],
)
def test_when_it_fails_the_robot_brakes_and_holds(armed, answer, error, problem):
    robot, _ = armed()
    far, end_s = robot.rig.home + np.array([1.8, 0, 0]), robot.time_s + 0.25
    with pytest.raises(error, match=problem):
        robot.control(
            lambda now: Command(position=far, kp=[20, 30, 9]) if now["time_s"] < end_s else answer()
        )
    robot.wait(0.7)
    assert (robot.mode, robot.read("holding"), robot.read("overriding_feedback")) == (hil.Mode.RUNNING, 1, 0)
    assert robot.read("position")[0] < 1


def test_it_ends_by_returning_none_or_by_a_stop(armed):
    robot, _ = armed()
    robot.control(lambda now: None)
    robot.control(lambda now: robot.stop() or Command(position=robot.rig.home))
    assert (robot.mode, robot.fault) == (hil.Mode.HOLDING, None)


def test_against_the_real_clock_it_has_its_own_pace_until_it_hangs():
    times_s = []

    def slow(now):
        times_s.append(now["time_s"])
        time.sleep(0.02 if len(times_s) < 6 else 1.2)
        return Command(torque=[0.1, 0, 0])

    with hil.Robot(load("bench", **PATIENT)) as robot:
        robot.arm()
        with pytest.raises(hil.FaultError, match="controller_timeout"):
            robot.control(slow, timeout_s=0.6)
        assert len(times_s) == 6
        assert robot.fault.time_s - times_s[4] > 0.6


def test_a_drive_that_takes_positions_gets_targets_but_no_torque(armed):
    def edit(data):
        data["joints"][1]["drive"] |= {"profile": "cia402-position", "reports_torque": False}

    robot, _ = armed(edited("gantry", edit))
    goal = robot.rig.home + np.array([0, 0.2, 0, 0, 0])
    robot.control(lambda now: Command(position=goal, torque=[1, 0, 0, 0, 0]), 1.5)
    assert robot.read("position_true")[1] == pytest.approx(goal[1], abs=0.005)
    with pytest.raises(ValueError, match="swing takes positions"):
        robot.control(lambda now: Command(torque=np.ones(5)), 1)
    with pytest.raises(ValueError, match="drives that all take torques"), robot.guided():
        pass
