import mujoco
import numpy as np
import pytest
from model_samples import G, joint, link, mimic, moment_kg_m, pendulum, rig_of, torques, urdf

import hil
from benchmarks.descriptions import differences
from hil.bodies import Bodies
from hil.description.notes import ModelWarning
from hil.log.tape import Tape
from hil.mock.build import SharedState
from hil.mock.plant import MujocoPlant
from hil.mock.setup import MockSetup
from hil.tasks.tracking.rigid_body import RigidBodyDynamics

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")

# A chain of mimic joints, declared before their leaders, of both kinds, beside an unlisted and a continuous joint.
LINKAGE = urdf(
    *(link(name, mass) for name, mass in zip("abcdef", (1.2, 0.8, 0.5, 0.4, 0.3, 0.2), strict=True)),
    joint("rod", "c", "d", "prismatic", "0.6 0 0.8", more=mimic("level", 0.1, 0.02)),
    joint("level", "b", "c", more=mimic("pitch", -0.7, 0.2)),
    joint("yaw", "base", "a", "continuous", "0 0 1"),
    joint("pitch", "a", "b"),
    joint("spare", "d", "e", axis="1 0 0"),
    joint("latch", "e", "f", more=mimic("spare", 2, 0.4)),
)
LEVELLED = pendulum(
    link("plate", 0.5), joint("level", "bob", "plate", more=mimic("pitch", -1) + '<dynamics damping="0.2"/>')
)


def mjcf(inner="", root="", tail=""):
    return f"""<mujoco><compiler angle="radian"/><default><geom pos="0.1 0 0" size="0.05" mass="1"/></default>
    <worldbody><body name="base">{root}<geom/><body name="bob"><joint name="pitch" axis="0 1 0"/><geom/>
    <body name="plate" pos="0.3 0 0">{inner}<geom/></body></body></body></worldbody>{tail}</mujoco>"""


def plant_of(rig):
    setup = MockSetup(rig)
    shared = SharedState(setup)
    with shared.file:
        return MujocoPlant(setup, shared.schedule.faults_of("host"), np.random.default_rng(0))


def trace(rig, target):
    tape = Tape()
    with hil.Robot(rig, fast=True, listeners=[tape]) as robot:
        robot.arm()
        robot.move_to(target, 0.8)
        robot.wait()
        robot.wait(0.3)
    return tape.rows()["position_true"]


def test_hands_jacobians_and_torques_are_pinocchios(tmp_path):
    rig = rig_of(tmp_path / "a.urdf", LINKAGE, ["pitch", "yaw"], hand="f")
    assert differences(rig).max() < 1e-9


@pytest.mark.parametrize("multiplier", ["-0.7", "0"])
def test_the_mocks_links_stay_where_the_linkage_puts_them(tmp_path, multiplier):
    """Cameras and inertial sensors ride on these poses. With no drives the arm falls."""
    rig = rig_of(tmp_path / "a.urdf", LINKAGE.replace("-0.7", multiplier), ["pitch", "yaw"], hand="f")
    falling = plant_of(rig).bodies
    mujoco.mj_step(falling.model, falling.data, 1000)
    mujoco.mj_kinematics(falling.model, falling.data)
    position = [falling.data.joint(name).qpos[0] for name in rig.joint_names]
    assert position[0] > 0.2
    np.testing.assert_allclose(
        falling.body(None, "hand").xpos, Bodies(rig.model_file).hands(position)[0][0], atol=1e-5
    )


def test_the_regressor_spans_the_torques_of_a_linkage(tmp_path):
    rig = rig_of(tmp_path / "a.urdf", LINKAGE, ["pitch", "yaw"])
    dynamics = RigidBodyDynamics(rig.model_file, rig.limits())
    samples = [dynamics.evaluate(state) for state in np.random.default_rng(0).normal(0, 1, (200, 8))]
    wanted, regressor = (np.concatenate(part) for part in zip(*samples, strict=True))
    parameters = np.linalg.lstsq(regressor[:200], wanted[:200], rcond=1e-10)[0]
    np.testing.assert_allclose(regressor[200:] @ parameters, wanted[200:], atol=1e-8)


def test_a_rig_may_drive_the_linkage_from_its_follower(tmp_path):
    by_leader = rig_of(tmp_path / "a.urdf", LINKAGE, ["pitch", "yaw"], hand="f")
    by_follower = rig_of(tmp_path / "a.urdf", LINKAGE, ["level", "yaw"], hand="f")
    pitch, level = [0.5, 0.3], [-0.7 * 0.5 + 0.2, 0.3]
    np.testing.assert_allclose(
        Bodies(by_follower.model_file).hands(level)[0], Bodies(by_leader.model_file).hands(pitch)[0]
    )
    assert -0.7 * torques(by_follower, level)[0] == pytest.approx(torques(by_leader, pitch)[0])


@pytest.mark.parametrize(
    ("text", "joints", "message"),
    [
        (LEVELLED, ["pitch", "level"], "joints.level: a mimic or equality makes it move with pitch"),
        (LEVELLED.replace('multiplier="-1"', 'multiplier="0"'), ["level"], "stand still"),
        (LEVELLED.replace('multiplier="-1"', 'multiplier="half"'), ["pitch"], "'half', not a number"),
        (LEVELLED.replace("</joint>", mimic("level", 2) + "</joint>", 1), ["pitch"], "contradict"),
    ],
    ids=range(4),
)
def test_couplings_that_cannot_be_obeyed_are_refused(tmp_path, text, joints, message):
    with pytest.raises(ValueError, match=message):
        Bodies(rig_of(tmp_path / "a.urdf", text, joints).model_file)


def test_an_mjcf_equality_is_a_mimic_joint_that_counts_from_the_references(tmp_path):
    equality = '<equality><joint joint1="level" joint2="pitch" polycoef="0.2 -0.5 0 0 0"/></equality>'
    rig = rig_of(tmp_path / "a.xml", mjcf('<joint name="level" axis="0 1 0" ref="0.3"/>', tail=equality))
    expected = -G * (0.4 * np.cos(0.6) + 0.5 * 0.1 * np.cos(0.2 + 0.5 * 0.6))
    assert torques(rig, 0.6)[0] == pytest.approx(expected)


def test_the_mock_moves_a_linkage_as_it_does_the_equivalent_single_link(tmp_path):
    """A plate that stays level weighs on the arm as a point mass at its pivot does."""
    point = link("plate", 0.5, 'ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"')
    single = pendulum(point, joint("mount", "bob", "plate", "fixed", xyz="0.2 0 0"))
    single = single.replace("</joint>", '<dynamics damping="0.2"/></joint>', 1)
    # Centred on its pivot, the plate's own inertia never turns.
    linkage = LEVELLED.replace('"plate"><inertial><origin xyz="0.1', '"plate"><inertial><origin xyz="0')
    ours, expected = (
        trace(rig_of(tmp_path / "a.urdf", text, learner={"name": "none"}), [0.9])
        for text in (linkage, single)
    )
    assert np.ptp(expected) > 0.8
    np.testing.assert_allclose(ours, expected, atol=2e-4)


def test_a_massless_follower_passes_a_payload_to_its_leader(tmp_path, seed):
    text = pendulum(
        '<link name="plate"/><link name="pad"/>',
        joint("level", "bob", "plate", more=mimic("pitch", -1)),
        joint("mount", "plate", "pad", "fixed"),
    )
    rig = rig_of(tmp_path / "a.urdf", text, hand="pad", learner={"name": "none"})
    with hil.Robot(rig, fast=True, seed=seed) as robot:
        robot.arm()
        robot.inject("payload", amount=2.0)
        robot.wait(2)
        (sag,) = robot.read("position_true")
    friction = 0.6  # N·m
    assert 40 * sag == pytest.approx(G * (0.1 + 2 * 0.3) * np.cos(sag), abs=friction)


@pytest.mark.parametrize(
    "text",
    [
        pendulum('<link name="ground"/>', joint("root", "ground", "base", "floating")),
        pendulum('<link name="ground"/>', joint("root", "ground", "base", "planar", "0 1 0")),
        mjcf(root="<freejoint/>", tail='<keyframe><key qpos="0 0 1 1 0 0 0 0"/></keyframe>'),
        mjcf(root="<freejoint/>", tail='<option gravity="0 0 0"/>'),
        mjcf(
            '<joint name="spare" stiffness="1"/>',
            tail='<tendon><fixed name="t"><joint joint="spare" coef="1"/></fixed></tendon>'
            '<actuator><motor tendon="t"/></actuator><sensor><jointpos joint="spare"/></sensor>',
        ),
    ],
    ids=["floating", "planar", "free", "free without gravity", "unlisted"],
)
def test_floating_and_unlisted_joints_are_fixed_and_the_mock_has_weight(tmp_path, text):
    rig = rig_of(tmp_path / "a.xml", text)
    with pytest.warns(ModelWarning, match="fixed"):
        moment = moment_kg_m(rig)
    assert moment == pytest.approx(0.5 if "mujoco" in text else 0.1)
    bodies = plant_of(rig).bodies
    assert bodies.data.qfrc_bias == pytest.approx([-G * moment])


def test_gravity_that_a_fixed_robot_turns_off_stays_off_and_is_reported(tmp_path):
    with pytest.warns(ModelWarning, match="gravity off"):
        assert (
            moment_kg_m(rig_of(tmp_path / "a.xml", mjcf(tail='<option><flag gravity="disable"/></option>')))
            == 0
        )


def test_an_unlisted_joint_with_a_spring_stays_passive(tmp_path):
    rig = rig_of(tmp_path / "a.xml", mjcf('<joint name="flex" axis="0 1 0" stiffness="50"/>'))
    with pytest.warns(ModelWarning, match="Passive.*flex"):
        assert Bodies(rig.model_file).model.nv == 2


def test_a_closed_loop_is_simulated_and_gives_no_nominal_torques(tmp_path):
    text = """<mujoco><default><joint axis="0 1 0"/><geom size="0.05" mass="1"/></default><worldbody>
    <body><joint name="pitch"/><geom pos="0.1 0 0"/>
    <body name="rod" pos="0.3 0 0"><joint name="pin"/><geom/></body></body>
    <body name="rocker" pos="0 0 0.2"><joint name="pivot"/><geom pos="0.1 0 0"/></body></worldbody>
    <equality><connect body1="rocker" body2="rod" anchor="0.3 0 0"/></equality></mujoco>"""
    rig = rig_of(tmp_path / "a.xml", text)
    bodies = plant_of(rig).bodies
    mujoco.mj_step(bodies.model, bodies.data, 500)
    assert bodies.data.qpos[0] > 0.2
    assert bodies.data.qpos[2] == pytest.approx(bodies.data.qpos[0], abs=0.01)
    with pytest.raises(ValueError, match="closes a loop through pitch, pin, pivot"):
        RigidBodyDynamics(rig.model_file, rig.limits())


def test_a_continuous_joint_has_no_stops_in_the_mock(tmp_path):
    rig = rig_of(tmp_path / "a.urdf", pendulum().replace("revolute", "continuous"))
    assert not plant_of(rig).bodies.model.jnt_limited.any()
