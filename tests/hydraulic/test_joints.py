"""Joints of several nodes on the mock: what they measure, how they learn, and how they fail."""

import numpy as np
import pytest
from rig_samples import edited, load

import hil
from benchmarks import faults
from hil.log.tape import Tape
from hil.tasks.tracking.rigid_body import RigidBodyDynamics

RIG = load("excavator")


def truth(robot):
    return robot.session.backend.shared.truth()


def test_it_learns_as_the_others_do(seed):
    learned, alone = (
        hil.run_task(load("excavator", learner={"name": name}), 20, fast=True, seed=seed)
        for name in ("auto", "none")
    )
    assert (learned.fault, alone.fault) == (None, None)
    assert learned.error_rms < alone.error_rms / 10


def test_measured_torques_and_positions_are_the_machines(seed):
    """Driver and mock each work the linkage out in their own way, and MuJoCo says what the motion needs."""
    ideal = {"coulomb_share": 0, "viscous_share": 0, "hose_share": 0, "torque_bias_share": 0}
    ideal["torque_noise_share"] = 0  # It would be 3 % of the little that slewing needs.
    ideal["cylinder"] = {"seal_preload_share": 0, "seal_pressure_share": 0}
    rig = load(
        "excavator", joint_defaults={"mock": ideal}, task={"range_share": 0.9}, learner={"name": "nominal"}
    )
    tape = Tape()
    with hil.Robot(rig, fast=True, seed=seed, listeners=[tape]) as robot:
        robot.arm()
        robot.perform(8)
        assert robot.read("can_machine")[2] == 0  # No frame was left over.
    rows = tape.rows()
    rows = rows.where((rows["time_s"] > 2) & (rows["time_s"] < 8))
    assert np.abs(rows["position"] - rows["position_true"]).max() < 5e-4
    dynamics, positions = RigidBodyDynamics(rig.model_file, rig.limits()), rows["position_true"]
    velocities = np.gradient(positions, axis=0) * rig.rate_hz
    accelerations = np.gradient(velocities, axis=0) * rig.rate_hz
    states = np.hstack([positions, velocities, accelerations, 0 * positions])[:2000]
    needed = np.array([dynamics.evaluate(state)[0].copy() for state in states])
    errors = (rows["torque_measured"][1:2001] - needed).reshape(-1, 40, 4).mean(axis=1)
    np.testing.assert_array_less(np.abs(errors).max(axis=0), 0.03 * np.abs(needed).max(axis=0))


VALVE_TRIALS = ["lost frames", "corrupt frames", "silent node", "emergency", "stuck valve", "reversed torque"]
PART_TRIALS = [
    ("silent node", "stick.encoder"),
    ("silent node", "slew.pressure_a"),
    ("briefly silent node", "stick.pressure_a"),
    ("quick node reboot", "boom.encoder"),
    ("emergency", "stick.pressure_a"),
    ("encoder jump", "stick"),
    ("encoder freeze", "stick"),
    ("lost supply", "host"),
    ("broken wire", "boom.pressure_b"),
    ("broken wire", "bucket.load_cell"),
    ("briefly broken wire", "stick.pressure_a"),
    ("frozen signal", "boom.pressure_a"),
    ("frozen signal", "bucket.load_cell"),
]


@pytest.mark.parametrize(
    ("label", "target"),
    [(label, "machine" if "frames" in label else "boom") for label in VALVE_TRIALS] + PART_TRIALS,
)
def test_the_fault_table(label, target, seed):
    assert faults.run_trial(RIG, label, target, 1.6, seed=3 + seed).problems == []


@pytest.mark.parametrize(
    ("kind", "target", "name", "blind"),
    [
        ("broken_wire", "boom.pressure_b", "signal_broken", ["boom"]),
        ("silent_node", "boom.encoder", "stale_feedback", ["boom"]),
        ("emergency", "slew.pressure_a", "drive_emergency", ["slew", "boom"]),
        ("node_reboot", "stick.pressure_a", "node_rebooted", ["stick", "bucket"]),
    ],
)
def test_a_failed_sensor_ends_the_hold_of_its_joints_alone_until_a_reset(
    mock_robot, kind, target, name, blind
):
    robot = mock_robot(load("excavator", joint_defaults={"holds_when_disabled": False}))
    robot.arm()
    robot.inject(kind, target, at_s=0.3, duration_s=0.06)
    with pytest.raises(hil.FaultError):
        robot.perform(1)
    robot.session.pass_time(0.1)
    assert (robot.fault.name, robot.fault.device) == (name, target)
    assert [
        joint for joint, on in zip(RIG.joint_names, truth(robot)["powered"], strict=True) if not on
    ] == blind


def test_a_module_is_set_up_again_after_its_reboot(mock_robot):
    robot = mock_robot("excavator")
    robot.arm()
    robot.inject("node_reboot", "stick.pressure_a", at_s=0.3)
    with pytest.raises(hil.FaultError):
        robot.perform(1)
    robot.session.pass_time(0.25)
    assert not truth(robot)["powered"].any()
    robot.reset()
    robot.arm()
    robot.perform(1)
    assert truth(robot)["powered"].all()


def test_a_reset_keeps_the_hold_of_a_joint_that_shares_the_failed_joints_module(mock_robot):
    robot = mock_robot(load("excavator", joint_defaults={"holds_when_disabled": False}))
    robot.arm()
    robot.inject("broken_wire", "slew.pressure_a", at_s=0.2, duration_s=0.02)
    with pytest.raises(hil.FaultError):
        robot.perform(1)
    robot.session.pass_time(0.1)
    robot.reset()
    robot.wait(0.2)
    assert list(truth(robot)["powered"]) == [False, True, True, True]


def test_crossed_hoses_are_stopped_where_the_force_loop_hides_them():
    trial = faults.run_trial(RIG, "reversed torque", "boom", 2.426, seed=268)
    assert (trial.fault, trial.problems) == ("against_valve", [])


def test_the_valves_close_when_the_host_stops_dead(mock_robot, seed):
    robot = mock_robot("excavator", seed=seed)
    robot.arm()
    robot.perform(3)
    assert np.abs(truth(robot)["velocity"]).max() > 0.1
    robot.session.backend.clock.sleep(RIG.guard.watchdog_s + 3 / RIG.rate_hz)
    assert not truth(robot)["powered"].any()
    closed_at = truth(robot)["position"].copy()
    robot.session.backend.clock.sleep(2)
    np.testing.assert_allclose(truth(robot)["position"], closed_at, rtol=0, atol=0.03)


def test_other_ways_to_wire_a_joint(mock_robot):
    def edit(data):
        data["rate_hz"] = 440
        slew, boom, stick, bucket = (joint["drive"] for joint in data["joints"])
        slew |= {"linkage": {"arm_m": -0.1}, "position_scale": -2e-6, "position_offset": 0}
        slew["encoder"]["cylinder_length_m"] = 0.2
        boom |= {"valve_reversed": True, "position_offset": 0.5, "encoder_period": 2 * np.pi}
        for node, key in ((31, "pressure_a"), (32, "pressure_b")):  # Each a sensor with a node of its own.
            boom[key] = {"node": node, "profile": "cia404", "type": "f32", "scale": 1, "range": [0, 250]}
        stick["objects"] = {"position": {"object": "0x6020:1", "type": "i32"}}
        bucket["load_cell"] |= {"type": "i32", "scale": -0.001}

    robot = mock_robot(edited("excavator", edit))
    robot.arm()
    robot.perform(4)
    np.testing.assert_allclose(robot.read("position_true"), robot.read("position_desired"), atol=0.03)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pressure_b": None}, "either pressure_a and pressure_b, or load_cell"),
        ({"cylinder": {"bore_m": 40}}, "bore_m"),
        ({"cylinder": {"rod_m": 0.036}}, "rod_m must be less than bore_m"),
        ({"cylinder": {"stroke_m": 0.2}}, "joints.boom.drive: position_limits need a stroke of 0.2577 m"),
        (
            {"linkage": {"measured_at_rad": 1}},
            "joints.boom.drive: linkage: position_limits reach through a dead",
        ),
        ({"force_bandwidth_hz": 30}, "not stable above 24"),
        ({"pressure_a": {"range": [0, 100]}}, "pressure_a: it must measure from 0 to 210"),
        ({"pressure_a": {"scale": 0.001}}, "pressure_a: it must measure from 0 to 210"),
        ({"pressure_a": {"channel": 1}}, "slew.pressure_a and boom.pressure_a name the same channel"),
        ({"pressure_a": {"profile": "cia404"}}, "disagree on its profile"),
        ({"encoder": {"node": 11}}, "slew and boom both use identifier 0x18b"),
        ({"encoder": {"node": 2}}, "both use identifier 0x182"),
        ({"encoder": {"node": 21}}, "boom and the analogue module at node 21 both use"),
        ({"position_offset": 0}, "position_limits: the drive's frames reach only from 0"),
        ({"encoder": {"cylinder_length_m": 0.6}}, "position_limits: the drive's frames reach only from 0.6"),
        ({"encoder": {"cylinder_length_m": 0.4}, "encoder_period": 7}, "must not wrap"),
        ({"objects": {"torque": {"object": "0x2000", "type": "i16"}}}, "objects.torque"),
    ],
)
def test_a_joint_that_cannot_work_is_refused_as_the_rig_loads(change, message):
    def edit(data):
        drive = data["joints"][1]["drive"]
        for key, value in change.items():
            drive[key] = drive.get(key, {}) | value if isinstance(value, dict) else value

    with pytest.raises(ValueError, match=message):
        edited("excavator", edit)


def test_a_shared_modules_frames_count_once_in_the_load():
    [plan] = RIG.plans()
    payloads = 4 * [4, 2, 4] + [8] + [6, 3] + [0]  # The joints, the two modules and SYNC.
    heartbeats = 10 * 4 * 65
    assert plan.load == pytest.approx((480 * sum(55 + 10 * n for n in payloads) + heartbeats) / 1e6, abs=0.01)


def test_a_seal_that_breaks_away_is_no_contact():
    assert hil.run_task(hil.load_rig("excavator"), 35, fast=True, seed=102).fault is None
