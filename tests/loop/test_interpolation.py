"""The planned motion, judged on SciPy's own piecewise quintic through the planned states."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.interpolate import BPoly

from hil.control.trajectory import Trajectory
from hil.core.axes import Axes
from hil.waypoints.file import read_waypoints

COUNT_RAD = 2 * np.pi / 4096


class Plan(Trajectory):
    """Keeps what the loop would be sent."""

    def __init__(self, start=(0.0,), speed=6.0, reach=7.0):
        limits = np.rec.fromrecords(
            [(-reach, reach, speed)] * len(start), names="position_low,position_high,speed"
        )
        axes = Axes({f"j{n}": "rad" for n in range(len(start))}, limits, np.array(start))
        self.sent = [np.concatenate([[0], start, np.zeros(2 * len(start))])[None]]
        queue = SimpleNamespace(capacity=4096, put=lambda rows: self.sent.append(rows) or True)
        super().__init__(axes, SimpleNamespace(waypoints=queue))
        self.restart(np.array(start))

    def curve(self):
        self.send()
        rows = np.concatenate(self.sent)
        position, velocity, acceleration = np.split(rows[:, 1:], 3, axis=1)
        step = rows[1:, :1]
        ends = [
            [p, p + v * h / 5, p + 2 * v * h / 5 + a * h**2 / 20]
            for part, h in ((slice(-1), step), (slice(1, None), -step))
            for p, v, a in [(position[part], velocity[part], acceleration[part])]
        ]
        curve = BPoly(np.array(ends[0] + ends[1][::-1]), np.cumsum(rows[:, 0]))
        np.testing.assert_allclose(curve(curve.x, 1), velocity, atol=1e-6)
        np.testing.assert_allclose(curve(curve.x, 2), acceleration, atol=1e-3)
        return curve

    def stream(self, times_s, positions, chunk):
        for first in range(0, len(times_s), chunk):
            part = slice(first, first + chunk)
            self.add(times_s[part] - (times_s[first - 1] if first else 0), positions[part])
        return self.curve()


def sampled(curve, order=0, start_s=0.0):
    return curve(np.linspace(start_s, curve.x[-1], 20_001), order)


def wave(times_s):
    return 0.15 * (1 - np.cos(2 * times_s))[:, None]  # Its acceleration peaks at 0.6 rad/s².


def played(tmp_path, times_s, positions, **limits):
    plan = Plan(positions[0], **limits)
    header = ",".join(["time", *plan.names])
    np.savetxt(tmp_path / "log.csv", np.column_stack([times_s, positions]), "%.9f", ",", header=header)
    plan.add(*read_waypoints(tmp_path / "log.csv", plan.units))
    return plan.curve()


@pytest.mark.parametrize("seed", range(40))
def test_poses_at_any_spacing_are_joined_without_swing_and_end_at_rest(seed):
    rng = np.random.default_rng(seed)
    n_poses = rng.integers(1, 12)
    steps_s = 10 ** rng.uniform(-0.9, 1.5, n_poses)
    moves = (
        rng.uniform(-1, 1, (n_poses, 2))
        * np.minimum(steps_s, 0.5)[:, None]
        * rng.integers(0, 2, (n_poses, 2))
    )
    poses, times_s = np.cumsum(moves, axis=0), np.cumsum(steps_s)
    curve = Plan((0.0, 0.0)).stream(times_s, poses, rng.integers(1, 12))
    np.testing.assert_allclose(curve(times_s), poses, atol=1e-9)
    between = curve(times_s - np.linspace(1, 0, 50)[:, None] * steps_s)
    assert np.all(np.diff(between, axis=0) * np.sign(moves) >= -1e-9)
    assert np.all(np.ptp(between, axis=0) <= np.abs(moves) + 1e-9)
    np.testing.assert_allclose(curve(times_s[-1], 1), 0, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_bursts_of_waypoints_between_long_gaps_stay_in_their_span(seed):
    rng = np.random.default_rng(seed)
    steps_s = 10 ** rng.uniform(-3.5, 1, 40)
    moves = rng.uniform(-1, 1, 40) * np.minimum(steps_s, 0.3) * rng.integers(0, 2, 40)
    poses, times_s = np.cumsum(moves), np.cumsum(steps_s)
    between = Plan().stream(times_s, poses[:, None], 40)(times_s - np.linspace(1, 0, 50)[:, None] * steps_s)
    assert np.all(np.abs(between[..., 0] - (poses - moves / 2)) <= np.abs(moves) / 2 + 5e-3)


def test_a_far_waypoint_after_a_stream_at_speed_does_not_swing():
    plan, times_s = Plan(), np.arange(1, 51) * 0.02
    plan.add(times_s, times_s[:, None] ** 2 / 2)  # It ends at 0.5 rad and 1 rad/s.
    plan.add([10], [[0.0]])
    curve = plan.curve()
    assert sampled(curve).max() == pytest.approx(0.6, abs=0.005)
    assert (curve.x[-1], curve(11)[0]) == pytest.approx((11, 0))


@pytest.mark.parametrize(("step_s", "chunk"), [(0.02, 1), (0.05, 1), (0.02, 7), (0.02, 200), (0.0002, 4000)])
def test_clean_samples_are_followed_exactly(step_s, chunk):
    times_s = np.arange(1, round(4 / step_s) + 1) * step_s
    curve, at_s = Plan().stream(times_s, wave(times_s), chunk), np.linspace(0.2, 4, 5000)
    np.testing.assert_allclose(curve(at_s), wave(at_s), atol=1e-7 * max(1, step_s / 0.02) ** 4)
    np.testing.assert_allclose(
        curve(at_s, 2)[:, 0], 0.6 * np.cos(2 * at_s), atol=5e-3 * max(1, step_s / 0.02) ** 2
    )


@pytest.mark.parametrize("step_s", [0.001, 0.01, 0.05])
def test_the_corners_of_a_sampled_pause_are_hardly_moved(step_s):
    times_s = np.arange(1, round(4 / step_s) + 1) * step_s
    positions = np.interp(times_s, [0, 1, 3, 4], [0, 0.8, 0.8, 0])[:, None]
    curve = Plan().stream(times_s, positions, len(times_s))
    under_way = times_s > 0.1
    np.testing.assert_allclose(curve(times_s[under_way]), positions[under_way], atol=3e-3)
    np.testing.assert_allclose(curve(np.linspace(1.05, 2.95, 999)), 0.8, atol=1e-12)
    assert sampled(curve).max() < 0.8 + 1e-9


def test_a_clean_vibration_is_not_taken_for_noise():
    times_s = np.arange(1, 1001) * 0.002
    curve = Plan().stream(times_s, wave(30 * times_s) / 10, 1000)
    np.testing.assert_allclose(curve(times_s), wave(30 * times_s) / 10, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("chunk", [1, 5, 50])
def test_a_noisy_stream_gives_moderate_accelerations(seed, chunk):
    times_s = np.arange(1, 201) * 0.01
    noisy = wave(times_s) + COUNT_RAD * np.random.default_rng(seed).normal(size=(200, 7))
    curve = Plan(np.zeros(7)).stream(times_s, noisy, chunk)
    assert np.abs(sampled(curve, 2, start_s=0.3)).max() < 10  # Unfiltered, it is 300 to 1,000 rad/s².
    assert np.abs(curve(curve.x[1:]) - wave(times_s)).max() < 10 * COUNT_RAD


def logs(rng):
    even_s, fast_s = np.linspace(0, np.pi, 315), np.linspace(0, np.pi, 15_001)
    return {
        "quantised": (fast_s[::5], np.round(wave(fast_s[::5]) / COUNT_RAD) * COUNT_RAD),
        "noisy at 5 kHz": (fast_s, wave(fast_s) + COUNT_RAD * rng.normal(size=(15_001, 1))),
        "jittered stamps": (even_s + rng.uniform(0, 0.009, 315), wave(even_s)),
        "a coarse clock": (np.floor(fast_s * 64) / 64, wave(fast_s)),
        "rows saved twice": (np.repeat(even_s, 2), np.repeat(wave(even_s), 2, axis=0)),
        "logged faster than read": (fast_s, wave(np.floor(fast_s * 100) / 100)),
    }


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", logs(np.random.default_rng(0)))
def test_a_loggers_flaws_do_not_become_accelerations(tmp_path, kind, seed):
    times_s, positions = logs(np.random.default_rng(seed))[kind]
    curve = played(tmp_path, times_s, positions)
    assert np.abs(curve(np.linspace(0.6, 3.5, 20_001), 2)).max() < 3
    assert np.abs(sampled(curve, 2)).max() < 18  # The ends ramp at a mean of 12 rad/s² from these limits.
    assert sampled(curve).max() == pytest.approx(0.3, abs=COUNT_RAD)
    assert curve.x[-1] == pytest.approx(0.5 + np.pi, abs=0.03)
    np.testing.assert_allclose(curve(curve.x[-1]), positions[-1], atol=1e-8)


@pytest.mark.parametrize(
    ("name", "speed", "most_rad_s2"),
    [("ur10e/loaded", 2.1, 8), ("kuka_lwr4/train", 2, 20), ("tx40/rest", 17, 100)],
)
def test_real_recordings_play(shared, tmp_path, name, speed, most_rad_s2):
    recording = np.load(shared / "robots" / f"{name}.npz")
    curve = played(tmp_path, recording["time"], recording["position"], speed=speed)
    assert np.abs(sampled(curve, 2)).max() < most_rad_s2
    np.testing.assert_allclose(
        np.ptp(sampled(curve), axis=0), np.ptp(recording["position"], axis=0), atol=2e-3
    )


@pytest.mark.parametrize("step_s", [0.0002, 0.01])
def test_a_wild_row_is_refused_and_not_filtered_away(step_s):
    times_s = np.arange(1, 501) * step_s
    positions = wave(times_s)
    positions[251] += 0.5
    with pytest.raises(ValueError, match="speed_limit"):
        Plan().add(times_s, positions)


def test_two_poses_at_one_time_are_refused():
    with pytest.raises(ValueError, match=r"j0 jumps .* at 1 s"):
        Plan().add([0, 1, 1, 2], [[0], [0.5], [0.6], [0]])


def test_given_velocities_are_met():
    plan = Plan()
    plan.add([1, 2, 3], [[0.5], [1], [1]], np.ma.masked_invalid([[0.9], [np.nan], [0]]))
    np.testing.assert_allclose(plan.curve()([1, 2, 3], 1)[:, 0], [0.9, 0, 0], atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(
    ("order", "limit", "name"), [(0, "reach", "position_limits"), (1, "speed", "speed_limit")]
)
def test_the_limits_bound_the_whole_quintic(seed, order, limit, name):
    state = np.random.default_rng(seed).normal(size=(3, 1, 1)) * [[[0.1]], [[1]], [[10]]]
    free = Plan()
    free.add([1], *state)
    peak = np.abs(sampled(free.curve(), order)).max()
    Plan(**{limit: peak * 1.01}).add([1], *state)
    with pytest.raises(ValueError, match=name):
        Plan(**{limit: peak * 0.9999}).add([1], *state)


def test_a_sampled_curve_may_touch_a_limit():
    times_s = np.arange(1, 100) * 0.05
    positions = wave(times_s)
    assert sampled(Plan(reach=positions.max()).stream(times_s, positions, 99)).max() <= positions.max() + 1e-9


@pytest.mark.parametrize("reach", [2, 1000])
def test_degrees_read_as_radians_are_named(reach):
    with pytest.raises(ValueError, match="Are the values in degrees"):
        Plan(reach=reach).add([0, 2], [[0], [45]])
