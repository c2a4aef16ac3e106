"""Joints whose drives take positions: the guard's command, the tasks, and what may not be learned."""

import numpy as np
import pytest
from rig_samples import edited

import hil
from benchmarks.faults import run_trial
from hil.calibrate import find_zero
from hil.log.tape import Tape

NECK = ["neck_tilt", "neck_swing", "neck_pan"]
COLUMN, SWING, DIP = 0, 1, 3


def with_servos(name, joints=None, defaults=(), **changes):
    """These joints, or all, take positions and have no gains."""

    def edit(data):
        for joint in data["joints"]:
            if joints is None or joint["name"] in joints:
                joint["drive"] |= {"profile": "cia402-position", "reports_torque": False}
                joint.pop("kp", None), joint.pop("kd", None)
        data["joint_defaults"] |= dict(defaults)
        data |= changes

    return edited(name, edit)


def recorded(robot, tape):
    robot.session.recorder.catch_up()
    return tape.take()


@pytest.mark.parametrize("actuator", ["electric", "geared"])
def test_arming_never_jumps_and_waypoints_are_reached(mock_robot, actuator):
    rig = with_servos("gantry", defaults={"mock": {"actuator": actuator}})
    robot = mock_robot(rig, listeners=[tape := Tape()])
    robot.wait(0.1)
    robot.arm()
    robot.move_to(goal := rig.home + 0.3 * rig.axes.room)
    robot.wait()
    robot.wait(2)
    rows = recorded(robot, tape)
    is_off = (rows["drive_enable"] * rows["drive_active"]) == 0
    assert is_off.any()
    np.testing.assert_array_equal(rows["position_applied"][is_off], rows["position_measured"][is_off])
    assert not rows["torque_applied"].any()
    np.testing.assert_allclose(rows["position_true"][-1], goal, atol=0.003)


def test_whatever_a_controller_asks_the_command_keeps_to_the_limits(mock_robot):
    rig = with_servos("gantry")
    robot = mock_robot(rig, listeners=[tape := Tape()])
    robot.arm()
    # Past the planner, which would refuse it.
    follower = robot.session.task.controllers[0].follower
    follower.waypoints.put([[0.1, *(rig.home + far * np.eye(5)[SWING]), *np.zeros(10)] for far in (0, 100)])
    with pytest.raises(hil.FaultError):
        robot.wait(3)
    rows = recorded(robot, tape)
    sent = rows["position_applied"][rows["mode"] == hil.Mode.RUNNING, SWING]
    assert np.diff(sent).max() == pytest.approx(rig.joints[SWING].speed_limit / rig.rate_hz)
    assert sent.max() <= rig.joints[SWING].position_limits[1]


def test_an_obstacle_is_a_following_error(mock_robot):
    rig = with_servos("gantry")
    robot = mock_robot(rig)
    robot.arm()
    robot.inject("obstacle", "swing")
    robot.move_to(rig.home + np.eye(5)[SWING])
    with pytest.raises(hil.FaultError, match=r"following_error \(swing\)"):
        robot.wait()
    assert robot.fault.last_cycles["position_applied"][-2, SWING] < 0.3


def test_a_joint_without_a_brake_keeps_its_place_after_another_ones_fault(mock_robot):
    rig = with_servos("gantry", ["dip"])
    loose = rig.joints[DIP].model_copy(update={"holds_when_disabled": False})
    rig = rig.model_copy(update={"joints": (*rig.joints[:DIP], loose, *rig.joints[DIP + 1 :])})
    robot = mock_robot(rig)
    robot.arm()
    robot.move_to(rig.home + 0.3 * np.eye(5)[DIP])
    robot.wait()
    robot.inject("emergency", "swing")
    with pytest.raises(hil.FaultError):
        robot.wait(1)
    for _ in range(8):
        robot.session.pass_time(0.25)
    assert robot.live_joints == ["dip"]
    assert robot.read("position_true")[DIP] == pytest.approx(0.3, abs=0.005)


@pytest.mark.parametrize("joint", ["column", "swing", "dip"])
def test_a_joint_without_a_brake_is_let_go_when_its_own_loop_runs_away(joint, seed):
    rig = with_servos("gantry", defaults={"holds_when_disabled": False})
    assert run_trial(rig, "reversed torque", joint, 1.5, seed).problems == []


def test_a_torque_joint_still_needs_its_gains():
    with pytest.raises(ValueError, match=r"joints\.swing\.kp: missing"):
        edited("gantry", lambda data: data["joints"][SWING].pop("kp"))


def test_in_a_mixed_rig_nothing_learns_and_the_model_file_acts_on_torque_joints_alone(mock_robot):
    errors = {}
    for learner in ("auto", "nominal"):
        robot = mock_robot(
            with_servos("gantry", ["column"], learner={"name": learner}), listeners=[tape := Tape()]
        )
        robot.arm()
        robot.perform(4)
        rows = recorded(robot, tape)
        assert robot.session.task.model is None
        assert "sample_valid" not in rows
        assert not rows["torque_learned"][:, COLUMN].any()
        errors[learner] = np.abs(rows["position_desired"] - rows["position_true"])[-500:, DIP].mean()
    assert errors["nominal"] < errors["auto"] / 3


@pytest.mark.parametrize("learner", ["rls", "rigid-body"])
def test_a_learner_of_torques_is_refused(learner):
    with pytest.raises(ValueError, match="the drive of column takes positions; choose none or nominal"):
        hil.run_task(with_servos("gantry", ["column"], learner={"name": learner}), 1, fast=True)


def test_a_log_without_torques_is_not_fitted(command, tmp_path):
    rig = with_servos("gantry", ["column"])
    hil.run_task(rig, 1, fast=True, log=tmp_path / "run.mcap")
    code, text = command("fit", "run.mcap", "--robot", rig.model)
    assert code == 2
    assert "column is always zero" in text


def test_eyes_learn_on_a_neck_that_takes_positions():
    learning, fixed = (
        hil.run_task(with_servos("gaze", NECK, learner={"name": name}), 15, fast=True)
        for name in ("auto", "none")
    )
    assert learning.is_clean
    assert learning.error_rms < fixed.error_rms / 2


def test_eyes_that_take_positions_learn_angles_and_refuse_a_model_of_torques():
    learning, fixed = (
        hil.run_task(with_servos("gaze", learner={"name": name}), 8, fast=True) for name in ("auto", "none")
    )
    assert learning.is_clean
    assert learning.error_rms < fixed.error_rms / 5
    with pytest.raises(ValueError, match="other outputs"):
        hil.run_task(hil.load_rig("gaze"), 1, fast=True, model=learning.model)


def test_a_neck_that_takes_positions_is_calibrated():
    found = find_zero(with_servos("gaze", NECK), fast=True)
    np.testing.assert_allclose(found.offsets_rad, [0.3, -0.2, 0.4], atol=0.02)


@pytest.mark.parametrize("joints", [None, ["swing", "dip"]])
def test_reaching_learns_on_them(joints):
    task = {"kind": "reach", "babble_s": 8, "width": 0.1}
    result = hil.run_task(with_servos("gantry", joints, task=task), 14, fast=True)
    assert result.is_clean
    assert result.model.n_samples > 1000
    assert result.error_rms < 0.02
