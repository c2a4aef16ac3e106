"""The geared actuator and the surroundings, measured as an engineer would: by moving a joint and reading its torque."""

import numpy as np
import pytest
from rig_samples import edited

from hil.log.tape import Tape

TURN, LIFT = 0, 1  # Gravity loads the second alone.
LIMIT_NM, SPEED_LIMIT_RAD_S = 15, 8


def geared(**gear):
    def edit(data):
        exact = {"hose_share": 0, "cogging_share": 0, "torque_constant_error": 0, "encoder_bias_counts": 0}
        data["joint_defaults"] |= {"holds_when_disabled": True}
        data["joint_defaults"]["mock"] = {
            "actuator": "geared",
            "gear": {"day_spread": 0, "warm_loss": 0} | gear,
            **exact,
        }
        data["learner"] = {"name": "none"}

    return edited("desk_arm", edit)


def friction_nm(robot, tape, joint, speed_rad_s):
    """Half of the difference between the torques there and back, and their mean."""
    torques, span_rad = [], 0.8
    for sign in (1, -1):
        start, end = (robot.rig.home + side * sign * span_rad / 2 * np.eye(3)[joint] for side in (-1, 1))
        robot.move_to(start)
        robot.wait()
        times_s = np.linspace(0.1, 1, 10) * span_rad / speed_rad_s
        steady = np.tile(sign * speed_rad_s * np.eye(3)[joint], (10, 1))
        robot.follow(times_s, start + times_s[:, None] * steady, steady, 0 * steady)
        robot.move_to(end + 0.05 * steady[0] / speed_rad_s, 0.5)
        robot.wait()
        robot.session.recorder.catch_up()
        rows = tape.take()
        is_steady = np.isclose(rows["velocity_desired"][:, joint], sign * speed_rad_s, atol=1e-6)
        is_central = np.abs(rows["position"][:, joint] - robot.rig.home[joint]) < 0.15
        torques.append(rows["torque_applied"][is_steady & is_central, joint].mean())
    return (torques[0] - torques[1]) / 2, (torques[0] + torques[1]) / 2


@pytest.mark.parametrize(("joint", "speed_rad_s"), [(TURN, 0.1), (TURN, 0.5), (LIFT, 0.2)])
def test_friction_grows_with_speed_and_load(mock_robot, joint, speed_rad_s):
    robot = mock_robot(geared(), listeners=[tape := Tape()])
    robot.arm()
    friction, load = friction_nm(robot, tape, joint, speed_rad_s)
    viscous = 0.2 * LIMIT_NM * (speed_rad_s / SPEED_LIMIT_RAD_S) ** 0.75
    assert (abs(load) > 1) == (joint == LIFT)
    assert friction == pytest.approx(0.05 * LIMIT_NM + viscous + 0.08 * abs(load), rel=0.04)


def test_friction_differs_between_seeds_and_falls_as_the_gear_warms(mock_robot):
    def cold_and_warm_nm(seed):
        robot = mock_robot(
            geared(day_spread=0.08, warm_loss=0.3, warming_s=20), seed=seed, listeners=[tape := Tape()]
        )
        robot.arm()
        cold = friction_nm(robot, tape, TURN, 0.5)[0]
        robot.perform(20)
        robot.wait()
        return cold, friction_nm(robot, tape, TURN, 0.5)[0]

    (cold, warm), (other, _) = cold_and_warm_nm(0), cold_and_warm_nm(1)
    assert 0.7 * cold < warm < 0.97 * cold
    assert abs(other / cold - 1) > 0.005


def test_behind_its_brake_a_joint_yields_by_its_backlash_and_its_spring(mock_robot):
    robot = mock_robot(geared(backlash_rad=0.01))
    positions = []
    for torque_nm in (3, -3):
        robot.inject("push", "turn", amount=torque_nm)
        robot.wait(4)
        positions.append(robot.read("position_true")[TURN])
    assert positions[0] - positions[1] == pytest.approx(0.01 + 6 / LIMIT_NM * 0.025, rel=0.05)


@pytest.mark.parametrize("actuator", ["electric", "geared"])
def test_a_push_is_borne_by_the_feedback_and_an_obstacle_stops_the_joint_on_one_side(mock_robot, actuator):
    def edit(data):
        data["joint_defaults"]["mock"] = {"actuator": actuator, "hose_share": 0}
        data["learner"], data["guard"] = {"name": "none"}, {"breakaway_share": 1}

    robot = mock_robot(edited("desk_arm", edit))
    robot.arm()
    robot.inject("push", "turn", amount=5, duration_s=2)
    robot.wait(1.9)
    assert robot.read("torque_applied")[TURN] == pytest.approx(-5, abs=1.3)  # Friction bears the rest.
    robot.wait(1)
    robot.move_to(robot.read("position_desired") + np.array([0.3, 0, 0]), 2)
    robot.wait(1)
    robot.inject("obstacle", "turn")
    met_at = robot.read("position_true")[TURN]
    robot.wait()
    assert robot.read("position_true")[TURN] == pytest.approx(met_at, abs=0.002)
    robot.move_to(robot.read("position_desired") - [0.5, 0, 0], 2)
    robot.wait()
    assert robot.read("position_true")[TURN] < met_at - 0.2
