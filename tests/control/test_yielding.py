"""Impedance and hand-guiding, and how they meet learning, the guard and a stop."""

from contextlib import suppress

import numpy as np
import pytest
from rig_samples import edited
from scipy.spatial.transform import Rotation

import hil
from benchmarks.control.guiding import drift_rad, lead
from hil.recordings import read_joint_recording

ELBOW = 3
LED_BY = np.array([0.5, -0.4, 0.4, -0.6, 0.6, -0.5, 0.4])


def push_elbow(robot, torque, seconds):
    robot.inject("push", "elbow", amount=torque, duration_s=seconds)
    robot.wait(seconds)


def predictions(model, rig):
    return model.predict(np.arange(20) / 100, np.linspace(rig.home, rig.home + 0.1, 20))


@pytest.mark.parametrize("load_kg", [0, 2])
def test_a_guided_arm_is_light_and_stays_where_it_is_left(practised, load_kg):
    robot, _ = practised
    robot.inject("payload", amount=load_kg)
    robot.announce_payload(load_kg, [0, 0, 0])
    robot.wait(2)
    with robot.guided():
        assert lead(robot, robot.rig.home + LED_BY) < 0.05
        np.testing.assert_allclose(robot.read("position_true"), robot.rig.home + LED_BY, atol=0.2)
        assert drift_rad(robot) < 0.02
    assert drift_rad(robot, 1) < 0.01


def test_taking_up_an_announced_load_does_not_move_its_centre(practised):
    robot, _ = practised
    robot.inject("payload", amount=2.4)
    robot.announce_payload(2.4)
    robot.wait(2)
    assert np.abs(robot.read("payload_centre")).max() < 0.025
    with robot.guided():
        lead(robot, robot.rig.home + LED_BY)
        assert drift_rad(robot, 3) < 0.02


def test_it_holds_a_load_that_is_within_what_a_new_model_may_be_wrong_by(armed):
    """With gravity compensation alone the joint sinks, since the load is more than its friction."""
    drifts = []
    for yielding in (lambda robot: robot.guided(), lambda robot: robot.impedance(0)):
        robot, _ = armed()
        with yielding(robot):
            start = robot.read("position_true")
            robot.inject("push", "lift", amount=-0.7)
            robot.wait(0.5)
            drifts.append(np.abs(robot.read("position_true") - start).max())
    assert drifts[0] < 0.02 < drifts[1] / 5


def test_a_guided_joint_does_not_walk_down_under_a_load(armed):
    """The gear has hardly any friction, so the joint rings as it takes the load."""
    slippery = {
        "actuator": "geared",
        "gear": {"dry_share": 0.002, "load_share": 0.002, "viscous_share": 0.01},
    }
    robot, _ = armed(edited("desk_arm", lambda data: data["joint_defaults"].update(mock=slippery)))
    with robot.guided():
        robot.inject("push", "lift", amount=-1.2)
        assert drift_rad(robot, 2) < 0.15
        assert drift_rad(robot, 1) < 0.003


def test_an_arm_that_a_new_model_holds_firmly_does_not_spring_back(armed):
    robot, _ = armed("arm")
    with robot.guided():
        lead(robot, robot.rig.home + LED_BY)
        assert np.abs(robot.read("position") - robot.read("position_desired")).max() > 0.04
        assert drift_rad(robot, 1) < 0.02


def test_a_guided_motion_is_replayed_and_saved(practised, tmp_path):
    robot, cycles = practised
    with robot.guided() as motion:
        with pytest.raises(RuntimeError, match="being guided"):
            robot.move_to(robot.rig.home)
        with pytest.raises(RuntimeError, match="being guided"):
            robot.set_target(robot.rig.home)
        lead(robot, robot.rig.home + LED_BY / 2)
    led = cycles()
    led = led["position_true"][led["compliance"] != 0]
    motion.save(tmp_path / "led.csv")
    for play, speed in (
        (lambda: robot.replay(motion, 2), 2),
        (lambda: robot.follow_csv(tmp_path / "led.csv"), 1),
    ):
        play()
        robot.wait()
        played = cycles()["position_true"]
        shown = led[::speed]
        lags = [np.abs(played[-len(shown) - lag : -lag] - shown).max() for lag in range(1, 250)]
        assert min(lags) < 0.05


@pytest.mark.parametrize("mode", ["guided", "impedance", "hand_impedance"])
def test_a_push_is_no_fault_and_nothing_is_learned_from_it(practised, mode):
    robot, cycles = practised
    arguments = {"guided": (), "impedance": (robot.read("kp") / 2,), "hand_impedance": (400, 15)}[mode]
    with getattr(robot, mode)(*arguments):
        before, load_kg = predictions(robot.snapshot(), robot.rig), robot.read("payload_mass")
        cycles()
        push_elbow(robot, *{"guided": (-14, 0.2), "impedance": (-14, 1.5), "hand_impedance": (-7, 1.5)}[mode])
        robot.wait(0.1)
    push_elbow(robot, -8, 2)  # The person has not let go yet.
    robot.wait(0.5)
    rows = cycles()
    assert rows["contact"].any()
    assert (rows["payload_mass"] == load_kg).all()
    assert (np.diff(rows["learned_gain"], axis=0) >= 0).all()
    np.testing.assert_array_equal(predictions(robot.snapshot(), robot.rig), before)
    robot.move_to(robot.rig.home + 0.1)
    robot.wait()
    assert robot.read("samples_learned") > rows["samples_learned"][-1]
    robot.inject("push", "humeral_rotation", amount=20)
    with pytest.raises(hil.FaultError, match="contact"):
        robot.wait(1)


def test_a_fit_to_the_log_leaves_the_pushes_out(tmp_path):
    with hil.Robot("desk_arm", fast=True, log=tmp_path / "run.mcap") as robot:
        robot.arm()
        robot.wait(1)
        with robot.guided():
            robot.wait(1)
        robot.move_to(robot.rig.home)
        robot.wait()
    times_s = read_joint_recording(tmp_path / "run.mcap", robot.rig.units).times_s
    assert np.diff(times_s).max() == pytest.approx(1.15, abs=0.15)


def test_a_guided_joint_is_braked_before_its_speed_and_position_limits(practised):
    robot, cycles = practised
    with robot.guided():
        push_elbow(robot, 12, 2)
    rows = cycles()
    assert rows["position"][:, ELBOW].max() > 2.5
    assert rows["velocity"][:, ELBOW].max() < 4


def test_a_joint_that_is_pushed_too_far_is_not_blamed_on_the_model(practised):
    robot, _ = practised
    with (
        pytest.raises(hil.FaultError, match=r"following_error \(elbow\)"),
        robot.impedance(robot.read("kp") / 50),
    ):
        push_elbow(robot, 7, 3)


def test_a_load_that_the_model_does_not_know_is_not_dropped(practised):
    robot, _ = practised
    robot.set_learning(False)
    robot.inject("payload", amount=2.5)
    robot.wait(1)
    with pytest.raises(RuntimeError, match="does not know of, and would sink"), robot.guided():
        pass
    assert (robot.mode, robot.read("compliance")) == (hil.Mode.RUNNING, 0)


def test_a_joint_gives_way_by_its_stiffness(practised):
    robot, _ = practised
    stiffness = robot.read("kp") * np.where(np.arange(7) == ELBOW, 0.5, 1)
    with robot.impedance(stiffness):
        for torque in np.linspace(2, 20, 10):
            push_elbow(robot, torque, 0.2)
        push_elbow(robot, 20, 0.5)
        error = (robot.read("position_true") - robot.read("position_desired"))[ELBOW]
    assert error == pytest.approx((20 - 0.02 * 80) / 55, rel=0.1)  # Less the mock's friction.


@pytest.mark.parametrize("rotational", [None, [12, 6, 9]])
def test_the_hand_gets_the_force_of_its_spring_in_any_direction(practised, seed, rotational):
    """Feedback is split into a force at the hand and a rest that does not move the hand, by NumPy."""
    robot, cycles = practised
    rng, stiffness, kp = np.random.default_rng(seed), np.array([400, 50, 150]), robot.read("kp")
    with robot.hand_impedance(stiffness, rotational):
        for joint in robot.rig.joints:
            robot.inject("push", joint.name, amount=rng.choice([-0.05, 0.05]) * joint.torque_limit)
        robot.wait(1.5)
        rows = cycles().where(slice(-50, None))
    joints, desired, torque = (
        rows[name].mean(axis=0) for name in ("position", "position_desired", "torque_feedback")
    )
    pose, goal = robot.hand_pose(joints), robot.hand_pose(desired)
    turn = Rotation.from_matrix(goal.orientation @ pose.orientation.T).as_rotvec()
    wanted = np.append(stiffness * (goal.position - pose.position), rotational * turn if rotational else [])
    jacobian = robot.hand_jacobian(joints)[: len(wanted)]
    wrench = np.linalg.solve(jacobian / kp @ jacobian.T, jacobian / kp @ torque)
    assert np.linalg.norm(wanted) > 1
    np.testing.assert_allclose(wrench, wanted, atol=0.03 * np.linalg.norm(wanted))


@pytest.mark.parametrize("ending", ["block", "error", "stop"])
def test_a_deflected_arm_does_not_snap_back_when_it_ends(practised, ending):
    robot, cycles = practised
    with suppress(KeyError), robot.impedance(robot.read("kp") / 10):
        robot.inject("push", "elbow", amount=6)
        robot.wait(2)
        assert robot.read("position")[ELBOW] > robot.rig.home[ELBOW] + 0.25
        cycles()
        if ending == "stop":
            robot.stop()
        elif ending == "error":
            raise KeyError
    robot.wait(0.3)
    assert np.ptp(cycles()["position_true"][:, ELBOW]) < 0.02


def test_after_a_fault_the_robot_is_armed_stiff(practised):
    robot, _ = practised
    with robot.guided():
        robot.inject("emergency", "elbow", duration_s=0.05)
        with pytest.raises(hil.FaultError):
            robot.wait(0.5)
        robot.session.pass_time(0.2)
        robot.reset()
        robot.arm()
        assert robot.read("compliance") == 0
        robot.move_to(robot.rig.home + 0.1)
        robot.wait()


def test_what_cannot_be_done_safely_is_refused(armed, practised):
    robot, _ = practised
    for yielding, error, problem in [
        (robot.hand_impedance(20_000), ValueError, "may be unstable"),
        (robot.hand_impedance([100, np.nan, 100]), ValueError, "stiffness"),
        (robot.impedance(-1), ValueError, "negative"),
        (armed(hil.load_rig("desk_arm", learner={"name": "rls"}))[0].guided(), ValueError, "default learner"),
    ]:
        with pytest.raises(error, match=problem), yielding:
            pass
    with robot.impedance(10), pytest.raises(RuntimeError, match="yields already"), robot.guided():
        pass
