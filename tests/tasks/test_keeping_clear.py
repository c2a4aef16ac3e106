"""Every task's motion on an arm that can fold onto itself and reach the floor, judged by Coal."""

from itertools import combinations, islice

import numpy as np
import pytest
from description.test_clearance import BOX, HOME, JOINTS, true_distances, write_robot

import hil
from hil.assembly import make_context, make_joints
from hil.description.clearance import Clearance
from hil.rig_files import parse_rig

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")

WIDE_SWEEP = {"kind": "sweep", "range_share": 0.95}
WIDE_EIGHT = {"kind": "figure_eight", "width_m": 1.2, "frequency_hz": 0.1}


def folding_rig(folder, task, home=HOME, profile="cia402-position", **more):
    drive = {"profile": profile, "link": "can", "position_scale": 1e-5, "torque_scale": 0.01}
    limits = {"position_limits": [-3, 3], "speed_limit": 6, "torque_limit": 200, "kp": 200, "kd": 10}
    # With bare links, the pan's inertia varies so much with posture that a drive's own servo is unstable.
    limits["rotor_inertia"] = 0.2
    joints = [{"name": name, "home": home[j], "drive": {"node": j + 1}} for j, name in enumerate(JOINTS)]
    return parse_rig(
        {
            "format": 2,
            "model": str(write_robot(folder, BOX)),
            "task": task,
            "links": {"can": {}},
            "joint_defaults": limits | {"holds_when_disabled": True, "drive": drive},
            "joints": joints,
        }
        | more
    )


def motion_of(rig, seed):
    return rig.task.motion(make_context(rig, make_joints(rig), seed))


def states_of(motion, n_pieces=30):
    return [np.concatenate(parts) for parts in list(zip(*islice(motion.pieces(), n_pieces), strict=True))[1:]]


def least_distance(rig, poses):
    return min(true_distances(rig.model, poses))


class Poses(list):
    def __call__(self, rows):
        self.extend(rows["position"][::12])


@pytest.mark.parametrize(("task", "home"), [(WIDE_SWEEP, HOME), (WIDE_EIGHT, [0, 1, 0.9, 0.4])])
def test_a_wide_motion_is_drawn_in(task, home, tmp_path, seed):
    rig = folding_rig(tmp_path, task, home)
    motion = motion_of(rig, seed)
    positions, wanted = states_of(motion, 15)[0], states_of(motion._motion, 15)[0]
    assert least_distance(rig, wanted) < 0.03 < least_distance(rig, positions)
    assert positions.std(axis=0).sum() > 0.3 * wanted.std(axis=0).sum()
    assert "was made smaller" in motion.remarks()[0]


def test_a_motion_that_is_drawn_in_stays_smooth(tmp_path, seed):
    positions, velocities, accelerations = states_of(motion_of(folding_rig(tmp_path, WIDE_SWEEP), seed))
    for values, rates in [(positions, velocities), (velocities, accelerations)]:
        steps = (rates[1:] + rates[:-1]) / 80
        np.testing.assert_allclose(np.diff(values, axis=0), steps, atol=0.05 * np.abs(steps).max())


@pytest.mark.parametrize("name", ["arm", "desk_arm", "excavator"])
def test_the_built_in_rigs_motions_are_left_as_they_are(name, seed):
    motion = motion_of(hil.load_rig(name), seed)
    np.testing.assert_array_equal(states_of(motion, 15), states_of(motion._motion, 15))
    assert not motion.remarks()


def test_a_rig_without_a_floor_may_reach_below_its_base(tmp_path):
    rig = folding_rig(tmp_path, WIDE_SWEEP, floor_m="none")
    assert least_distance(rig, states_of(motion_of(rig, 0))[0]) < 0
    for wrong in ("low", True, float("nan")):
        with pytest.raises(ValueError, match="floor_m: give the floor's height"):
            folding_rig(tmp_path, WIDE_SWEEP, floor_m=wrong)


def test_the_way_home_goes_round_what_is_in_between(tmp_path, seed):
    rig, poses, bounds = folding_rig(tmp_path, WIDE_SWEEP), Poses(), (np.full(4, -2.8), np.full(4, 2.8))
    clearance = make_context(rig, make_joints(rig), 0).clearance
    tried = np.random.default_rng(seed).uniform(*bounds, (300, 4))
    start, home = next(
        ends
        for ends in combinations([pose for pose in tried if clearance.first_conflict(pose[None]) is None], 2)
        if clearance.first_conflict(line := np.linspace(*ends, 20)) is not None
        and least_distance(rig, line) < 0
    )
    rig = folding_rig(
        tmp_path, {"kind": "sweep", "range_share": 0.01}, home, "cia402-torque", learner={"name": "nominal"}
    )
    with hil.Robot(rig, fast=True, listeners=[poses]) as robot:
        robot.arm()
        for pose in [*clearance.detour(home, start, bounds), start]:
            robot.move_to(pose)
        robot.wait()
        robot.perform(30)
        np.testing.assert_allclose(robot.read("position_desired"), home, atol=0.03)
    assert least_distance(rig, poses) > 0.02


def test_the_only_way_is_taken_if_it_is_narrow_and_refused_if_it_is_shut(tmp_path):
    (path := tmp_path / "pendulum.xml").write_text(
        """<mujoco><worldbody><body><joint name="j" axis="0 1 0"/>
        <geom type="capsule" fromto="0 0 0 0 0 -1" size="0.01"/></body></worldbody></mujoco>"""
    )
    left, right = np.array([[-1.0], [1.0]])
    narrow, shut = (Clearance(path, ["j"], left, -1.01 - gap_m) for gap_m in (0.02, 0.005))
    assert narrow.first_conflict(np.zeros((1, 1))) is not None
    assert narrow.detour(right, left, (left, right)) == []
    with pytest.raises(ValueError, match="would come too close to the floor, and no way round"):
        shut.detour(right, left, (left, right))


@pytest.mark.parametrize("learner", ["analytic", "rls"])
def test_reaching_and_babbling_stop_short_and_come_back(learner, tmp_path, seed):
    task = {"kind": "reach", "babble_share": 0.8}
    rig, poses = folding_rig(tmp_path, task, learner={"name": learner}, hand="finger"), Poses()
    with hil.Robot(rig, fast=True, seed=seed, listeners=[poses]) as robot:
        robot.arm()
        start = np.array(robot.read("hand_target"))
        robot.babble(16)
        for target in ([0.7, 0, -0.5], [0, 0, 0.1], start):  # Below the floor, and in the pillar.
            robot.move_to(target, 4)
            robot.wait()
            robot.wait(1)
        np.testing.assert_allclose(
            robot.read("hand_measured"), start, atol=0.02 if learner == "analytic" else 0.1
        )
    assert 0.03 < least_distance(rig, poses) < 0.08
