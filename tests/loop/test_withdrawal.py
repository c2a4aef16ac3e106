"""Learning is never worse than not learning. benchmarks.withdrawal runs these for longer, on ten seeds."""

from functools import partial

import numpy as np
import pytest
from rig_samples import load

import hil
from benchmarks.withdrawal import pick_and_place, put_down_at_rest, run, with_a_weak_joint, worst_ratio
from hil.log.tape import Tape

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "script"), [("gantry", partial(pick_and_place, n_rounds=2)), ("arm", put_down_at_rest)]
)
def test_after_a_change_of_load_the_error_stays_below_that_without_learning(name, script, seed):
    rig = load(name)
    learned, alone = (run(rig, script, learner, seed) for learner in ("auto", "none"))
    assert (learned.fault, alone.fault) == (None, None)
    assert 0 < worst_ratio(learned, alone, rig.rate_hz) < 1.1


def test_a_joint_with_weak_gains_is_not_carried_away(seed):
    rig, tape = with_a_weak_joint(load("gantry")), Tape()
    assert hil.run_task(rig, 20, fast=True, seed=seed, listeners=[tape]).fault is None
    true, desired = (tape.rows()[name][:, -1] for name in ("position_true", "position_desired"))
    beyond_its_path = np.abs(true - np.clip(true, desired.min(), desired.max())).max()
    assert beyond_its_path < 0.05 * rig.joints[-1].span


def test_only_the_joints_that_a_wrong_model_harms_lose_their_share_of_it(mock_robot, seed):
    robot = mock_robot(load("gantry"), seed=seed)
    robot.arm()
    robot.inject("payload", amount=2)
    robot.perform(8)
    robot.move_to(robot.rig.home)
    robot.wait()
    robot.set_learning(False)
    robot.wait(1)
    assert robot.read("learned_gain")[3] > 0.8
    robot.inject("payload", amount=0)
    robot.wait(2)
    column, dip = robot.read("learned_gain")[[0, 3]]
    assert dip < 0.5 < column  # The load was most of the wrist's weight, and little of the column's.
    assert robot.read("task_error") < 0.025
