"""A script's moves on an arm that can fold onto itself and reach the floor, judged by Coal."""

from itertools import pairwise

import numpy as np
import pytest
from description.test_clearance import BOX, HOME, true_distances, write_robot
from tasks.test_keeping_clear import folding_rig

import hil

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")

# Between them the hand dips through the floor.
EITHER_SIDE = np.array([[0, 1.4, 0.9, 1.6], [0, 2.3, 0.3, -1.1]])
IN_THE_FLOOR = [0, 2.4, 0.3, 0]


@pytest.fixture
def folding(armed, tmp_path):
    def arm(shape=BOX, **more):
        model = write_robot(tmp_path, shape)
        return armed(folding_rig(tmp_path, {"kind": "sweep"}, model=str(model), **more))

    return arm


def test_every_free_pose_is_reached_without_a_collision_and_directly_where_that_is_clear(folding, seed):
    robot, _ = folding()
    model = robot.rig.model
    poses = np.random.default_rng(seed).uniform([-1, 1.2, -0.5, -2.6], 2.6, (60, 4))
    poses = np.vstack([EITHER_SIDE, poses[np.array(list(true_distances(model, poses))) > 0.02][:10]])
    n_detours = 0
    for start, goal in zip(poses, np.roll(poses, 1, axis=0), strict=True):
        plan = [start, *robot._route(start, goal), goal]
        least_m = min(true_distances(model, np.linspace(start, goal, 60)))
        assert len(plan) == 2 or least_m < 0.01
        n_detours += len(plan) > 2
        way = np.concatenate([np.linspace(*ends, 40) for ends in pairwise(plan)])
        assert min(true_distances(model, way)) > -0.005
    assert n_detours > 0


@pytest.mark.parametrize("method", ["move_to", "follow"])
def test_the_robot_goes_round_the_floor(folding, method):
    robot, cycles = folding()
    start, goal = EITHER_SIDE
    assert min(true_distances(robot.rig.model, [start, goal])) > 0
    robot.move_to(start, 1.5)
    robot.move_to(goal, 2) if method == "move_to" else robot.follow([0], [goal])
    robot.wait()
    rows = cycles()
    np.testing.assert_allclose(rows["position_desired"][-1], goal, atol=1e-9)
    assert min(true_distances(robot.rig.model, np.linspace(start, goal, 30))) < 0
    assert min(true_distances(robot.rig.model, rows["position_desired"][::30])) > 0


def test_a_pose_in_the_floor_is_refused_unless_the_script_insists_or_the_shapes_are_guessed(folding):
    robot, _ = folding()
    with pytest.raises(ValueError, match="would hit the floor"):
        robot.move_to(IN_THE_FLOOR)
    assert robot.session.task.trajectory.n_waypoints == 0
    robot.move_to(IN_THE_FLOOR, keep_clear=False)
    robot.move_to(HOME)  # It may leave.
    folding(floor_m="none")[0].move_to(IN_THE_FLOOR)
    folding(shape="")[0].move_to(IN_THE_FLOOR)


def test_the_hand_is_not_taken_into_the_floor(armed):
    robot, cycles = armed()
    below = np.array([0.4, 0, robot.rig.floor_m - 0.05])
    with pytest.raises(ValueError, match="would hit the floor"):
        robot.move_hand_to(below)
    for place in np.linspace(robot.hand_pose().position, below, 50):
        is_reached = robot.set_hand_target(place)
        robot.wait(0.02)
    robot.wait()
    assert not is_reached
    assert 0.02 < cycles()["hand_actual"][:, 2].min() - robot.rig.floor_m < 0.1
    robot.move_hand_to(below, keep_clear=False)


@pytest.mark.parametrize("is_commanded", [False, True])
def test_a_live_target_stops_short_of_the_floor_unless_the_script_insists(folding, is_commanded):
    robot, cycles = folding()

    def stream(keep_clear):
        way = iter(
            np.linspace(robot.read("position_desired"), IN_THE_FLOOR, 100).tolist() + [IN_THE_FLOOR] * 25
        )
        if is_commanded:
            robot.control(lambda _: hil.Command(position=next(way), keep_clear=keep_clear), 2.4, rate_hz=50)
        else:
            answers = [
                (robot.set_target(target, keep_clear=keep_clear), robot.wait(0.02))[0] for target in way
            ]
            assert answers[-1] != keep_clear
        robot.wait()
        return min(true_distances(robot.rig.model, cycles()["position_desired"][::20]))

    assert -0.005 < stream(keep_clear=True) < 0.03
    assert stream(keep_clear=False) < -0.02
