"""A rig's rotor inertia and friction, in place of the model's."""

import numpy as np
import pytest
from rig_samples import edited

import hil
from hil.description.reader import read_description
from hil.description.source import Transmission
from hil.dynamics.geometry import read_robot
from hil.log.tape import Tape
from hil.tasks.tracking.rigid_body import RigidBodyDynamics

GEARED = """<mujoco><worldbody>
<body><joint name="a" armature="0.1" damping="1" frictionloss="0.3"/><geom size="0.1"/></body>
<body><joint name="b" armature="0.2" damping="2" frictionloss="0.5"/><geom size="0.1"/></body>
</worldbody><equality><joint joint1="b" joint2="a" polycoef="0 -2 0 0 0"/></equality>
<actuator><motor joint="a" gear="10" armature="0.003" damping="0.01"/></actuator></mujoco>"""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (Transmission(), (0.1 + 0.3 + 4 * 0.2, 0.3 + 2 * 0.5, 1 + 1 + 4 * 2)),
        (Transmission(rotor_inertia=0.05), (0.05, 1.3, 10)),
        (Transmission(0, 0.7, 3), (0, 0.7, 3)),
    ],
)
def test_a_value_stands_for_the_joint_with_its_followers_and_actuators(tmp_path, given, expected):
    (path := tmp_path / "geared.xml").write_text(GEARED)
    (joint,) = read_robot(path, None, None, {"a": given}).joints
    assert (joint.rotor_inertia, joint.dry_friction, joint.damping) == pytest.approx(expected)
    with pytest.raises(ValueError, match="'b' is not among the driven joints"):
        read_description(path, ["a"], {"b": given})


def test_the_keys_reach_the_mock_the_learner_and_the_nominal_torques():
    def edit(data):
        data["joints"][0] |= {"rotor_inertia": 0.3, "dry_friction": 1.0, "viscous_friction": 2.0}

    plain, rig = hil.load_rig("desk_arm"), edited("desk_arm", edit)
    state = np.zeros((4, 3))
    state[1:3, 0] = 0.5, 4
    before, after = (
        RigidBodyDynamics(each.model_file, rig.limits()).evaluate(state)[0] for each in (plain, rig)
    )
    assert after - before == pytest.approx([0.5 * 2 + 4 * 0.3, 0, 0])

    def identified(rig):
        result = hil.run_task(rig, 8, fast=True, listeners=[tape := Tape()])
        rows = tape.rows()
        rows = rows.where(
            (rows["mode"] == hil.Mode.RUNNING) & (np.abs(rows["velocity"][:, 0]) > 0.2) & (rows["time_s"] > 3)
        )
        speed, acceleration = rows["velocity_desired"][:, 0], rows["acceleration_desired"][:, 0]
        terms = np.column_stack([acceleration, np.sign(speed), speed, rows["position"][:, 0]])
        return result.model.robot.joints[0], np.linalg.lstsq(terms, rows["torque_applied"][:, 0])[0][:3]

    (_, before), (joint, after) = identified(plain), identified(rig)
    assert (joint.rotor_inertia, joint.dry_friction, joint.damping) == (0.3, 1, 2)
    assert after - before == pytest.approx([0.3, 1, 2], rel=0.15)


def test_gazebos_limits_for_a_joint_without_stops_are_none(tmp_path):
    model = hil.load_rig("desk_arm").model.read_text()
    (path := tmp_path / "arm.urdf").write_text(
        model.replace('lower="-2.1" upper="2.1"', 'lower="-1e16" upper="1e16"')
    )
    assert [joint.limits for joint in hil.Dynamics(path).robot.joints] == [None, (-0.6, 2.1), (-2.6, 0.3)]
