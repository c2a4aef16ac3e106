"""Each preset on the mock of its maker's firmware: a whole life, the fault table, and the host's death."""

from pathlib import Path

import numpy as np
import pytest
from vendor_drives.arms import PRESETS, WATCHDOG_S, arm_with, preset

import hil
from benchmarks.faults import run_trial, targets_of
from hil.log.tape import Tape

each_preset = pytest.mark.parametrize("name", PRESETS)
# The rows in which the kinds of drive differ most. benchmarks.faults runs them all.
LABELS = ["corrupt frames", "silent node", "quick node reboot", "emergency"]


def truth(robot):
    return robot.session.backend.shared.truth()


@pytest.mark.parametrize(
    "drive",
    [
        *PRESETS,
        pytest.param(preset("odrive", torque_constant=0.05), id="odrive-with-current"),
        pytest.param(preset("mini-cheetah", torque_range=24, position_range=25), id="second-firmware"),
        pytest.param(preset("damiao", gear_ratio=-2, position_offset=0.4, feedback_id=0x11), id="belted"),
    ],
)
def test_it_opens_arms_tracks_stops_disabled_and_arms_again(drive):
    tape = Tape()
    with hil.Robot(arm_with(drive, brakes=True), fast=True, listeners=[tape]) as robot:
        for target in ([0.4, 0.5, -1.0], [-0.2, 0.9, -1.5]):
            robot.wait(0.2)
            assert not truth(robot)["powered"].any()
            robot.arm()
            assert truth(robot)["powered"].all()
            robot.move_to(target, 0.8)
            robot.wait(1.2)
            assert truth(robot)["position"] == pytest.approx(target, abs=0.06)
            robot.stop()
            assert (robot.mode, truth(robot)["powered"].any()) == (hil.Mode.IDLE, False)
    rows = tape.rows()
    moving = rows.where(rows["mode"] == hil.Mode.RUNNING)
    assert moving["suspect"].mean() < 0.02
    if robot.rig.joints[0].drive.measures_torque:
        assert np.median(np.abs(moving["torque_measured"] - moving["torque_applied"])) < 0.2


@each_preset
@pytest.mark.parametrize("label", LABELS)
def test_each_fault_is_ridden_through_or_ends_safely(name, label, seed):
    rig = arm_with(name)
    targets = targets_of(rig, label)
    assert run_trial(rig, label, targets[len(targets) // 2], 1.0, seed=3 + seed).problems == []


@pytest.mark.parametrize(("name", "at_s", "seed_"), [("odrive", 1.906, 109), ("cubemars", 2.221, 587)])
def test_a_stall_of_the_host_is_not_held_against_a_drive(name, at_s, seed_):
    assert run_trial(arm_with(name), "long overrun", "host", at_s, seed_).problems == []


@each_preset
@pytest.mark.parametrize("has_watchdog", [True, False])
def test_when_the_host_dies_the_torque_ends(name, has_watchdog):
    with hil.Robot(arm_with(name), fast=True) as robot:
        robot.arm()
        robot.wait(0.3)
        if not has_watchdog:
            robot.inject("dead_watchdog", "lift")
        before = truth(robot)["position"][1]
        silence(robot, WATCHDOG_S + 0.01)
        # The Mini Cheetah's firmware stays on, with no torque.
        assert truth(robot)["powered"][1] == (not has_watchdog or name in ("mini-cheetah", "cubemars"))
        silence(robot, 0.15)
        assert (abs(truth(robot)["position"][1] - before) > 0.1) == has_watchdog  # It falls.


def silence(robot, seconds):
    """Time passes for the mock, and the loop does not run."""
    robot.session.backend.clock.sleep(seconds)


@each_preset
def test_a_drive_that_rebooted_is_set_up_again_while_the_others_hold(name, mock_robot):
    robot = mock_robot(arm_with(name))
    robot.arm()
    robot.inject("node_reboot", "turn", amount=0.1)
    with pytest.raises(hil.FaultError):
        robot.wait(1)
    robot.session.pass_time(0.25)
    robot.reset()
    assert list(truth(robot)["powered"]) == [False, True, True]
    robot.arm()
    robot.perform(0.5)
    assert truth(robot)["powered"].all()


@pytest.mark.parametrize("name", ["odrive", "moteus", "damiao", "robstride"])
def test_a_drive_that_does_not_switch_on_is_never_run(name, mock_robot):
    robot = mock_robot(arm_with(name, brakes=True))
    robot.session.post(requested_mode=hil.Mode.RUNNING)
    while robot.fault is None and robot.time_s < 3:
        robot.inject("emergency", "lift")  # As soon as it has been cleared.
        robot.session.pass_time(0)
        assert robot.mode != hil.Mode.RUNNING or truth(robot)["powered"].all()
    assert robot.fault.device == "lift"


@pytest.mark.parametrize("name", ["mini-cheetah", "cubemars"])
def test_a_motor_that_reports_no_state_is_found_off_by_its_torque(name, mock_robot):
    robot = mock_robot(arm_with(name))
    robot.arm()
    robot.wait(0.5)
    began_s = robot.time_s
    robot.inject("node_reboot", "lift", amount=0.001)
    with pytest.raises(hil.FaultError, match="drive_fault"):
        robot.wait(1)
    assert robot.fault.time_s - began_s < 0.04


def test_an_odrive_is_enabled_again_though_its_heartbeat_has_not_told_of_the_stop(mock_robot):
    robot = mock_robot(arm_with(preset("odrive", heartbeat_s=0.5), brakes=True))
    robot.arm()
    robot.session.post(requested_mode=hil.Mode.IDLE)
    while robot.read("drive_enable").any():
        robot.session.pass_time(0)
    robot.session.pass_time(0.01)
    assert robot.read("drive_active").all()
    robot.arm()
    assert truth(robot)["powered"].all()


def test_an_odrives_unasked_positions_hide_no_delay(mock_robot):
    robot = mock_robot(arm_with("odrive"))
    robot.arm()
    robot.inject("late_frames", "motors", amount=2 / 480)
    robot.perform(1.5)
    assert list(robot.read("reply_delay_cycles")) == [2, 2, 2]


def test_an_odrive_run_repeats_exactly():
    first, second = (hil.run_task(arm_with("odrive"), 1.5, fast=True) for _ in range(2))
    assert first.model.to_bytes() == second.model.to_bytes()


@pytest.mark.parametrize(
    ("drive", "message"),
    [
        ({"profile": "cubemars", "model": "AK80-9"}, "watchdog_s: missing"),
        ({"profile": "mini-cheetah"}, "watchdog_s: missing"),
        (preset("cubemars", model="AK80-9-V3"), "AK 3.0 have another protocol"),
        (preset("cubemars", model="ak40 10"), "reach only from -5 to 5"),
        ({"profile": "damiao"}, "add model, as one of DM4310"),
        (preset("damiao", feedback_id=2), "both use identifier 0x2"),
        (preset("robstride", model="rs-05"), "reach only from -5.5 to 5.5"),
        (preset("robstride", gear_ratio=9), "position_limits: the drive's frames reach only"),
    ],
)
def test_a_rig_that_cannot_work_is_refused(drive, message):
    with pytest.raises(ValueError, match=message):
        arm_with(drive)


@each_preset
def test_two_drives_cannot_share_a_node(name):
    with pytest.raises(ValueError, match="turn and bend both use identifier"):
        arm_with(name, nodes=(3, 2, 3))


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.toml")), ids=lambda path: path.stem)
def test_makers_can_be_mixed(path):
    assert run_trial(hil.load_rig(path), "lost frames", "motors", 1.0, seed=0).problems == []
