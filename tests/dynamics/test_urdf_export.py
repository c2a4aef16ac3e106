"""`hil export --format urdf`, judged by Pinocchio."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pinocchio
import pytest
from dynamics.twin import COULOMB, JOINTS, ROTORS, URDF, record, rigid_torques, trained, waves

import hil
from benchmarks.dynamics import accuracy
from hil.dynamics.motion import link_regressor

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")

# Two hinges in one body, away from its origin and its reference angle; a slide; and a hinge that mimics it.
MJCF = """<mujoco><compiler angle="radian"/><worldbody>
<body name="base" pos="0.1 0 0.3" euler="0 1.5707963267948966 0">
  <joint name="a" axis="0 0 1" pos="0.05 0 0" ref="0.3"/><joint name="b" axis="0 1 0" range="-1 1"/>
  <geom type="box" size="0.1 0.2 0.05" pos="0.1 0 0.1"/>
  <body pos="0.3 0.1 0" euler="0.3 0 0.5"><joint name="c" type="slide" axis="1 0 0" ref="0.1"/>
    <geom type="box" size="0.1 0.04 0.05" pos="0.1 0 0"/>
    <body name="tip" pos="0.2 0 0"><joint name="d" axis="1 1 0"/><geom type="box" size="0.03 0.1 0.05" pos="0 0.1 0"/>
</body></body></body></worldbody>
<equality><joint joint1="d" joint2="c" polycoef="0.2 -2 0 0 0"/></equality></mujoco>"""


def export(command, dynamics):
    dynamics.save("a.dynamics")
    code, result = command("export", "a.dynamics", "--format", "urdf", "--json")
    assert code == 0
    return result["file"]


def torques(model, states):
    data = model.createData()
    return np.array([pinocchio.rnea(model, data, *state).copy() for state in zip(*states, strict=True)])


def assert_possible(model):
    for inertia in model.inertias[1:]:
        moments = np.linalg.eigvalsh(inertia.inertia)
        assert inertia.mass > 0
        assert moments[0] > 0
        assert moments[2] < moments[0] + moments[1]


def test_the_exported_robot_has_the_true_torques_and_friction(command, seed):
    model = pinocchio.buildModelFromUrdf(export(command, trained(seed)))
    assert_possible(model)
    states = waves(seed, np.arange(200) / 10)
    truth = rigid_torques(states, 1.15) + ROTORS * states[2]
    assert np.linalg.norm(torques(model, states) - truth) < 0.25 * np.linalg.norm(
        rigid_torques(states) - truth
    )
    # The first joint bears next to no load, which leaves its friction at 0.5 rad/s plain.
    assert model.friction[0] + 0.5 * model.damping[0] == pytest.approx(
        COULOMB[0] * (1 + 0.7 * 0.5**0.7), rel=0.1
    )


@pytest.mark.parametrize("robot", ["ur10e", "kuka_lwr4", "tx40"])
def test_real_robots_get_possible_inertias_and_keep_all_else(command, shared, robot):
    path = export(command, accuracy.trained(shared, f"{robot}/train"))
    assert_possible(pinocchio.buildModelFromUrdf(path))

    def rest(path):
        root = ElementTree.parse(path).getroot()
        for part in root:
            part[:] = [child for child in part if child.tag not in ("inertial", "dynamics")]
        return ElementTree.canonicalize(ElementTree.tostring(root), strip_text=True)

    assert rest(path) == rest(shared / "robots" / robot / "robot.urdf")


def test_links_on_a_joint_that_was_not_learned_keep_their_mass_and_count_once(command):
    recording = record(0, 30)
    recording.positions[:, 3] = 0
    states = [each * [1, 1, 1, 0] for each in waves(0, recording.times_s)]
    dynamics = hil.Dynamics(URDF, JOINTS[:3])
    dynamics.learn(recording.times_s, states[0][:, :3], rigid_torques(states, 1.15)[:, :3])
    model = pinocchio.buildModelFromUrdf(export(command, dynamics))
    assert model.inertias[4].mass == pytest.approx(0.9)
    np.testing.assert_allclose(torques(model, states)[:, :3], rigid_torques(states, 1.15)[:, :3], atol=0.1)


def test_a_robot_from_mjcf_keeps_its_geometry(command):
    Path("robot.xml").write_text(MJCF)
    original = hil.Dynamics("robot.xml")
    exported = hil.Dynamics(export(command, original), original.joints)
    # A point mass on each link's joint feels every axis, origin and mimic above it.
    states = np.random.default_rng(0).normal(size=(3, 20, 3))
    masses = [
        link_regressor(robot, *states)[..., [10 * i for i, link in enumerate(robot.links) if link.joint >= 0]]
        for robot in (original.robot, exported.robot)
    ]
    np.testing.assert_allclose(*masses, atol=1e-6)
    times_s = np.arange(200) / 100
    motion = 0.3 * np.sin(np.outer(times_s, [1, 2, 3]))
    expected = original.predict(times_s, motion)
    np.testing.assert_allclose(
        exported.predict(times_s, motion), expected, atol=0.15 * np.abs(expected).max()
    )


def test_a_model_without_links_is_refused(command):
    hil.Dynamics(n_joints=2).save("a.dynamics")
    code, text = command("export", "a.dynamics", "--format", "urdf")
    assert (code != 0, "without a model file" in text, Path("a.urdf").exists()) == (True, True, False)
