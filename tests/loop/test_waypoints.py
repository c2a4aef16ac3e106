"""Following waypoints in the loop, on the virtual clock."""

from contextlib import suppress

import numpy as np
import pytest
from rig_samples import load

import hil
from hil.log.tape import Tape


def swing(times_s):
    return np.outer(1 - np.cos(2 * times_s), [0.3, -0.2, 0.1])


@pytest.fixture
def bench():
    tape = Tape()
    with hil.Robot(load("bench"), fast=True, listeners=[tape]) as robot:
        robot.arm()

        def rows():
            robot.session.recorder.catch_up()
            return tape.rows().where(tape.rows()["mode"] == hil.Mode.RUNNING)

        yield robot, rows


@pytest.mark.parametrize("chunk", [1, 7, 150])
def test_the_desired_state_passes_through_the_waypoints_in_any_chunking(bench, chunk):
    robot, rows = bench
    times_s, start = np.arange(1, 151) * 0.02, robot.read("position_desired")
    began_s = robot.time_s
    for first in range(0, 150, chunk):
        part = times_s[first : first + chunk]
        robot.follow(part - first * 0.02, start + swing(part))
    robot.wait(2.9)
    moving = rows().where(rows()["time_s"] > began_s + 0.2)
    np.testing.assert_allclose(
        moving["position_desired"], start + swing(moving["time_s"] - began_s), atol=2e-3
    )
    slopes = np.gradient(moving["position_desired"], 0.01, axis=0)
    np.testing.assert_allclose(moving["velocity_desired"][1:-1], slopes[1:-1], atol=2e-3)


def test_a_stalled_script_leads_to_a_hold_and_resuming_is_gentle(bench):
    robot, rows = bench
    times_s = np.arange(1, 40) * 0.02
    robot.follow(times_s, swing(times_s))  # It ends at full speed.
    robot.wait(3)
    assert (robot.mode, robot.read("holding")) == (hil.Mode.RUNNING, 1)
    assert np.abs(robot.read("velocity")).max() < 0.05
    robot.follow([0.02], swing(np.array([0.8])))
    robot.wait()
    assert np.abs(np.diff(rows()["position_desired"], axis=0)).max() < 0.25 * 20 * 0.01
    assert np.abs(rows()["position_desired"][:, 0]).max() < 0.4


@pytest.mark.parametrize(
    ("times_s", "positions", "message"),
    [
        ([1], [[0, 0]], "1 × 3"),
        ([1], [[0, np.nan, 0]], "finite"),
        ([1, 1], np.zeros((2, 3)), "must rise"),
        ([0, 0], np.zeros((2, 3)), "must rise"),
        ([np.nan], np.zeros((1, 3)), "finite"),
        ([5], [[0, 2.5, 0]], "servo .* position_limits"),
        ([0, 0.01], [[0.5, 0, 0], [0.5, 0, 1]], "motor .* speed_limit"),
    ],
)
def test_a_bad_motion_is_refused_whole(bench, times_s, positions, message):
    robot, _ = bench
    start = robot.read("position_desired")
    with pytest.raises(ValueError, match=message):
        robot.follow(times_s, positions)
    robot.wait()
    robot.wait(0.5)
    assert np.array_equal(robot.read("position_desired"), start)


def test_a_csv_longer_than_the_queue_is_followed_to_its_end(bench, tmp_path):
    robot, _ = bench
    times_s = np.linspace(0, 3 * np.pi, 6000)
    table = np.column_stack([times_s + 100, swing(times_s) + 0.1])
    np.savetxt(tmp_path / "motion.csv", table, delimiter=",", header="time_s,valve,servo,motor", comments="")
    robot.follow_csv(tmp_path / "motion.csv")
    robot.wait()
    np.testing.assert_allclose(robot.read("position_desired"), 0.1, atol=1e-3)


def test_a_slow_move_after_a_motion_that_ends_at_speed_brakes_first(bench):
    robot, rows = bench
    robot.follow([1], [[1, 0, 0]], [[2, 0, 0]], [[0, 0, 0]])
    robot.move_to([0, 0, 0], 10)
    robot.wait()
    assert rows()["position_desired"][:, 0].max() == pytest.approx(1.2, abs=0.01)


@pytest.mark.parametrize("at", [999, 1000, 2400])
def test_one_bad_waypoint_anywhere_in_a_long_plan_refuses_it_whole(bench, at):
    robot, _ = bench
    positions, rest = np.zeros((2500, 3)), np.zeros((2500, 3))
    positions[at:] = 1
    with pytest.raises(ValueError, match=f"at {(at + 1) / 100:g} s, which is beyond its speed_limit"):
        robot.follow(np.arange(1, 2501) / 100, positions, rest, rest)
    assert robot.session.task.trajectory.n_waypoints == 0


PAUSE = "time,valve,servo,motor\n0,0,0,0\n1,0.8,0,0\n6,0.8,0,0\n7,0,0,0\n"


@pytest.mark.parametrize("way", ["follow", "follow_csv", "task"])
def test_a_pause_is_a_standstill(tmp_path, way):
    (tmp_path / "pause.csv").write_text(PAUSE)
    tape, rig = Tape(), load("bench", task={"kind": "csv", "file": str(tmp_path / "pause.csv")})
    with hil.Robot(rig, fast=True, listeners=[tape]) as robot:
        robot.arm()
        if way == "follow":
            robot.follow([0, 1, 6, 7], np.outer([0, 0.8, 0.8, 0], [1, 0, 0]))
        if way == "follow_csv":
            robot.follow_csv(tmp_path / "pause.csv")
        robot.perform(8) if way == "task" else robot.wait(8)
    valve = tape.rows()["position_desired"][:, 0]
    assert -1e-4 < valve.min() < valve.max() < 0.8 + 1e-9
    assert np.sum(np.abs(valve - 0.8) < 1e-9) == pytest.approx(500, abs=2)


def test_a_file_that_is_cut_off_in_motion_ends_at_its_last_row(bench, tmp_path):
    robot, rows = bench
    times_s = np.linspace(0, 0.5, 51)
    table = np.column_stack([times_s, np.outer(times_s, [2, 0, 0])])
    np.savetxt(tmp_path / "ramp.csv", table, delimiter=",", header="t,valve,servo,motor")
    robot.follow_csv(tmp_path / "ramp.csv")
    robot.wait()
    valve = rows()["position_desired"][:, 0]
    assert (valve.min(), valve.max(), valve[-1]) == pytest.approx((0, 1, 1), abs=1e-4)
    assert np.abs(rows()["acceleration_desired"]).max() < 60


def test_the_slow_approach_from_rest_does_not_back_up(bench):
    robot, rows = bench
    robot.follow([0.2, 0.4, 0.6], np.outer([1, 1.9, 1.95], [1, 0, 0]))
    robot.wait()
    assert rows()["position_desired"][:, 0].min() > -0.02


def test_braking_after_a_stall_stays_inside_the_limits(bench):
    robot, rows = bench
    robot.follow([1], [[1.9, 0, 0]], [[4, 0, 0]], [[0, 0, 0]])
    with suppress(hil.FaultError):  # The soft joint itself cannot stop so soon.
        robot.wait(1.3)
    assert 1.9 < rows()["position_desired"][:, 0].max() <= 2


def test_a_stream_that_keeps_running_dry_resumes_gently(bench):
    robot, rows = bench
    start = robot.read("position_desired")
    for step in range(1, 100):
        robot.follow([0.01], start + swing(np.array([step / 100])))
        robot.wait(0.02)
    assert np.abs(rows()["acceleration_desired"]).max() < 30
