from functools import cache

import numpy as np
import pytest

import hil
import lwpr_c
from hil.log.tape import Tape
from hil.tasks.gaze.task import LINEAR_MODEL
from hil.tasks.learner import MODELS


@cache
def run(learner, motion="sine", seed=3):
    result = hil.run_task(
        hil.load_rig("gaze", learner={"name": learner}, task={"motion": motion}), 20, fast=True, seed=seed
    )
    assert result.fault is None
    return result


@pytest.mark.parametrize("motion", ["sine", "irregular"])
def test_learning_cuts_the_true_slip_to_a_fifth_in_twenty_seconds(motion):
    assert run("auto", motion).error_rms < run("none", motion).error_rms / 5


def test_local_models_beat_the_linear_learner_which_beats_the_reflexes():
    """One seed cannot rank them: the sine leaves the tilt anywhere within what vision does not resolve."""
    local, linear = (
        np.mean([run(name, seed=seed).error_rms for seed in range(4)]) for name in ("auto", "linear")
    )
    assert local < 0.8 * linear < 0.8 * run("none").error_rms / 5


def test_the_head_makes_the_papers_motion():
    late = run("none").summary.late
    pan = late["position_true"][:, 2]
    phases = 2 * np.pi * 0.8 * late["time_s"]
    weights, [misfit], *_ = np.linalg.lstsq(np.column_stack([np.sin(phases), np.cos(phases), phases**0]), pan)
    assert np.hypot(*weights[:2]) == pytest.approx(0.25, rel=0.03)
    assert misfit / len(pan) < 0.003**2


def test_the_linear_learner_is_recursive_least_squares():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(600, 6)) * LINEAR_MODEL["input_scale"]
    targets = np.sin(3 * inputs[:, :4]) + np.linspace(0, 1, 600)[:, None]
    model = lwpr_c.LWPR(6, 4, **(LINEAR_MODEL | MODELS["linear"]))
    model.update(inputs, targets)
    design = np.column_stack([inputs, np.ones(600)])
    roots = LINEAR_MODEL["forgetting_end"] ** (np.arange(600)[::-1, None] / 2)
    weights = np.linalg.lstsq(roots * design, roots * targets)[0]
    np.testing.assert_allclose(model.predict(inputs), design @ weights, atol=0.01)


def test_the_gyros_bias_is_found_and_the_heads_angles_do_not_drift():
    late = run("auto").summary.late
    np.testing.assert_allclose(late["gyro_bias"][-1], np.radians([90, -140, 60]) / 6, atol=0.005)
    assert np.abs(late["head_motion"][:, :3] - late["position_true"][:, :3]).max() < 0.025


@pytest.mark.parametrize(("fault", "target"), [("lost_target", "vision"), ("saturated_gyro", "gyro")])
def test_learning_pauses_while_the_learned_reflex_keeps_the_gaze(fault, target):
    tape = Tape()
    with hil.Robot("gaze", fast=True, model=run("auto").model.copy(), listeners=[tape]) as robot:
        robot.arm()
        robot.perform(5)
        robot.inject(fault, target, duration_s=2)
        start_s = robot.time_s
        robot.perform(3)
    rows = tape.rows()
    during = rows.where((start_s + 0.05 < rows["time_s"]) & (rows["time_s"] < start_s + 2.03))
    assert np.ptp(during["samples_learned"]) == 0
    assert np.ptp(during["samples_skipped"]) >= 58
    assert np.sqrt(np.mean(during["task_error"] ** 2)) < run("none").error_rms / 4
    assert rows["samples_learned"][-1] > during["samples_learned"][-1] + 25


def test_slow_vision_is_still_paired_with_the_moment_of_capture():
    gyro, _, vision = (sensor.model_dump() for sensor in hil.load_rig("gaze").sensors)
    vision["mock"]["latency_s"] = 0.15
    rig = hil.load_rig("gaze", sensors=[gyro, vision], task={"slip_gain_per_s": 2})
    assert hil.run_task(rig, 20, fast=True).error_rms < 0.012


def test_one_eye_and_a_target_beyond_its_reach_end_in_no_fault():
    gyro, _, vision = (sensor.model_dump() for sensor in hil.load_rig("gaze").sensors)
    vision["mock"]["target_m"] = [0.5, 0.45, 0.1]
    rig = hil.load_rig("gaze", sensors=[gyro, vision], head={"eyes": [["left_eye_pan", "left_eye_tilt"]]})
    result = hil.run_task(rig, 8, fast=True)
    assert result.fault is None
    assert 0.45 < result.summary.late["position_true"][:, 3].max() < 0.75


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sensors": []}, 'needs one with kind = "vision"'),
        ({"head": {"eyes": []}}, "head.eyes: missing"),
        ({"head": {"eyes": [["neck_pan", "left_eye_tilt"]]}}, "named once"),
        ({"head": {"neck": ["a", "neck_swing", "neck_pan"]}}, "head.neck: 'a'"),
    ],
)
def test_a_rig_without_a_head_is_told_what_it_lacks(changes, message):
    with pytest.raises(ValueError, match=message), hil.Robot(hil.load_rig("gaze", **changes), fast=True):
        pass
