"""The rigid bodies, against Pinocchio and MuJoCo."""

from pathlib import Path

import mujoco
import numpy as np
import pinocchio
import pytest
from dynamics.twin import JOINTS, URDF, rigid_torques, waves

import hil
from hil.dynamics.motion import link_regressor

RIGS = Path(hil.__file__).parent / "rigs"


def random_tree(rng, n_joints):
    """A URDF with branches, slides, fixed links and tilted axes, whose joints are not listed depth first."""

    def numbers(size):
        return " ".join(map(str, rng.uniform(-size, size, 3)))

    parts = ['<robot name="tree"><link name="l0"/>']
    for i in range(1, n_joints + 1):
        kind = rng.choice(["revolute", "prismatic", "fixed"], p=[0.6, 0.25, 0.15]) if i > 1 else "revolute"
        axis = rng.normal(size=3)
        parts.append(
            f'<link name="l{i}"><inertial><origin xyz="{numbers(0.2)}" rpy="{numbers(2)}"/>'
            f'<mass value="{rng.uniform(0.5, 3)}"/>'
            '<inertia ixx="0.03" iyy="0.02" izz="0.025" ixy="0.002" ixz="-0.001" iyz="0.003"/></inertial></link>'
            f'<joint name="j{i}" type="{kind}"><parent link="l{rng.integers(max(i - 3, 0), i)}"/><child link="l{i}"/>'
            f'<origin xyz="{numbers(0.3)}" rpy="{numbers(2)}"/>'
            f'<axis xyz="{" ".join(map(str, axis / np.linalg.norm(axis)))}"/>'
            '<limit lower="-3" upper="3" effort="1" velocity="1"/></joint>'
        )
    return "".join(parts) + "</robot>"


def assert_equals_pinocchio(path, rng):
    model = pinocchio.buildModelFromUrdf(str(path))
    order = rng.permutation(model.nv)
    robot = hil.Dynamics(path, [model.names[int(j) + 1] for j in order]).robot
    ours = [[link.joint for link in robot.links].index(j) for j in np.argsort(order)]
    state = rng.uniform(-2, 2, (3, model.nv))
    regressor = link_regressor(robot, *np.ascontiguousarray(state[:, order])).reshape(model.nv, -1, 10)
    expected = pinocchio.computeJointTorqueRegressor(model, model.createData(), *state).reshape(model.nv, -1)
    np.testing.assert_allclose(regressor[:, ours].reshape(model.nv, -1), expected[order], atol=1e-7)
    inertials = [inertia.toDynamicParameters() for inertia in model.inertias[1:]]
    np.testing.assert_allclose([robot.links[i].inertial for i in ours], inertials, atol=1e-6)


@pytest.mark.parametrize("case", range(12))
def test_random_trees_have_pinocchios_regressor_and_parameters(case, seed, tmp_path):
    rng = np.random.default_rng([seed, case])
    (tmp_path / "tree.urdf").write_text(random_tree(rng, 1 + case))
    assert_equals_pinocchio(tmp_path / "tree.urdf", rng)


@pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")
@pytest.mark.parametrize("robot", ["ur10e", "kuka_lwr4", "tx40"])
def test_real_robots_have_pinocchios_regressor_and_parameters(robot, shared):
    assert_equals_pinocchio(shared / "robots" / robot / "robot.urdf", np.random.default_rng(0))


def test_the_first_prediction_is_the_files_own():
    times_s = np.arange(200) / 100
    states = waves(0, times_s)
    predicted = hil.Dynamics(URDF, JOINTS).predict(times_s, *states)
    np.testing.assert_allclose(predicted, rigid_torques(states), atol=1e-6)


def first_torques(dynamics, state):
    return dynamics.predict([0.0], *state[:, None])[0]


def inverse_dynamics(model, state):
    data = mujoco.MjData(model)
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    data.qpos, data.qvel, data.qacc = state
    mujoco.mj_inverse(model, data)
    return data.qfrc_inverse


@pytest.mark.parametrize("file", ["arm.xml", "humanoid.xml"])
def test_built_in_models_give_mujocos_torques(file, seed):
    dynamics = hil.Dynamics(RIGS / file)
    state = np.random.default_rng(seed).uniform(-1, 1, (3, dynamics.n_joints))
    expected = inverse_dynamics(mujoco.MjModel.from_xml_path(str(RIGS / file)), state)
    np.testing.assert_allclose(first_torques(dynamics, state), expected, atol=1e-8)


def test_stacked_joints_references_springs_and_mimics_give_mujocos_torques(tmp_path, seed):
    (tmp_path / "odd.xml").write_text("""
        <mujoco><compiler angle="radian"/><option gravity="1 2 -9"/><worldbody>
          <body pos="0 0 1" euler="0.3 0 0.2">
            <joint name="a" axis="0 1 0" pos="0.1 0 0" ref="0.4" armature="0.2" stiffness="3" springref="0.1"/>
            <joint name="b" type="slide" axis="1 0 1" ref="0.1" damping="2"/>
            <joint name="c" axis="1 0 0" pos="0 0.1 0.1"/>
            <geom size="0.1" pos="0.2 0.1 0"/>
            <body pos="0.3 0 0">
              <joint name="d" axis="0 0 1" armature="0.1" damping="0.5" stiffness="2"/>
              <geom type="box" size="0.1 0.05 0.02" pos="0.1 0 0.05"/>
            </body>
          </body></worldbody>
          <equality><joint joint1="d" joint2="c" polycoef="0.2 -1.5 0 0 0"/></equality></mujoco>""")
    state = np.random.default_rng(seed).uniform(-1, 1, (3, 3))
    gearing = np.vstack([np.eye(3), [0, 0, -1.5]])
    whole = state @ gearing.T
    whole[0, 3] += 0.2
    expected = inverse_dynamics(mujoco.MjModel.from_xml_path(str(tmp_path / "odd.xml")), whole) @ gearing
    np.testing.assert_allclose(first_torques(hil.Dynamics(tmp_path / "odd.xml"), state), expected, atol=1e-8)


def test_joints_that_are_not_listed_stand_at_zero():
    state = np.random.default_rng(0).uniform(-1, 1, (3, 4)) * [1, 1, 0, 1]
    with pytest.warns(UserWarning, match="fixed at zero: elbow"):
        dynamics = hil.Dynamics(URDF, ["wrist", "pan", "shoulder"])
    expected = rigid_torques(state[:, None])[0]
    np.testing.assert_allclose(first_torques(dynamics, state[:, [3, 0, 1]]), expected[[3, 0, 1]], atol=1e-6)
