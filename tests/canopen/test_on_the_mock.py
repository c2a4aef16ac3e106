"""CiA 402 drives in the loop, on mocks that are built from vendors' files and from their twins."""

import math

import numpy as np
import pytest
from servo_samples import POSITION, TORQUE, TWINS, VENDORS, eds_with, servo_rig

import hil
from hil.log.tape import Tape
from hil_drivers.cycle import Fault
from hil_drivers.errors import DeviceError

QUICK_STOP_ACTIVE = 0x07


def is_powered(robot):
    return robot.session.backend.shared.truth()["powered"].any()


def be_in_motion(robot):
    robot.arm()
    robot.move_to(robot.read("position") + 0.5, 0.6)
    robot.wait(0.3)
    assert robot.session.backend.shared.truth()["velocity"][0] > 0.5


def go_through_a_day(robot):
    for target in (0.4, -0.3):
        assert not is_powered(robot)
        robot.arm()
        robot.move_to([target], 0.8)
        robot.wait(2)
        assert robot.read("position_true")[0] == pytest.approx(target, abs=0.02)
        robot.stop()
        assert (robot.mode, is_powered(robot)) == (hil.Mode.IDLE, False)
    be_in_motion(robot)
    robot.session.backend.clock.sleep(0.035)  # The host dies, and its last heartbeat is up to 10 ms old.
    assert is_powered(robot)
    robot.session.backend.clock.sleep(0.015 + 0.15)  # Then the drive may brake.
    assert not is_powered(robot)
    with pytest.raises(hil.FaultError):
        robot.wait(0.1)
    robot.session.pass_time(0.1)
    robot.reset()
    robot.arm()
    assert is_powered(robot)


@pytest.mark.parametrize("name", VENDORS)
def test_a_vendors_drive_tracks_stops_outlives_its_host_and_arms_again(mock_robot, shared, name):
    go_through_a_day(mock_robot(servo_rig(shared / "drives" / name, profile=VENDORS[name])))


@pytest.mark.parametrize("name", TWINS)
def test_so_does_each_kind_of_drive(mock_robot, tmp_path, name):
    profile, changes = TWINS[name]
    go_through_a_day(mock_robot(servo_rig(eds_with(tmp_path, changes), profile=profile)))


@pytest.mark.parametrize("option", range(9))
def test_a_stop_in_motion_ends_disabled_under_every_quick_stop_option(mock_robot, tmp_path, option):
    tape = Tape()
    robot = mock_robot(servo_rig(eds_with(tmp_path, {"605A": option})), listeners=[tape])
    be_in_motion(robot)
    robot.session.loop.trip(Fault.INTERRUPTED)
    robot.session.pass_time(0.2)
    assert (is_powered(robot), robot.live_joints) == (False, [])
    robot.reset()
    robot.arm()
    assert is_powered(robot)
    robot.session.recorder.catch_up()
    rows = tape.rows()
    is_braking = rows["status_word"][:, 0].astype(int) & 0x6F == QUICK_STOP_ACTIVE
    assert is_braking.any() == (option > 0)
    assert rows["drive_active"][is_braking].all()  # So that closing waits for it.
    assert np.abs(rows["velocity"][is_braking][-1:]).sum() < 0.2  # It was not cut short.


def test_arming_during_a_quick_stop_waits_for_its_end(mock_robot):
    robot = mock_robot(servo_rig())
    robot.arm()
    robot.session.post(requested_mode=hil.Mode.IDLE)
    while robot.read("drive_enable").any():
        robot.session.pass_time(0)
    robot.session.post(requested_mode=hil.Mode.RUNNING)
    robot.wait(0.2)
    assert (robot.mode, int(robot.read("status_word")[0]) & 0x6F) == (hil.Mode.RUNNING, 0x27)


def test_a_stall_that_the_loop_rides_through_does_not_trip_the_heartbeat(mock_robot):
    robot = mock_robot(servo_rig())
    robot.arm()
    for n_cycles in range(50, 55):  # At each phase of the heartbeat.
        robot.inject("overrun", amount=0.037)
        robot.wait(n_cycles / 500)
    assert robot.read("missed_deadlines") > 5 * 15
    assert is_powered(robot)


def test_the_mocks_watchdog_can_be_without_effect(mock_robot):
    robot = mock_robot(servo_rig())
    robot.inject("dead_watchdog", "servo")
    robot.arm()
    robot.session.backend.clock.sleep(0.5)
    assert is_powered(robot)


def test_a_drive_that_ignores_its_target_is_not_armed(mock_robot, tmp_path):
    """This one takes the mode, but loses it again to a default PDO that cannot be switched off."""
    stubborn = {"1401sub1": {"AccessType": "ro", "DefaultValue": "$NODEID+0x200"}, "1601sub1": 0x60600008}
    eds = eds_with(tmp_path, stubborn | {"1601sub0": {"AccessType": "ro"}})
    with pytest.raises(hil.FaultError, match=r"(?s)arming_failed.*status 0x0237.*reports_following"):
        mock_robot(servo_rig(eds)).arm()
    mock_robot(servo_rig(eds, reports_following=False)).arm()


@pytest.mark.parametrize("profile", [TORQUE, POSITION])
def test_scales_come_from_the_drive(mock_robot, tmp_path, profile):
    eds = eds_with(tmp_path, {"608Fsub1": 4096, "6076": 250})
    tape = Tape()
    keys = {"position_scale": None, "torque_scale": None, "gear_ratio": -50, "reports_torque": True}
    robot = mock_robot(servo_rig(eds, profile=profile, **keys), listeners=[tape])
    go_through_a_day(robot)
    robot.session.recorder.catch_up()
    for name, step in (("position_measured", math.tau / 4096 / 50), ("torque_measured", 0.25 * 50 / 1000)):
        counts = np.unique(tape.rows()[name]) / step
        assert counts == pytest.approx(counts.round(), abs=1e-6)
        assert np.diff(counts).min() == pytest.approx(1)


def test_a_rig_that_leaves_its_scales_to_the_drive_can_be_rehearsed_without_a_file(mock_robot):
    go_through_a_day(mock_robot(servo_rig(position_scale=None, torque_scale=None, gear_ratio=10)))


def test_a_position_drive_pushes_no_harder_than_the_torque_limit(mock_robot):
    robot = mock_robot(servo_rig(profile=POSITION, reports_torque=True, joint={"following_error_limit": 1}))
    robot.arm()
    robot.inject("obstacle", "servo")
    robot.move_to([0.2], 0.2)
    robot.wait(0.22)
    assert robot.read("torque_measured")[0] == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"torque_scale": None}, "torque_scale is missing; give it, or give gear_ratio"),
        ({"torque_scale": None, "gear_ratio": 50}, "needs the sign of the other scale"),
        ({"profile": POSITION, "encoder_period": 6.28}, "could send the joint the long way round"),
    ],
)
def test_keys_that_cannot_be_safe_are_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        servo_rig(**keys)


def test_an_overloaded_canopen_bus_is_not_told_to_use_can_fd():
    with pytest.raises(ValueError, match="move joints to another link, or lower rate_hz"):
        servo_rig(rate_hz=5000)


def test_the_host_takes_a_node_number_that_is_free(mock_robot):
    go_through_a_day(mock_robot(servo_rig(node=126)))
    with pytest.raises(ValueError, match="host_node: choose a number that no node"):
        mock_robot(servo_rig(host_node=2))


def test_an_incremental_encoder_is_refused_until_it_is_homed_and_after_a_loss_of_power(mock_robot):
    with pytest.raises(DeviceError, match=r"servo \(node 2 on bus\) .*0x6041.*hil home RIG servo"):
        mock_robot(servo_rig(encoder="incremental"))
    robot = mock_robot(servo_rig(encoder="incremental", mock={"homed": True}))
    go_through_a_day(robot)
    robot.inject("node_reboot", "servo", amount=0.02)
    with pytest.raises(hil.FaultError):
        robot.wait(0.2)
    robot.session.pass_time(0.1)
    with pytest.raises(DeviceError, match="does not show that it was homed"):
        robot.reset()
    with pytest.raises(hil.FaultError):
        robot.arm()
