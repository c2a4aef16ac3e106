"""Controlling a rig from Python, on the virtual clock."""

import numpy as np
import pytest
from rig_samples import Tape, load

import hil
import lwpr_c
from hil.tasks.waypoint_file import read_waypoints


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


def test_stop_brakes_before_it_disables(mock_robot):
    robot = mock_robot("arm")
    robot.arm()
    robot.perform(3)
    robot.stop()
    assert (robot.mode, robot.fault) == (hil.Mode.IDLE, None)
    assert np.abs(robot.read("velocity")).max() < 0.3
    assert not robot.read("drive_enable").any()


@pytest.mark.parametrize(
    ("times_s", "positions", "complaint"),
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
def test_a_bad_motion_is_refused_whole(bench, times_s, positions, complaint):
    robot, _ = bench
    start = robot.read("position_desired")
    with pytest.raises(ValueError, match=complaint):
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


@pytest.mark.parametrize(
    "text",
    [
        "time,a,left_b\n0,0.5,-1\n0.25,0.5,2\n",
        "\ufeffMy motion\r\n\r\nLeft B;Time (ms);A\r\n-1;0;0,5\r\n\r\n2;250;0,5\r\n",
        "t\tnote\ta [deg]\tleft_b_rad\n3\tx\t28.64788976\t-1\n3.25\ty\t28.64788976\t2\n",
    ],
)
def test_waypoint_files_as_people_save_them(tmp_path, text):
    (tmp_path / "motion.csv").write_text(text, encoding="utf-8")
    times_s, positions = read_waypoints(tmp_path / "motion.csv", {"a": "rad", "left_b": "rad"})
    np.testing.assert_allclose(np.column_stack([times_s, positions]), [[0, 0.5, -1], [0.25, 0.5, 2]])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("time,a,c\n0,1,2\n", "one column named b"),
        ("time,a (deg),b\n0,1,2\n", "the unit must be one of m, mm"),
        ("time,a,b_mm\n0,1,2\n", "the unit must be one of rad, deg"),
        ("time,a,b (turns)\n0,1,2\n", "the unit must be"),
        ("time,a,b\n0,1,2\n1,,2\n", "line 3 has an empty cell"),
    ],
)
def test_a_bad_waypoint_file_names_the_cause(tmp_path, text, complaint):
    (tmp_path / "motion.csv").write_text(text)
    with pytest.raises(ValueError, match=complaint):
        read_waypoints(tmp_path / "motion.csv", {"a": "m", "b": "rad"})


def test_gains_learning_and_snapshots_change_while_it_runs(mock_robot):
    robot = mock_robot("arm")
    robot.arm()
    robot.perform(1)
    robot.set_learning(False)
    robot.set_gains(kp=robot.read("kp") * 1.25)
    robot.perform(0.1)
    frozen = robot.snapshot()
    robot.perform(1)
    assert robot.read("kp")[0] == 375
    assert robot.snapshot().to_bytes() == frozen.to_bytes()
    assert robot.read("torque_learned").any()
    n_skipped = robot.read("samples_skipped")
    robot.set_learning(True)
    robot.perform(0.5)
    n_skipped = robot.read("samples_skipped") - n_skipped
    assert n_skipped < 40
    assert robot.snapshot().n_samples == frozen.n_samples + 240 - n_skipped
    with pytest.raises(ValueError, match="none negative"):
        robot.set_gains(kd=-robot.read("kd"))


def test_training_samples_match_the_true_motion():
    tape = Tape()
    hil.run_task(load("arm"), 4, fast=True, listeners=[tape])
    rows = tape.rows()
    valid = (rows["sample_valid"] == 1) & (rows["mode"] == hil.Mode.RUNNING)
    truth = np.roll(rows["position_true"], 10, axis=0)  # Half the window, and two cycles.
    for name, tolerance in (("position", 0.01), ("velocity", 0.04), ("acceleration", 0.2)):
        error = (rows[f"sample_{name}"] - truth)[valid]
        assert error[:, :4].std() < tolerance * truth[valid][:, :4].std(axis=0).mean()
        truth = np.gradient(truth, 1 / 480, axis=0)


def test_a_late_cycle_skips_deadlines_and_stays_on_the_grid():
    tape = Tape()
    rig = load("arm", mock={"faults": [{"kind": "overrun", "at_s": 0.5, "amount": 0.007}]})
    result = hil.run_task(rig, 1, fast=True, listeners=[tape])
    ticks = tape.rows()["time_s"] * 480
    np.testing.assert_allclose(ticks, np.rint(ticks), atol=1e-5)
    assert sorted(set(np.diff(np.rint(ticks)))) == [1, 4]
    assert (result.summary.missed_deadlines, result.summary.cycles, result.fault) == (3, 477, None)


def test_misuse_is_explained(mock_robot):
    with pytest.raises(RuntimeError, match="call arm"):
        mock_robot("arm").move_to(np.zeros(7))
    with pytest.raises(RuntimeError, match="with Robot"):
        hil.Robot("arm").arm()
    with pytest.raises(ValueError, match="28 inputs and 7 outputs"):
        mock_robot("arm", model=lwpr_c.LWPR(3, 1))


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
