"""The guard against a controller that sends anything at all."""

import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rig_samples import edited, load

import hil
from hil.core.controller import Controller
from hil.log.tape import Tape
from hil.tasks.tracking.task import Tracking
from hil_drivers.canbus.plan import BusPlan


@pytest.fixture
def rogue(compile_cython):
    return compile_cython("loop/rogue.pyx").Rogue


def play(rig, controller, posts, seconds):
    tape = Tape()
    with hil.Robot(rig, fast=True, controller=controller, listeners=[tape]) as robot:
        robot.arm()
        for post in posts:
            robot.session.post(**post)
            for _ in range(int(np.ceil(seconds / 0.05))):
                robot.session.pass_time(min(seconds, 0.05))
        fault, powered = robot.fault, robot.session.backend.shared.truth()["powered"]
    return tape.rows(), fault, powered


torques = st.lists(st.floats(-300, 300) | st.floats(), min_size=7, max_size=7)
posts = st.fixed_dictionaries({"feedback": torques, "learned": torques, "given_trust": st.floats(-1, 3)})


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(posts, min_size=1, max_size=6))
def test_no_command_passes_its_limits(rogue, sequence):
    rig = load("arm")
    rows, _, _ = play(rig, rogue, sequence, 0.02)
    assert (np.abs(rows["torque_applied"]) <= rig.limits()["torque"]).all()
    assert (np.abs(np.diff(rows["torque_applied"], axis=0)) <= rig.limits()["torque_rate"] / 480 + 1e-9).all()


@pytest.mark.parametrize(
    ("post", "limits", "name"),
    [
        ({"feedback": [0, np.nan, 0]}, {}, "not_finite"),
        ({"learned": [0, np.inf, 0]}, {}, "not_finite"),
        ({"feedback": [0, 5, 0]}, {"following_error_limit": 0.2}, "following_error"),
        ({"feedback": [0, 5, 0]}, {"speed_limit": 1}, "speed_limit"),
        ({"feedback": [0, -5, 0]}, {"following_error_limit": 9}, "position_limit"),
        ({"learned": [0, 900, 0], "given_trust": 1}, {}, "learner_diverged"),
    ],
)
def test_each_broken_limit_latches_its_fault(rogue, post, limits, name):
    rows, fault, powered = play(
        edited("bench", lambda data: data["joints"][1].update(limits)), rogue, [post], 1.5
    )
    assert (fault.name, fault.device, powered.any()) == (name, "servo", False)
    assert not rows["drive_enable"][rows["fault"] > 0].any()
    if name == "position_limit":
        assert -2 < fault.last_cycles["position_true"][-1, 1] < -1.8


def test_learned_torque_fades_in_with_trust_and_is_clamped(rogue):
    rig = load("bench", guard={"learned_share": 0.05, "divergence_timeout_s": 5})
    rows, fault, _ = play(
        rig, rogue, [{"learned": [0, 3, 0], "given_trust": trust} for trust in (0, 0.6)], 0.5
    )
    moving = rows.where(rows["mode"] == hil.Mode.RUNNING)
    assert fault is None
    assert np.diff(moving["fade"]).max() == pytest.approx(0.01 / 0.5)
    assert moving["fade"][[45, -1]] == pytest.approx([0, 0.6])
    assert moving["torque_applied"][-1, 1] == pytest.approx(0.6 * 0.5, abs=0.03)


def test_desired_and_applied_commands_are_both_recorded(rogue):
    rows, _, _ = play(load("bench"), rogue, [{"feedback": [0, 50, 0]}], 0.05)
    assert rows["torque_desired"][:, 1].max() == pytest.approx(50, abs=0.1)
    assert rows["torque_applied"][:, 1].max() == 10


def test_arming_does_not_drop_the_arm(mock_robot):
    robot = mock_robot("arm")
    robot.arm()
    robot.wait(3)
    np.testing.assert_allclose(robot.read("position_true"), robot.rig.home, atol=0.03)


def test_a_joint_beyond_its_limit_can_be_armed_and_brought_back(mock_robot):
    robot = mock_robot(load("bench"))
    robot.inject("encoder_jump", "servo", amount=2.2)
    with pytest.raises(hil.FaultError):
        robot.wait(1)
    robot.reset()
    robot.arm()
    with pytest.raises(ValueError, match="position_limits"):
        robot.move_to([0, 2.3, 0])
    robot.move_to([0, 1.5, 0], 2)
    robot.wait(3)
    assert robot.read("position")[1] == pytest.approx(1.5, abs=0.02)


def test_a_controller_cannot_rewrite_what_the_guard_relies_on(compile_cython):
    rig = load("gantry")
    rows, fault, powered = play(rig, compile_cython("loop/rogue.pyx").Forger, [{"letting_go": 0}], 0.5)
    limits = rig.limits()
    assert (np.abs(rows["torque_applied"]) <= limits["torque"]).all()
    assert (np.abs(np.diff(rows["torque_applied"], axis=0)) <= limits["torque_rate"] / 500 + 1e-9).all()
    assert (fault.name, powered.any(), rows["fade"].max()) == ("speed_limit", False, 0)


def test_a_script_cannot_either(mock_robot):
    robot = mock_robot("desk_arm")
    with pytest.raises(ValueError, match=r"cannot be set; those that can are .*kd, .*kp, .*learning"):
        robot.session.post(torque_applied=[99, 99, 99])
    places = [robot.signals().signals[name].start for name in ("torque_applied", "drive_enable")]
    robot.session.loop.mailbox.put([(place, 99) for place in (*places, -5, 10**7)])
    robot.wait(0.002)
    assert not robot.read("torque_applied").any()
    assert not robot.read("drive_enable").any()


def test_nor_can_an_observer(compile_cython, monkeypatch):
    def score(task, position, original=Tracking.score):
        original(task, position)
        return compile_cython("loop/rogue.pyx").ForgingObserver(task.context.joints)

    monkeypatch.setattr(Tracking, "score", score)
    rig = load("gantry")
    rows, _, _ = play(rig, None, [{"letting_go": 0}], 0.2)
    assert (np.abs(rows["torque_applied"]) <= rig.limits()["torque"]).all()


@pytest.mark.parametrize(("name", "unit"), [("fade", ""), ("holding", ""), ("task_error", "m"), ("mode", "")])
def test_a_signal_has_one_writer_whoever_comes_first(compile_cython, mock_robot, name, unit):
    claimant = compile_cython("loop/rogue.pyx").Claimant
    with pytest.raises(ValueError, match=f"the signal {name} has a writer already"):
        mock_robot("desk_arm", controller=lambda joints, rig: claimant(joints, name, unit))


@pytest.mark.parametrize(
    ("name", "unit", "labels", "message"),
    [
        ("holdnig", "", (), "there is no signal 'holdnig' to read; there are .*holding"),
        ("position_true", "rad", ("turn", "lift", "bend"), "there is no signal 'position_true'"),
        ("position", "deg", ("turn", "lift", "bend"), "is in 'rad', not 'deg'"),
        ("position", "rad", ("lift", "turn", "bend"), r"has the elements \['turn', 'lift', 'bend'\]"),
        ("position", "rad", (), "has the elements"),
    ],
)
def test_a_reader_is_checked_at_assembly(compile_cython, mock_robot, name, unit, labels, message):
    reader = compile_cython("loop/rogue.pyx").Reader
    with pytest.raises(ValueError, match=message):
        mock_robot("desk_arm", controller=lambda joints, rig: reader(joints, name, unit, labels))


@pytest.mark.parametrize("base", ["Controller", "Rogue", "object"])
def test_a_controller_written_in_python_is_refused_before_arming(rogue, mock_robot, base):
    class Mine({"Controller": Controller, "Rogue": rogue, "object": object}[base]):
        def __init__(self, joints, rig):
            pass

        def control(self, *arguments):
            pass

    with pytest.raises(TypeError, match="Mine"):
        mock_robot("desk_arm", controller=Mine)
    with pytest.raises(TypeError, match="not compiled"):
        mock_robot("desk_arm", controller=lambda joints, rig: type("Silent", (Controller,), {})())


def sag_on_arming_m(rig, model=None):
    tape = Tape()
    with hil.Robot(rig, fast=True, model=model, listeners=[tape]) as robot:
        robot.arm()
        robot.wait(3)
    return tape.rows()["task_error"].max()


@pytest.mark.parametrize("learner", [{"name": "nominal"}, {"residual": True}, {}])
def test_a_braked_joint_does_not_sag_where_the_model_file_knows_its_load(learner):
    assert sag_on_arming_m(load("gantry", learner={"name": "none"})) > 0.05
    assert sag_on_arming_m(load("gantry", learner=learner)) < 0.003


def test_nor_where_a_learned_model_knows_better_than_the_file(tmp_path):
    light = tmp_path / "light.urdf"
    light.write_text(re.sub(r'mass value="[\d.]+"', 'mass value="0.01"', load("gantry").model.read_text()))
    rig = load("gantry", learner={"model": str(light)})
    assert sag_on_arming_m(rig) > 0.03
    assert sag_on_arming_m(rig, hil.run_task(rig, 10, fast=True).model) < 0.005


def test_placeholder_masses_in_the_file_push_nothing(tmp_path):
    heavy = tmp_path / "heavy.urdf"
    heavy.write_text(re.sub(r'mass value="[\d.]+"', 'mass value="100"', load("gantry").model.read_text()))
    with hil.Robot(load("gantry", learner={"model": str(heavy)}), fast=True) as robot:
        robot.arm()
        assert not robot.read("load_expected").any()


def test_the_loop_stops_for_a_silence_that_the_driver_does_not_report(mock_robot, monkeypatch):
    def drive_plan(plan, joint, timeout_s, watchdog_s, original=BusPlan.drive_plan):
        return original(plan, joint, 1000, watchdog_s)

    monkeypatch.setattr(BusPlan, "drive_plan", drive_plan)
    robot = mock_robot("arm")
    robot.arm()
    robot.inject("silent_node", "elbow")
    silent_from_s = robot.time_s
    with pytest.raises(hil.FaultError, match=r"stale_feedback \(elbow\)") as stop:
        robot.wait(1)
    assert stop.value.fault.time_s - silent_from_s == pytest.approx(
        2 * robot.rig.guard.feedback_timeout_s, abs=0.005
    )
