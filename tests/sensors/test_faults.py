"""The sensors' rows of the fault table, on the head while it learns."""

import numpy as np
import pytest

import hil
from hil.log.tape import Tape

PERIOD_S = 1 / 480


def strike(robot, kind, target, duration_s=None):
    robot.arm()
    robot.perform(1.5)
    robot.inject(kind, target, duration_s=duration_s)
    return robot.time_s


def assert_within_limits(rig, rows):
    limits = rig.limits()
    assert (np.abs(rows["torque_applied"]) <= limits["torque"]).all()
    assert (np.abs(rows["position_true"]) < limits["position_high"]).all()


@pytest.mark.parametrize(
    ("kind", "target", "fault", "detection_s"),
    [
        ("unplugged_port", "imu", "link_lost", 0),
        ("unplugged_port", "vision", "link_lost", 0),
        ("unplugged_port", "gyro", "link_lost", 0),
        ("babbling_port", "imu", "stale_feedback", 0.1 + 0.0064),  # The packet on the line still arrives.
        ("babbling_port", "vision", "stale_feedback", 0.25 + 0.0391),  # And the image being processed.
    ],
)
def test_a_lost_sensor_ends_in_the_safe_state_until_a_reset(kind, target, fault, detection_s):
    tape = Tape()
    with hil.Robot("gaze", fast=True, listeners=[tape]) as robot:
        struck_at_s = strike(robot, kind, target, duration_s=0.5)
        with pytest.raises(hil.FaultError) as caught:
            robot.perform(1)
        report = caught.value.fault
        assert (report.name, report.device) == (fault, target)
        assert report.time_s - struck_at_s <= detection_s + 3 * PERIOD_S
        assert (report.last_cycles[f"{target}_unusable_bytes"][-1] > 1000) == (kind == "babbling_port")
        for _ in range(4):
            robot.session.pass_time(0.25)
        assert robot.mode == hil.Mode.FAULTED, "the sensor is back, but nothing restarts by itself"
        assert not robot.session.backend.shared.truth()["powered"].any()
        stopped_until_s = robot.time_s
        robot.reset()
        robot.arm()
        robot.perform(1)
        assert robot.read(f"{target}_samples") > 25
    rows = tape.rows()
    assert_within_limits(robot.rig, rows)
    stopped = rows.where((rows["time_s"] >= report.time_s) & (rows["time_s"] <= stopped_until_s))
    assert np.ptp(stopped["position_true"], axis=0).max() < 0.03
    assert np.ptp(stopped["samples_learned"]) == 0


@pytest.mark.parametrize(
    ("kind", "target", "duration_s"),
    [("saturated_gyro", "gyro", 0.5), ("babbling_port", "imu", 0.05), ("babbling_port", "vision", 0.1)],
)
def test_a_passing_fault_is_ridden_through(kind, target, duration_s):
    tape = Tape()
    with hil.Robot("gaze", fast=True, listeners=[tape]) as robot:
        strike(robot, kind, target, duration_s)
        robot.perform(1)
    rows = tape.rows()
    assert_within_limits(robot.rig, rows)
    assert not rows["fault"].any()
    if kind == "saturated_gyro":
        assert rows["gyro_saturated"].sum() == pytest.approx(duration_s / PERIOD_S, abs=1)
        assert rows["suspect"][rows["gyro_saturated"] == 1].all()
    else:
        assert rows[f"{target}_lost"][-1] >= 3
    assert not np.diff(rows["samples_learned"])[rows["suspect"][1:] == 1].any()
