"""A level head whose pan was turned while it had no power, so that the stored zero is stale."""

import numpy as np
import pytest
from misdescribed_head import OFFSETS_RAD, head, true_angles

import hil
from hil.assembly import zero_check
from hil.calibrate import measure_gyro
from hil.log.rows import Rows
from hil.log.tape import Tape


def turned_head(stale_rad, pan_rad=0.0, **imu):
    sensors = [sensor.model_dump() for sensor in hil.load_rig("gaze").sensors]
    sensors[1] |= imu
    return head((*OFFSETS_RAD[:2], OFFSETS_RAD[2] + stale_rad), (0, 0, pan_rad), sensors=sensors)


@pytest.fixture
def imu_rates(monkeypatch):
    """The mock's rates are perfect. This replaces them."""

    def replace_with(change):
        signals = hil.Robot.signals

        def changed(robot):
            now = signals(robot)
            now = Rows(now.table.copy(), now.signals)
            now["imu_rate"][:] = change(now["imu_rate"])
            return now

        monkeypatch.setattr(hil.Robot, "signals", changed)

    return replace_with


@pytest.mark.parametrize(("stale_rad", "pan_rad"), [(0.08, 0), (-0.3, 0.2), (1.0, 1.49), (-1.8, -1.49)])
def test_it_is_refused_after_a_small_nod_and_left_disabled(stale_rad, pan_rad):
    tape = Tape()
    with hil.Robot(turned_head(stale_rad, pan_rad), fast=True, listeners=[tape]) as robot:
        with pytest.raises(ValueError, match=rf"{abs(stale_rad):.2f} rad .* the pan has a new zero"):
            robot.arm()
        robot.wait(0.1)
        assert not robot.read("drive_enable").any()
        assert robot.read("samples_learned") <= 1  # Learning is off from the first poll.
    assert (np.ptp(true_angles(tape), axis=0) < [0.01, 0.05, 0.005]).all()


@pytest.mark.parametrize("run", [lambda rig, **options: hil.run_task(rig, 5, **options), measure_gyro])
def test_no_task_moves_on_it(run):
    tape = Tape()
    with pytest.raises(ValueError, match="the pan has a new zero"):
        run(turned_head(0.5), fast=True, listeners=[tape])
    assert np.abs(true_angles(tape)).max() < 0.05


@pytest.mark.parametrize(
    "imu", [{}, {"latency_s": 0.15, "timeout_s": 0.3}, {"rate_hz": 20, "timeout_s": 0.3}]
)
def test_a_right_zero_arms_where_it_stood_each_time(imu):
    tape = Tape()
    with hil.Robot(turned_head(0, 0.7, **imu), fast=True, listeners=[tape]) as robot:
        for _ in range(2):
            robot.arm()
            robot.wait(0.01)
            np.testing.assert_allclose(robot.read("position_true")[:3], [0, 0, 0.7], atol=0.015)
            assert robot.read("learning")
            robot.stop()
    assert np.abs(true_angles(tape)[:, 1]).max() < 0.05


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("has_rates", [True, False])
def test_a_cheap_imu_or_one_without_rates_tells_right_from_stale(imu_rates, has_rates, seed):
    rng = np.random.default_rng(seed)
    # 0.05 °/s/√Hz at 100 Hz, and a bias of up to 1 °/s.
    bias = rng.uniform(-0.017, 0.017, 3)
    imu_rates(lambda rate: has_rates * (rate + bias + rng.normal(scale=0.006, size=3)))
    with hil.Robot(turned_head(0), fast=True, seed=seed) as robot:
        robot.arm()
    stale = turned_head(0.15 if has_rates else 0.4)
    with hil.Robot(stale, fast=True, seed=seed) as robot, pytest.raises(ValueError, match="new zero"):
        robot.arm()


def test_a_frozen_imu_is_named():
    with hil.Robot(turned_head(0), fast=True) as robot:
        robot.inject("frozen_imu", "imu")
        with pytest.raises(ValueError, match="the IMU is frozen"):
            robot.arm()


def test_a_task_that_cannot_nod_needs_a_head_that_leans():
    def check(rig):
        with hil.Robot(rig, fast=True) as robot:
            zero_check(rig, can_nod=False).before_enabling(robot)

    check(head(start_rad=(0.4, 0, 0)))
    with pytest.raises(ValueError, match="finds the head"):
        check(head((0.3, -0.2, 0.65), (0.4, 0, 0)))
    with pytest.raises(ValueError, match="lean the head"):
        check(turned_head(0))
