"""What published robots showed in the mock, the guard, the sweep and the learner, each on a small rig."""

import numpy as np
import pytest

import hil
from hil.log.tape import Tape
from hil.mock.plant import MujocoPlant
from hil.mock.setup import MockSetup
from hil.rig_files import parse_rig

PENDULUM = """<mujoco><worldbody><body pos="0 0 1"><joint name="swing" axis="{axis}"/>
<geom pos="{length_m} 0 0" size="0.02" mass="{mass_kg}"/></body></worldbody></mujoco>"""


@pytest.fixture
def pendulum(tmp_path):
    def make(axis="0 1 0", length_m=0.5, mass_kg=2, tables=None, **keys):
        (tmp_path / "model.xml").write_text(PENDULUM.format(axis=axis, length_m=length_m, mass_kg=mass_kg))
        drive = {
            "profile": "cia402-torque",
            "link": "bus",
            "node": 1,
            "position_scale": 6e-6,
            "torque_scale": 0.03,
        }
        joint = {
            "name": "swing",
            "position_limits": [-3, 3],
            "speed_limit": 3,
            "torque_limit": 30,
            "kp": 100,
            "kd": 10,
        }
        joints = [joint | {"holds_when_disabled": False, "drive": drive} | keys]
        return parse_rig(
            {"format": 2, "model": "model.xml", "links": {"bus": {}}, "joints": joints, **(tables or {})},
            tmp_path,
        )

    return make


def test_a_joint_without_a_brake_has_fallen_once_it_has_rested(pendulum):
    with hil.Robot(pendulum(tables={"mock": {"rested_s": 0.4}}), fast=True) as robot:
        assert robot.read("position_true")[0] > 0.5


def test_a_joint_that_is_lowered_from_upright_is_no_runaway(pendulum, seed):
    """Its weight's lever grows as it sinks, so it gathers speed while the hold's fading spring is stretched."""
    rig = pendulum(
        home=-1.1,
        speed_limit=6,
        torque_limit=20,
        kp=200,
        kd=6,
        tables={"task": {"kind": "sweep", "range_share": 0.05}},
    )
    assert hil.run_task(rig, 1, fast=True, seed=seed).fault is None


def test_a_joint_that_is_lowered_faster_than_its_speed_limit_keeps_its_damper(pendulum, seed):
    rig = pendulum(home=-0.5, speed_limit=0.5, kp=150, kd=6)
    assert hil.run_task(rig, 1, fast=True, seed=seed).fault is None


def test_a_slow_joint_with_a_wide_range_is_swept_within_its_speed_limit(pendulum, seed):
    hil.run_task(pendulum("0 0 1", speed_limit=0.3), 3, fast=True, seed=seed, listeners=[tape := Tape()])
    assert 0.02 < np.abs(tape.rows()["velocity_desired"]).max() < 0.25


def test_a_light_link_on_a_strong_motor_is_learned_without_a_false_contact(pendulum, seed):
    """Its friction is a hundred times what the link's mass would suggest. The rotor tells of that."""
    keys = {"length_m": 0.1, "mass_kg": 0.1, "rotor_inertia": 0.15, "speed_limit": 1, "kp": 30, "kd": 3}
    alone, learning = (
        hil.run_task(pendulum("0 0 1", tables={"learner": {"name": name}}, **keys), 12, fast=True, seed=seed)
        for name in ("none", "auto")
    )
    assert learning.is_clean
    assert learning.error_rms < alone.error_rms / 2


def test_sticking_within_the_friction_that_the_rig_states_is_no_shortfall(pendulum, seed):
    rig = pendulum("0 0 1", dry_friction=11, kp=60, tables={"learner": {"name": "none"}})
    assert hil.run_task(rig, 8, fast=True, seed=seed).is_clean


FOUR_BAR = """<mujoco><compiler angle="radian"/>
<default><joint axis="0 0 1"/><geom type="capsule" size="0.01"/></default>
<worldbody><body pos="0 0 1"><joint name="crank" range="0 1.2"/><geom fromto="0 0 0 0 0.1 0"/>
  <body name="coupler" pos="0 0.1 0"><joint name="pin" stiffness="0.01" springref="2"/>
  <geom fromto="0 0 0 0.3 0 0"/></body></body>
<body name="rocker" pos="0.3 0 1"><joint name="pivot"/><geom fromto="0 0 0 0 0.1 0"/></body></worldbody>
<equality><connect body1="coupler" body2="rocker" anchor="0.3 0 0"/></equality>
<actuator><motor joint="crank" ctrlrange="-1 1"/></actuator></mujoco>"""


@pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")
def test_a_closed_loop_starts_closed_at_a_home_away_from_the_files_pose(tmp_path):
    (tmp_path / "model.xml").write_text(FOUR_BAR)
    rig = hil.init_rig(tmp_path / "model.xml", tmp_path / "rig.toml").rig
    assert (rig.joint_names, rig.home[0] > 0.3) == (["crank"], True)
    plant = MujocoPlant(MockSetup(rig), None, np.random.default_rng(0))
    assert plant.bodies.data.qpos == pytest.approx(rig.home * [1, -1, 1], abs=1e-6)  # It is a parallelogram.
    assert hil.run_task(rig, 1, fast=True).is_clean


FLAT_FOUR_BAR = """<mujoco><compiler angle="radian"/>
<default><joint axis="0 0 1"/><geom type="capsule" size="0.01"/></default>
<worldbody><body pos="0 0 1"><joint name="crank" range="{range}"/><geom fromto="0 0 0 0.1 0 0"/>
  <body name="coupler" pos="0.1 0 0"><joint name="pin"/><geom fromto="0 0 0 0.3 0 0"/>
  <joint name="spring" type="slide" axis="1 0 0" stiffness="1e4"/></body></body>
<body name="rocker" pos="0.3 0 1"><joint name="pivot" range="{range}"/><geom fromto="0 0 0 0.1 0 0"/></body>
</worldbody><equality><connect body1="coupler" body2="rocker" anchor="0.3 0 0"/></equality>
<actuator><motor joint="crank" ctrlrange="-1 1"/></actuator></mujoco>"""


@pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")
@pytest.mark.parametrize("limits", ["0.3 2", "-2 -0.3"])
def test_a_loop_drawn_at_its_dead_centre_starts_within_its_stops_and_with_slack_springs(tmp_path, limits):
    (tmp_path / "model.xml").write_text(FLAT_FOUR_BAR.format(range=limits))
    rig = hil.init_rig(tmp_path / "model.xml", tmp_path / "rig.toml").rig
    plant = MujocoPlant(MockSetup(rig), None, np.random.default_rng(0))
    assert plant.bodies.data.qpos == pytest.approx(rig.home * [1, -1, 0, 1], abs=1e-6)


def test_a_joint_that_falls_slowly_is_caught_and_not_waited_for(pendulum, seed):
    with hil.Robot(pendulum(tables={"mock": {"rested_s": 0.04}}), fast=True, seed=seed) as robot:
        assert robot.read("velocity")[0] > 0.6
        robot.arm()
        robot.wait(1)
        assert robot.read("position_true")[0] < 0.3  # It hangs at 1.57.


@pytest.mark.parametrize("learner", ["none", "auto"])
def test_a_joint_that_keeps_sinking_above_its_speed_limit_is_braked_before_it_runs(pendulum, learner, seed):
    keys = {"speed_limit": 0.06, "viscous_friction": 100, "kp": 1000, "kd": 300, "rotor_inertia": 5}
    rig = pendulum(tables={"learner": {"name": learner}}, **keys)
    with hil.Robot(rig, fast=True, seed=seed) as robot:
        robot.wait(0.5)
        assert robot.read("velocity")[0] > 0.06
        robot.arm()
        armed_at = robot.read("position_true")[0]
        robot.wait(3)
        assert abs(robot.read("position_true")[0] - armed_at) < 0.015  # Its weight stretches kp by 0.01.


def test_a_turntable_is_scored_by_its_joint(pendulum):
    result = hil.run_task(pendulum("0 0 1", length_m=0, rotor_inertia=0.2), 2, fast=True)
    assert (result.error_name, result.error_unit) == ("joint error", "rad")
    assert result.error_rms > 1e-4


def test_a_range_factor_scales_its_joints_swing(pendulum):
    def swing(**factors):
        task = {"kind": "sweep", "range_share": 0.04, "range_factors": factors}
        hil.run_task(pendulum("0 0 1", tables={"task": task}), 2, fast=True, listeners=[tape := Tape()])
        rows = tape.rows()
        return np.ptp(rows["position_desired"][rows["mode"] == hil.Mode.RUNNING])

    assert (swing(swing=2), swing(swing=0)) == pytest.approx((2 * swing(), 0), abs=1e-3)
    with pytest.raises(ValueError, match=r"task\.range_factors: 'knee' is none of swing"):
        swing(knee=2)
