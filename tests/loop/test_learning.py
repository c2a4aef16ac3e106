"""The main job: robots learn their inverse dynamics in closed loop, on default settings."""

import numpy as np
import pytest
from rig_samples import load

import hil
from hil.tasks.motions import FigureEight, Sweep


@pytest.mark.parametrize(
    ("name", "seconds", "gain"), [("arm", 60, 10), ("desk_arm", 30, 5), ("gantry", 30, 5), ("boom", 30, 5)]
)
def test_learning_cuts_the_error_of_feedback_alone(name, seconds, gain):
    learned, alone = (
        hil.run_task(load(name, learner={"name": learner}), seconds, fast=True, seed=11)
        for learner in ("auto", "none")
    )
    assert (learned.fault, alone.fault) == (None, None)
    assert learned.error_rms < alone.error_rms / gain


@pytest.mark.parametrize("learner", ["pls", "linear"])
def test_the_other_learners_help_too(learner):
    result = hil.run_task(load("arm", learner={"name": learner}), 10, fast=True)
    assert result.fault is None
    assert result.error_rms < 0.04  # Feedback alone leaves 0.09 m.


@pytest.mark.parametrize("name", ["arm", "desk_arm", "gantry", "boom"])
def test_no_seed_leads_a_built_in_motion_near_a_limit(name):
    rig = load(name)
    limits, times_s = rig.limits(), np.random.default_rng(0).uniform(0, 3600, 60)
    for seed in range(60):
        motion = (FigureEight if name == "arm" else Sweep)(rig, rig.task, seed)
        here, next_ = (motion.positions(times_s + step_s, np.ones((60, 1))) for step_s in (0, 1e-3))
        assert ((limits["position_low"] < here) & (here < limits["position_high"])).all()
        assert (np.abs(next_ - here) / 1e-3 < 0.85 * limits["speed"]).all()


def test_a_payload_is_noticed_and_most_of_it_is_learned_in_ten_seconds():
    rig = load("arm", mock={"faults": [{"kind": "payload", "at_s": 60}]})
    result = hil.run_task(rig, 72, fast=True, seed=202)
    assert (result.fault, result.model.n_changes) == (None, 1)
    assert result.summary.error.rms(68, 72) < result.summary.error.rms(60, 62) / 2
