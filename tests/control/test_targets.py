"""Live targets: their limits, their noise, and their end."""

import numpy as np
import pytest
from rig_samples import edited, load

import hil


def stream(robot, arrivals_s, targets):
    start_s = robot.time_s
    for arrival_s, target in zip(arrivals_s, targets, strict=True):
        robot.wait(max(start_s + arrival_s - robot.time_s, 0))
        robot.set_target(target)


def derivative(rows, order):
    """By differences of the desired positions, and not by the loop's own account."""
    return np.diff(rows["position_desired"], order, axis=0) / np.diff(rows["time_s"]).mean() ** order


def servo_gantry():
    def edit(data):
        for joint in data["joints"]:
            joint["drive"] |= {"profile": "cia402-position", "reports_torque": False}

    return edited("gantry", edit)


@pytest.mark.parametrize(
    ("rate_hz", "noise_rad", "late_s", "lost", "repeats", "longest_delay_s"),
    [
        (100, 0, 0, 0, 1, 0.06),
        (100, 1.5e-3, 0, 0, 1, 0.18),
        (10, 0, 0.06, 0.1, 1, 0.4),
        (10, 0, 0, 0, 10, 0.35),
    ],
    ids=["clean", "noisy", "late and lost", "slow source through a quick sender"],
)
def test_a_stream_is_followed_with_little_more_than_its_own_acceleration(
    armed, seed, rate_hz, noise_rad, late_s, lost, repeats, longest_delay_s
):
    robot, cycles = armed(seed=seed)
    rng, sent_s, home = (
        np.random.default_rng(seed),
        np.arange(0, 6, 1 / rate_hz),
        robot.read("position_desired"),
    )
    sent_s = sent_s[rng.random(len(sent_s)) >= lost]
    targets = home + 0.15 * (1 - np.cos(2 * sent_s))[:, None] + rng.normal(0, noise_rad, (len(sent_s), 3))
    arrivals_s = np.add.outer(sent_s + rng.uniform(0, late_s, len(sent_s)), np.arange(repeats) / 100)
    stream(robot, arrivals_s.ravel(), np.repeat(targets, repeats, axis=0))
    rows = cycles()
    assert np.abs(derivative(rows, 2)).max() < 3 * 0.6
    times_s, delays_s = rows["time_s"][-1500:] - rows["time_s"][0], np.arange(0, 0.6, 0.01)
    true = 0.15 * (1 - np.cos(2 * np.subtract.outer(times_s, delays_s)))
    errors = np.abs(true - (rows["position_desired"] - home)[-1500:, :1]).mean(axis=0)
    assert errors.min() < 0.01
    assert delays_s[errors.argmin()] <= longest_delay_s


@pytest.mark.parametrize("rig", ["arm", "servo gantry"])
def test_wild_targets_are_followed_within_every_limit(armed, seed, rig):
    robot, cycles = armed(servo_gantry() if rig == "servo gantry" else rig, seed=seed)
    rng, limits = np.random.default_rng(seed), robot.rig.limits()
    low, high = limits["position_low"], limits["position_high"]
    arrivals_s = np.cumsum(rng.choice([0.003, 0.05, 0.4], 40))
    stream(robot, arrivals_s, np.clip(rng.uniform(low - 0.2, high + 0.2, (40, len(low))), low, high))
    robot.wait()
    rows = cycles()
    for order, kind in enumerate(("speed", "acceleration", "jerk"), 1):
        shares = np.abs(derivative(rows, order)) / robot.read(f"target_{kind}_limit")
        assert 0.6 < shares.max() < 1.001, kind
    assert np.all((low < rows["position_desired"]) & (rows["position_desired"] < high))
    assert np.abs(derivative(rows, 1) - rows["velocity_desired"][1:]).max() < 0.01 * limits["speed"].max()


@pytest.mark.parametrize("rate_hz", [10, 200])
def test_a_jump_of_the_target_is_not_overshot(armed, rate_hz):
    robot, cycles = armed()
    robot.set_target_limits(speed=1, acceleration=[2, 4, 8], jerk=50)
    start, jump = robot.read("position_desired"), np.array([1, 0.5, 0.01])
    times_s = np.arange(0, 5, 1 / rate_hz)
    stream(robot, times_s, start + jump * (times_s[:, None] > 0.25))
    rows = cycles()
    assert np.all(rows["position_desired"] <= start + jump + 1e-9)
    np.testing.assert_allclose(rows["position_desired"][-1], start + jump, atol=1e-4)
    assert np.all(np.abs(derivative(rows, 2)) <= np.array([2, 4, 8]) + 1e-3)
    assert np.abs(derivative(rows, 3)).max() <= 50.1


def test_a_stale_target_is_given_up_and_the_plan_goes_on_from_there(armed):
    robot, cycles = armed()
    start = robot.read("position_desired")
    robot.set_target_limits(speed=0.5, timeout_s=0.3)
    robot.set_target(start + np.array([1.5, 0, 0]))
    robot.wait()
    assert 0.02 < robot.read("position_desired")[0] - start[0] < 0.5 * 0.3
    assert (robot.mode, robot.read("following_target"), robot.read("holding")) == (hil.Mode.RUNNING, 0, 1)
    robot.move_to(start)
    robot.wait()
    np.testing.assert_allclose(robot.read("position_desired"), start, atol=1e-9)
    assert np.abs(derivative(cycles(), 2)).max() <= 20


def test_targets_and_plans_take_over_from_each_other_in_motion_without_a_jump(armed):
    robot, cycles = armed()
    home = robot.rig.home
    for _ in range(2):
        robot.perform(1.7)
        stream(robot, np.arange(0, 0.4, 0.02), np.tile(home + 0.5, (20, 1)))
    robot.move_to(home)
    robot.wait()
    assert np.abs(derivative(cycles(), 2)).max() < 25
    np.testing.assert_allclose(robot.read("position_desired"), home, atol=1e-9)


def test_a_stop_overrules_gentle_limits_and_the_target_does_not_outlive_it(armed):
    robot, _ = armed()
    robot.set_target_limits(acceleration=0.5, timeout_s=60)
    robot.set_target(robot.rig.home + np.array([1.8, 0, 0]))
    robot.wait(1.5)
    assert robot.read("velocity")[0] > 0.5
    robot.stop()
    assert abs(robot.read("velocity")[0]) < 0.1
    with pytest.raises(RuntimeError, match="not armed"):
        robot.set_target(robot.rig.home)
    robot.arm()
    start = robot.read("position_desired")
    robot.wait(0.5)
    np.testing.assert_array_equal(robot.read("position_desired"), start)


def test_bad_targets_and_limits_are_refused_and_move_nothing(armed):
    robot, cycles = armed()
    for target, problem in [
        ([0, np.nan, -1], "not for lift"),
        ([0, 0.5], "3 numbers"),
        (0.1, "3 numbers"),
        ([0, 45, -60], "lift, 45 rad, is beyond its position_limits"),
    ]:
        with pytest.raises(ValueError, match=problem):
            robot.set_target(target)
    for limits in ({"speed": 9}, {"jerk": 0}, {"acceleration": -1}, {"timeout_s": 500}, {"delay_s": np.nan}):
        with pytest.raises(ValueError, match=next(iter(limits))):
            robot.set_target_limits(**limits)
    robot.wait(0.1)
    assert not derivative(cycles(), 1).any()


def test_the_loop_itself_stops_for_a_target_that_is_no_number(armed):
    robot, _ = armed()
    robot.session.post(target_position=[0, np.nan, 0], target_request=1)
    with pytest.raises(hil.FaultError, match=r"not_finite \(lift\)"):
        robot.wait(0.1)


def test_a_task_with_its_own_controllers_takes_no_targets(mock_robot):
    robot = mock_robot(load("gaze"))
    with pytest.raises(ValueError, match="tracking task"):
        robot.set_target(robot.rig.home)
