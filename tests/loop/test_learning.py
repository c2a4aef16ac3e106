"""The main job: robots learn their inverse dynamics in closed loop, on default settings."""

import numpy as np
import pytest
from rig_samples import edited, load

import hil
from hil.assembly import make_context, make_joints
from hil.log.tape import Tape


@pytest.mark.parametrize(
    ("name", "learner", "seconds", "gain"),
    [
        *((name, "auto", 20, 20) for name in ("arm", "desk_arm", "gantry", "boom")),
        ("arm", "rls", 30, 10),
        ("desk_arm", "rls", 30, 5),
    ],
)
def test_learning_cuts_the_error_of_feedback_alone(name, learner, seconds, gain, seed):
    learned, alone = (
        hil.run_task(load(name, learner={"name": each}), seconds, fast=True, seed=11 + seed)
        for each in (learner, "none")
    )
    assert (learned.fault, alone.fault) == (None, None)
    assert learned.error_rms < alone.error_rms / gain


@pytest.mark.parametrize("learner", ["pls", "linear"])
def test_the_other_learners_help_too(learner, seed):
    result = hil.run_task(load("arm", learner={"name": learner}), 10, fast=True, seed=seed)
    assert result.fault is None
    assert result.error_rms < 0.04  # Feedback alone leaves 0.09 m.


@pytest.mark.parametrize("name", ["arm", "desk_arm", "gantry", "boom"])
def test_no_seed_leads_a_built_in_motion_near_a_limit(name):
    rig = load(name)
    limits, times_s = rig.limits(), np.random.default_rng(0).uniform(0, 3600, 60)
    for seed in range(60):
        # Keeping clear only ever draws this one towards home.
        motion = rig.task.motion(make_context(rig, make_joints(rig), seed))._motion
        here, next_ = (motion.positions(times_s + step_s, np.ones((60, 1))) for step_s in (0, 1e-3))
        assert ((limits["position_low"] < here) & (here < limits["position_high"])).all()
        assert (np.abs(next_ - here) / 1e-3 < 0.85 * limits["speed"]).all()


def test_a_payload_is_noticed_and_most_of_it_is_learned_in_ten_seconds(seed):
    rig = load("arm", learner={"name": "rls"}, mock={"faults": [{"kind": "payload", "at_s": 60}]})
    n_changes = {}

    def count_changes(robot, summary):
        n_changes[robot.time_s] = robot.session.task.model.n_changes

    result = hil.run_task(rig, 72, fast=True, seed=202 + seed, watch=count_changes)
    before, soon = (max(n for time_s, n in n_changes.items() if time_s < end_s) for end_s in (60, 61))
    assert result.fault is None
    assert soon == result.model.n_changes == before + 1  # Some seeds have had a false alarm by then.
    assert result.summary.error.rms(68, 72) < result.summary.error.rms(60, 62) / 2


def test_ten_seconds_after_a_payload_the_arm_tracks_as_if_it_had_always_carried_it(seed):
    late, always = (
        hil.run_task(
            load("arm", mock={"faults": [{"kind": "payload", "at_s": at_s}]}), 40, fast=True, seed=202 + seed
        )
        for at_s in (30, 0)
    )
    assert late.fault is None
    assert late.summary.error.rms(30, 31) > 4 * always.summary.error.rms(30, 31)
    assert late.summary.error.rms(38, 40) < 1.5 * always.summary.error.rms(38, 40)


def test_work_elsewhere_leaves_what_the_arm_knew(seed):
    def rig_at(shift):
        def edit(data):
            data["learner"] = {"name": "rls"}
            data["task"] = {"kind": "sweep", "frequency_hz": 1.2, "range_share": 0.35}
            for joint, direction in zip(data["joints"], [1, 0.7, -0.6, -0.7, 0.5, 0.3, 0.3], strict=True):
                joint["home"] += shift * direction

        return edited("arm", edit)

    def frozen_error(model):
        tape = Tape()
        with hil.Robot(rig_at(-0.4), fast=True, model=model, listeners=[tape]) as robot:
            robot.set_learning(False)
            robot.arm()
            robot.perform(6)
        return np.sqrt(np.mean(tape.rows()["task_error"][1000:2500] ** 2))

    model = hil.run_task(rig_at(-0.4), 20, fast=True, seed=2 * seed).model
    before = frozen_error(model)
    assert hil.run_task(rig_at(0.9), 30, fast=True, seed=1 + 2 * seed, model=model).fault is None
    assert frozen_error(model) < 1.1 * before


def test_a_well_modelled_arm_is_neither_ahead_of_its_path_nor_behind(seed):
    """The velocity estimate is 5 ms old. Feedback that ignored this drove the joints 3 ms ahead."""
    tape = Tape()
    hil.run_task(load("arm", learner={"residual": True}), 15, fast=True, seed=seed, listeners=[tape])
    true, desired, speed = (
        tape.rows()[name][-2400:-480, :4]
        for name in ("position_true", "position_desired", "velocity_desired")
    )
    ahead_s = np.sum((true - desired) * speed) / np.sum(speed**2)
    assert abs(ahead_s) < 0.0005
