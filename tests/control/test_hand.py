"""The hand's pose, its moves and its targets, judged by Pinocchio."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pinocchio
import pytest
from scipy.spatial.transform import Rotation

import hil
from hil.control.kinematics import Kinematics
from hil.core.axes import Axes
from hil.core.limits import LIMITS_DTYPE
from hil.description.source import ModelFile

OURS = Path(__file__).parents[1] / "dynamics" / "arm.urdf"


def oracle(path, hand):
    model = pinocchio.buildModelFromUrdf(str(path))
    data, frame = model.createData(), model.getFrameId(hand)

    def at(joints):
        jacobian = pinocchio.computeFrameJacobian(model, data, joints, frame, pinocchio.LOCAL_WORLD_ALIGNED)
        pinocchio.framesForwardKinematics(model, data, joints)
        return data.oMf[frame].translation.copy(), data.oMf[frame].rotation.copy(), jacobian

    return list(model.names)[1:], at


def kinematics_of(path, hand):
    names, at = oracle(path, hand)
    limits = np.zeros(len(names), LIMITS_DTYPE)
    limits["position_low"], limits["position_high"] = -3, 3
    axes = Axes(dict.fromkeys(names, "rad"), limits, np.zeros(len(names)))
    return Kinematics(ModelFile(path, "model", axes.kinds, hand), axes), at, len(names)


@pytest.mark.filterwarnings("ignore:Links without")
@pytest.mark.parametrize(("robot", "hand"), [(None, "tool"), ("ur10e", "tool0"), ("kuka_lwr4", "lwr_7_link")])
def test_poses_jacobians_and_their_inverse_agree_with_pinocchio(request, seed, robot, hand):
    path = request.getfixturevalue("shared") / "robots" / robot / "robot.urdf" if robot else OURS
    kinematics, at, n_joints = kinematics_of(path, hand)
    rng = np.random.default_rng(seed)
    for joints in rng.uniform(0.5, 1.2, (10, n_joints)) * rng.choice([-1, 1], (10, n_joints)):
        for ours, theirs in zip(kinematics.hand.at(joints), at(joints), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-9)
        start = joints + rng.uniform(-0.1, 0.1, n_joints)
        found, is_reached = kinematics.approach(kinematics.goal(*at(joints)[:2], start), start, start)
        assert is_reached
        for ours, theirs in zip(at(found)[:2], at(joints)[:2], strict=True):
            np.testing.assert_allclose(ours, theirs, atol=4e-4)


def test_the_hand_goes_straight_and_turns_about_one_axis(practised):
    robot, cycles = practised
    place, axes = robot.hand_pose(robot.read("position_desired"))
    way, turn = np.array([-0.1, 0.15, 0.1]), np.array([0.2, -0.3, 0.3])
    robot.move_hand_to(place + way, Rotation.from_rotvec(turn) * Rotation.from_matrix(axes), 1.5)
    robot.wait()
    rows = cycles()
    assert rows["time_s"][-1] - rows["time_s"][0] == pytest.approx(1.5, abs=0.03)
    for joints in rows["position_desired"][::20]:
        pose = robot.hand_pose(joints)
        share = (pose.position - place) @ way / (way @ way)
        np.testing.assert_allclose(pose.position, place + share * way, atol=1e-5)
        np.testing.assert_allclose(
            Rotation.from_matrix(pose.orientation @ axes.T).as_rotvec(), share * turn, atol=1e-4
        )
    assert np.linalg.norm(rows["hand_actual"][-1] - place - way) < 0.01
    bends = np.diff(rows["position_desired"], 2, axis=0) * 480**2
    np.testing.assert_allclose(bends, rows["acceleration_desired"][1:-1], atol=0.05)


def test_three_joints_place_the_hand_and_leave_its_orientation(armed):
    robot, _ = armed()
    at, goal = oracle(robot.rig.model, "tool")[1], [0.35, 0.2, 0.3]
    robot.move_hand_to(goal)
    robot.wait()
    np.testing.assert_allclose(at(robot.read("position_desired"))[0], goal, atol=1e-6)
    with pytest.raises(ValueError, match="cannot choose the hand's orientation"):
        robot.move_hand_to([0.35, 0, 0.3], robot.hand_pose().orientation)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (([2, 0, 0.3],), "out of reach"),
        (([-0.2, 0.1, 0.6],), "lift is at its position_limits"),
        (([0.3, 0.2, 0.3], None, 0.02), "beyond its speed_limit"),
        (([0.3, np.nan, 0.3],), "three finite numbers"),
        (([0.3, 0, 0.3], [0, 0, 0, 1]), "3 × 3 rotation matrix"),
        (([0.3, 0, 0.3], np.diag([1, 1, -1])), "no rotation"),
        (([0.3, 0, 0.3], np.full((3, 3), np.nan)), "no rotation"),
    ],
)
def test_a_move_that_cannot_be_made_is_refused_whole(armed, arguments, problem):
    robot, _ = armed()
    with pytest.raises(ValueError, match=problem):
        robot.move_hand_to(*arguments)
    assert robot.session.task.trajectory.n_waypoints == 0


def test_a_line_that_grazes_a_singularity_is_refused():
    """The hand passes 2 mm from the first joint's axis, so that joint would turn half round."""
    kinematics = kinematics_of(hil.load_rig("desk_arm").model, "tool")[0]
    start = np.array([1.5, 1.5, -1.0])
    for place, problem in (([0.2, -0.2, 0.5], None), ([0.002, -0.2, 0.5], "singularity")):
        start = kinematics.approach(kinematics.goal([place[0], 0.2, 0.5], None, start), start, start)[0]
        with pytest.raises(ValueError, match=problem) if problem else nullcontext():
            kinematics.line(start, kinematics.goal(place, None, start))


def test_a_target_out_of_reach_stretches_the_arm_towards_it_and_back(armed):
    robot, cycles = armed()
    near, far = robot.hand_pose().position, np.array([1.5, 0.5, 0.6])
    answers = []
    for share in [*np.linspace(0, 1, 60), *np.ones(40), *np.linspace(1, 0, 60), *np.zeros(40)]:
        answers.append(robot.set_hand_target(near + share * (far - near)))
        robot.wait(0.02)
    rows = cycles()
    assert (answers[0], answers[80], answers[-1]) == (True, False, True)
    stretched = rows["position_desired"][round(1.9 * 480)]
    assert stretched[0] == pytest.approx(np.arctan2(0.5, 1.5), abs=0.01)
    assert abs(stretched[2]) < 0.05
    assert np.abs(rows["velocity_desired"][round(1.8 * 480)]).max() < 0.02
    np.testing.assert_allclose(rows["hand_desired"][-1], near, atol=1e-3)
    assert rows["position_desired"][-1, 2] < -1  # The elbow is on the side where it began.


def test_a_spare_joint_does_not_wind_up_on_a_circle():
    rig = hil.load_rig("arm")
    kinematics, joints = Kinematics(rig.model_file, rig.axes), rig.home
    place, laps = kinematics.pose(joints).position, []
    for _ in range(6):
        for angle in np.linspace(0, 2 * np.pi, 40):
            goal = kinematics.goal(
                place + 0.1 * np.array([0, np.sin(angle), 1 - np.cos(angle)]), None, rig.home
            )
            joints, is_reached = kinematics.approach(goal, joints, rig.home)
            assert is_reached
        laps.append(joints)
    assert np.abs(laps[-1] - laps[-2]).max() < 1e-3
