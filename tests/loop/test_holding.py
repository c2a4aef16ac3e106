"""Joints without brakes: what can be held is held, and a hold that does not work is given up."""

from contextlib import suppress

import numpy as np
import pytest
from rig_samples import PATIENT, edited, load

import hil
from hil.log.tape import Tape


def after_the_fault(rig, provoke, seed):
    """The fault, the 2 s from it on, and the joints that are live then."""
    tape = Tape()
    with hil.Robot(rig, fast=True, seed=seed, listeners=[tape]) as robot:
        with pytest.raises(hil.FaultError):
            provoke(robot)
        for _ in range(8):
            robot.session.pass_time(0.25)
        fault, live, end_s = robot.fault, robot.live_joints, robot.time_s
    rows = tape.rows()
    return fault, rows.where((rows["fault"] != 0) & (rows["time_s"] <= end_s)), live


def run(robot):
    robot.arm()
    robot.perform(4)


def with_gains(name, kp, kd):
    def edit(data):
        for joint in data["joints"]:
            joint.update(kp=kp * joint["kp"], kd=kd * joint["kd"])

    return edited(name, edit)


@pytest.mark.parametrize("at_s", [0, 1.7])
@pytest.mark.parametrize("joint", ["turn", "lift", "bend"])
def test_a_reversed_joint_is_let_go_at_once_and_the_others_are_held(joint, at_s, seed):
    rig = load("desk_arm", mock={"faults": [{"kind": "reversed_torque", "target": joint, "at_s": at_s}]})
    fault, rows, live = after_the_fault(rig, run, seed)
    assert (fault.name, fault.device) == ("runaway", joint)
    assert "sign" in fault.cure
    assert not rows["drive_enable"][:, rig.joint_names.index(joint)].any()
    assert live == [name for name in rig.joint_names if name != joint]


def test_a_joint_with_a_brake_is_guarded_while_arming_catches_another(seed):
    def edit(data):
        data["joints"][0].update(holds_when_disabled=True, kp=0.5, kd=0.05, speed_limit=1)
        data["joints"][1].update(kp=4, kd=0.3)  # Too soft to stop falling soon.
        data["mock"] = {"rested_s": 0.09}

    with hil.Robot(edited("desk_arm", edit), fast=True, seed=seed, listeners=[tape := Tape()]) as robot:
        robot.inject("push", "turn", at_s=0.08, amount=5)
        with pytest.raises(hil.FaultError):
            run(robot)
    rows = tape.rows()
    speeds = np.abs(rows["velocity"][rows["drive_enable"][:, 0] > 0, 0])
    assert 0.25 < speeds.max() < 1.5


def test_a_joint_that_arming_has_caught_does_not_bounce_back(seed):
    with hil.Robot(load("desk_arm", mock={"rested_s": 0.12}), fast=True, seed=seed) as robot:
        assert robot.read("velocity")[1] < -2
        robot.arm()
        armed_at = robot.read("position_true")
        robot.wait(0.3)
        assert robot.read("position_true") == pytest.approx(armed_at, abs=0.04)


def reverse_while_holding(robot):
    robot.arm()
    robot.perform(1)
    robot.stop()
    robot.inject("reversed_torque", "lift")
    robot.wait(1)


def test_a_drive_that_reverses_while_it_holds_is_let_go(seed):
    fault, rows, live = after_the_fault(load("desk_arm"), reverse_while_holding, seed)
    assert (fault.name, fault.device, live) == ("runaway", "lift", ["turn", "bend"])
    assert not rows["drive_enable"][:, 1].any()


def test_with_gains_too_weak_to_tell_it_by_it_is_let_go_on_its_end_stop(seed):
    rig = edited("desk_arm", lambda data: data["joints"][1].update(kp=6, kd=0.4))
    _, rows, live = after_the_fault(rig, reverse_while_holding, seed)
    assert "lift" not in live
    assert rows["drive_enable"][:, 1].sum() < 0.3 * 480


@pytest.mark.parametrize(("kp", "kd"), [(30, 1), (10, 10), (1, 10)])
def test_a_hold_on_unstable_gains_is_given_up(kp, kd, seed):
    fault, rows, _ = after_the_fault(with_gains("desk_arm", kp, kd), run, seed)
    assert fault.name == "oscillation"
    is_thrashing = rows["drive_enable"] * np.abs(rows["torque_applied"]) > 10
    assert is_thrashing.sum(axis=0).max() < 0.25 * 480
    assert np.abs(rows["velocity"] * rows["drive_enable"])[-240:].max() < 0.4


def test_gains_that_a_script_raised_too_far_do_not_cost_the_hold(seed):
    def provoke(robot):
        robot.arm()
        robot.perform(2)
        robot.set_gains(kp=robot.read("kp") * 30)
        robot.perform(2)

    fault, rows, live = after_the_fault(load("desk_arm"), provoke, seed)
    assert (fault.name, live) == ("oscillation", ["turn", "lift", "bend"])
    assert np.abs(rows["velocity"][-240:]).max() < 0.4


def test_a_load_that_is_too_heavy_is_no_runaway_and_is_not_dropped(seed):
    rig = load("desk_arm", learner={"name": "none"}, mock={"faults": [{"kind": "payload", "amount": 3}]})
    fault, _, live = after_the_fault(rig, run, seed)
    assert (fault.name, fault.device, live) == ("following_error", "lift", ["turn", "lift", "bend"])


def test_the_mode_says_whether_drives_are_live_and_gains_do_not_move_a_held_arm(mock_robot):
    robot = mock_robot("desk_arm")
    assert (robot.mode, robot.live_joints) == (hil.Mode.IDLE, [])
    run(robot)
    robot.stop()
    robot.wait(1)
    assert (robot.mode, robot.live_joints) == (hil.Mode.HOLDING, ["turn", "lift", "bend"])
    held_at = robot.read("position_true")
    robot.set_gains(kp=[900, 1200, 360])
    robot.wait(2)
    np.testing.assert_allclose(robot.read("position_true"), held_at, atol=1e-3)
    robot.inject("emergency", "bend")
    with pytest.raises(hil.FaultError, match=r"Drives still live: turn, lift\."):
        robot.wait(1)


def without_brakes(name):
    def edit(data):
        data["joint_defaults"]["holds_when_disabled"] = False
        data["guard"] = data.get("guard", {}) | PATIENT["guard"]

    return edited(name, edit)


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize(("name", "broken"), [("desk_arm", "turn"), ("bench", "servo"), ("bench", "motor")])
def test_reset_mends_one_drive_while_the_others_on_its_bus_go_on_holding(name, broken, fast):
    rig, tape = without_brakes(name), Tape()
    others = [i for i, joint in enumerate(rig.joint_names) if joint != broken]
    with hil.Robot(rig, fast=fast, listeners=[tape]) as robot:
        robot.arm()
        from_s = robot.time_s
        robot.inject("emergency", broken, at_s=0.1)
        with suppress(hil.FaultError):
            robot.wait(2)
        assert robot.fault.device == broken
        for _ in range(5):
            robot.session.pass_time(0.05)
        robot.reset()
        assert (robot.mode, robot.fault) == (hil.Mode.HOLDING, None)
        assert robot.session.backend.shared.truth()["powered"][others].all()
        robot.arm()
        robot.wait(0.1)
        assert robot.session.backend.shared.truth()["powered"].all()
        until_s = robot.time_s
    rows = tape.rows()
    rows = rows.where((from_s <= rows["time_s"]) & (rows["time_s"] <= until_s))
    assert (rows["drive_enable"] * rows["drive_active"])[:, others].all()
    assert np.ptp(rows["position_true"][:, others], axis=0).max() < 0.1


@pytest.mark.parametrize("fallen_s", [0.1, 0.25, 0.3, 0.35, 0.5])
def test_an_arm_that_is_still_falling_is_armed_once_it_has_come_to_rest(mock_robot, fallen_s):
    robot = mock_robot("desk_arm")
    robot.wait(fallen_s)
    robot.arm()
    robot.perform(0.5)
    assert robot.mode == hil.Mode.RUNNING
