"""The rigid-body baselines of the learned inverse dynamics, the residual learner, and the payload."""

import mujoco
import numpy as np
import pytest
from rig_samples import load

import hil
from hil.bodies import Bodies
from hil.rig_files import BUILT_IN
from hil.tasks.tracking.rigid_body import RigidBodyDynamics


def error_m(seconds, **changes):
    result = hil.run_task(hil.load_rig("arm", **changes), seconds, fast=True, seed=7)
    assert result.fault is None
    return result.error_rms


def true_parameters(model):
    links = []
    for body in np.unique(model.dof_bodyid):
        mass, centre, axes = model.body_mass[body], model.body_ipos[body], np.zeros(9)
        mujoco.mju_quat2Mat(axes, model.body_iquat[body])
        inertia = axes.reshape(3, 3) @ np.diag(model.body_inertia[body]) @ axes.reshape(3, 3).T
        inertia += mass * (centre @ centre * np.eye(3) - np.outer(centre, centre))
        links += [mass, *mass * centre, *inertia[[0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]]]
    return np.array(
        [
            *links,
            *np.ravel(
                [
                    [armature, damping, 0, 0, 0]
                    for armature, damping in zip(model.dof_armature, model.dof_damping, strict=True)
                ]
            ),
        ]
    )


@pytest.mark.parametrize("name", ["arm", "reach", "desk_arm", "gantry", "boom"])
def test_the_regressor_times_the_true_parameters_is_mujocos_inverse_dynamics(name):
    rig = load(name)
    dynamics, parameters = (
        RigidBodyDynamics(rig.model_file, rig.limits()),
        true_parameters(Bodies(rig.model_file).model),
    )
    for state in np.random.default_rng(0).normal(0, 2, (10, 4 * len(rig.joints))):
        torques, regressor = dynamics.evaluate(state)
        np.testing.assert_allclose(regressor @ parameters, torques, atol=1e-9)


def test_the_fit_finds_the_friction_that_the_nominal_model_lacks():
    alone, nominal, fitted = (
        error_m(8, learner={"name": name}) for name in ("none", "nominal", "rigid-body")
    )
    assert fitted < 0.8 * nominal
    assert nominal < 0.5 * alone


@pytest.mark.parametrize("name", ["desk_arm", "gantry", "boom"])
@pytest.mark.parametrize("learner", [{"name": "rigid-body"}, {"residual": True}])
def test_they_serve_a_urdf_a_slide_and_a_spool_too(name, learner):
    helped, alone = (
        hil.run_task(load(name, learner=each), 10, fast=True) for each in (learner, {"name": "none"})
    )
    assert helped.fault is None
    assert helped.error_rms < alone.error_rms / 8


@pytest.mark.parametrize("seconds", [10, 20])
def test_the_actuators_memory_is_worth_fitting(seconds):
    without, default = (
        error_m(seconds, learner={"name": "rigid-body"} | change) for change in ({"memory_s": 0}, {})
    )
    assert default < 0.6 * without


def test_the_fitted_model_stops_learning_when_told():
    with hil.Robot(hil.load_rig("arm", learner={"name": "rigid-body"}), fast=True) as robot:
        robot.arm()
        robot.perform(0.5)
        robot.set_learning(False)
        robot.perform(0.05)
        learned = robot.read("samples_learned")
        robot.perform(0.5)
        assert robot.read("samples_learned") == learned > 0


def test_the_residual_learner_mends_a_wrong_nominal_model(tmp_path):
    wrong = tmp_path / "wrong.xml"
    wrong.write_text((BUILT_IN / "arm.xml").read_text().replace('mass="1.0"', 'mass="2.0"'))
    nominal = error_m(8, learner={"name": "nominal", "model": wrong})
    assert nominal > 1.3 * error_m(8, learner={"name": "nominal"})
    assert error_m(8, learner={"residual": True, "model": wrong}) < 0.4 * nominal


def test_an_empty_residual_leaves_the_nominal_model():
    torques = []
    for learner in ({"name": "nominal"}, {"residual": True}):
        with hil.Robot(hil.load_rig("arm", learner=learner), fast=True) as robot:
            if "residual" in learner:
                robot.set_learning(False)
            robot.arm()
            robot.wait(0.2)
            torques.append(robot.read("torque_learned"))
    assert np.abs(torques[0]).max() > 10
    np.testing.assert_allclose(*torques, atol=0.05)


def test_a_payload_weighs_on_the_joints_as_a_mass_at_the_hand_would(seed):
    faults = [{"kind": "payload", "at_s": 3, "duration_s": 3, "amount": 1.0}]
    joints = [
        joint.model_dump(exclude_unset=True)
        | {"mock": {"coulomb_share": 0, "hose_share": 0, "torque_bias_share": 0}}
        for joint in hil.load_rig("arm").joints
    ]
    rig = hil.load_rig("arm", joints=joints, learner={"name": "nominal"}, mock={"faults": faults})
    with hil.Robot(rig, fast=True, seed=seed) as robot:
        robot.arm()
        for mass_kg in (0, 1, 0):
            robot.wait(2.95)
            position = robot.read("position_true")
            own = RigidBodyDynamics(rig.model_file, rig.limits()).evaluate(
                np.concatenate([position, np.zeros(21)])
            )[0]
            expected = own + 9.81 * mass_kg * Bodies(rig.model_file).hands(position)[1][0, 2]
            np.testing.assert_allclose(robot.read("torque_applied"), expected, atol=0.5)
        with pytest.raises(ValueError, match="payload's amount"):
            robot.inject("payload", amount=-1)
