"""A hil.Dynamics as the feedforward of a tracking task."""

from contextlib import suppress

import numpy as np
import pytest
from rig_samples import load

import hil
import lwpr_c
from hil.bodies import Bodies
from hil.log.tape import Tape

RIG = load("desk_arm")
SIGNAL_ONLY = {"guard": {"stop_on_contact": False}}


def new_model(rig=RIG, path=None):
    return hil.Dynamics(path or rig.model, rig.joint_names, hand=rig.hand)


def rewritten(folder, old, new):
    text = RIG.model.read_text()
    assert old in text
    (path := folder / "other.urdf").write_text(text.replace(old, new))
    return path


def behaviour(model):
    times_s = np.linspace(1000, 1002, 100)
    return model.predict(times_s, RIG.axes.home + 0.2 * np.sin(3 * times_s)[:, None])


def record(rig, model, script, seed=0):
    tape = Tape()
    with hil.Robot(rig, fast=True, seed=seed, model=model, listeners=[tape]) as robot:
        robot.arm()
        with suppress(hil.FaultError):
            script(robot)
    rows = tape.rows()
    return {name: rows[name][rows["mode"] == hil.Mode.RUNNING] for name in rows}, robot.fault


@pytest.fixture(scope="module")
def learned(seed):
    model = new_model()
    result = hil.run_task(RIG, 15, fast=True, seed=seed, model=model)
    assert result.is_clean
    assert result.model is model
    return result


@pytest.fixture
def model(learned):
    return learned.model.copy()


def test_it_tracks_far_better_than_feedback_from_the_first_second(learned, seed):
    alone = hil.run_task(load("desk_arm", learner={"name": "none"}), 3, fast=True, seed=seed)
    assert learned.summary.error.rms(0, 1) < alone.summary.error.rms(0, 1) / 3
    assert learned.error_rms < alone.error_rms / 15


def test_a_model_without_a_file_or_names_learns_too():
    result = hil.run_task(RIG, 8, fast=True, model=hil.Dynamics(n_joints=3))
    assert result.is_clean
    assert result.error_rms < 0.015  # Feedback alone has 0.066.


def test_an_announcement_before_arming_is_part_of_the_arming_load():
    loads = []
    for mass_kg in (0, 1):
        with hil.Robot(RIG, fast=True, model=new_model()) as robot:
            robot.announce_payload(mass_kg, [0, 0, 0])
            assert robot.read("payload_mass") == mass_kg
            robot.arm()
            loads.append(robot.read("load_expected").copy())
            position = robot.read("position")
    _, (jacobian,) = Bodies(RIG.model_file).hands(np.array(position))
    assert loads[1] - loads[0] == pytest.approx(9.81 * jacobian[2], abs=0.05)


def test_placeholder_masses_are_not_fed_forward(tmp_path):
    heavy = new_model(path=rewritten(tmp_path, '<mass value="', '<mass value="5'))
    rows, fault = record(RIG, heavy, lambda robot: robot.wait(1))
    assert fault is None
    assert np.abs(rows["torque_learned"][0]).max() > 15
    # Arming catches the falling arm with about 6 N·m, and the guard would let the model's torque through up to 12.
    assert np.abs(rows["torque_applied"] - rows["torque_feedback"]).max() < 7


def test_a_payload_is_weighed_and_is_no_contact(model, seed):
    def script(robot):
        robot.perform(2)
        robot.inject("payload", amount=0.5)
        robot.perform(4)

    rows, fault = record(RIG, model, script, seed)
    assert fault is None
    assert rows["payload_mass"][-1] == pytest.approx(0.5, rel=0.15)
    assert rows["payload_mass"][-1] == pytest.approx(model.payload_kg, abs=0.01)
    assert rows["payload_centre_deviation"][-1] == pytest.approx(model.payload.centre_deviation_m, rel=0.2)


def test_a_push_latches_a_fault_and_a_reset_clears_it(model, seed):
    with hil.Robot(RIG, fast=True, seed=seed, model=model) as robot:
        robot.arm()
        robot.perform(2)
        pushed_s = robot.time_s
        robot.inject("push", "turn", amount=-3, duration_s=0.2)
        with pytest.raises(hil.FaultError, match=r"contact \(turn\): .* external torque of -"):
            robot.perform(1)
        assert robot.fault.time_s - pushed_s < 0.12
        robot.session.pass_time(0.25)
        robot.reset()
        robot.arm()
        robot.perform(1)
        assert robot.read("contact") == 0


def test_as_a_signal_a_push_is_measured_and_not_learned(model, seed):
    before = behaviour(model)

    def script(robot):
        robot.perform(1)
        robot.inject("push", "turn", amount=3)
        robot.perform(2)

    rows, fault = record(load("desk_arm", **SIGNAL_ONLY), model, script, seed)
    assert fault is None
    assert rows["contact"][-480:].all()
    assert rows["torque_external"][-480:].mean(axis=0) == pytest.approx([3, 0, 0], abs=0.4)
    assert np.abs(behaviour(model) - before).max() < 0.2


def test_what_the_rig_allows_static_friction_is_no_contact(model, seed):
    def script(robot):
        robot.perform(2)
        robot.inject("push", "turn", amount=3)
        robot.perform(1)

    rows, fault = record(load("desk_arm", guard={"breakaway_share": 0.6}), model, script, seed)
    assert fault is None
    assert rows["contact_threshold"].min() == pytest.approx(0.3 * 15)


@pytest.fixture(scope="module")
def arm():
    rig = load("arm", **SIGNAL_ONLY)
    return rig, hil.run_task(rig, 15, fast=True, model=new_model(rig)).model


def test_a_heavy_payload_is_not_taken_for_a_stall(arm):
    def script(robot):
        robot.perform(3)
        robot.inject("payload", amount=2.5)
        robot.perform(3)

    rows, _ = record(arm[0], arm[1].copy(), script)
    assert not rows["contact"].any()
    assert rows["payload_mass"][-1] == pytest.approx(2.5, rel=0.1)


def test_a_blocked_wrist_is_not_taken_for_a_payload(arm):
    rig, model, j = arm[0], arm[1].copy(), arm[0].joint_names.index("wrist_flexion")

    def script(robot):
        robot.wait(1)
        robot.inject("obstacle", "wrist_flexion")
        robot.move_to(robot.read("position_desired") + 0.25 * np.eye(7)[j], 2)
        robot.wait(6)

    rows, fault = record(rig, model, script)
    assert fault is None
    assert rows["torque_feedback"][-1, j] > 2.5
    assert abs(rows["torque_learned"][-1, j] - rows["torque_learned"][0, j]) < 0.5
    assert abs(model.payload_kg) < 0.1


@pytest.mark.parametrize("joint", ["shoulder_flexion", "shoulder_abduction", "humeral_rotation"])
def test_a_push_does_not_raise_its_own_threshold(arm, joint, seed):
    rig, model = load("arm"), arm[1]
    with hil.Robot(rig, fast=True, seed=seed, model=model.copy()) as robot:
        robot.arm()
        robot.perform(3)
        pushed_s = robot.time_s
        robot.inject("push", joint, amount=0.15 * rig.joints[rig.joint_names.index(joint)].torque_limit)
        with pytest.raises(hil.FaultError, match="contact"):
            robot.perform(0.2)
    assert robot.fault.time_s - pushed_s < 0.06


def test_at_rest_the_hand_returns_after_each_change_of_load_and_then_keeps_still(arm, seed):
    def script(robot):
        robot.wait(2)
        for mass_kg in (1, 0, 2.5, 0.3):
            robot.inject("payload", amount=mass_kg)
            robot.wait(4)
            errors_m.append(robot.read("task_error"))
        robot.wait(4)

    errors_m = []
    rows, fault = record(arm[0], arm[1].copy(), script, seed)
    assert fault is None
    assert max(errors_m) < 0.005
    assert np.ptp(rows["position_true"][-960:], axis=0).max() < 0.003


def test_a_push_is_found_on_a_bus_that_loses_frames(model, seed):
    def script(robot):
        robot.inject("lost_frames", "motors", amount=0.01)
        robot.perform(2)
        robot.inject("push", "lift", amount=4)
        robot.perform(0.3)

    rows, fault = record(RIG, model, script, seed)
    assert rows["suspect"][-200:].mean() > 0.5
    assert (fault.name, len(rows["suspect"]) > 960) == ("contact", True)


def test_suspect_cycles_are_watched_but_not_learned(model):
    def script(robot):
        robot.perform(1)
        robot.inject("lost_frames", "motors", amount=0.05, duration_s=0.5)
        robot.perform(2.5)

    rows, fault = record(RIG, model, script)
    suspect = rows["suspect"][1:] == 1
    assert fault is None
    assert suspect.sum() > 100
    assert not np.diff(rows["samples_learned"])[suspect].any()
    assert np.isfinite(rows["contact_threshold"][100:]).all()


def test_with_learning_off_the_model_stays_as_it_is():
    model = new_model()
    with hil.Robot(RIG, fast=True, model=model) as robot:
        robot.arm()
        robot.perform(2)
        robot.set_learning(False)
        robot.wait(0.01)
        frozen = behaviour(robot.snapshot())
        robot.perform(2)
        with pytest.raises(RuntimeError, match="lent"):
            model.announce_payload(1)
    assert np.array_equal(behaviour(model), frozen)
    assert not np.allclose(frozen, behaviour(new_model()), atol=0.05)
    assert model.is_learning


@pytest.mark.parametrize(
    ("rig", "changes", "message"),
    [
        ("desk_arm", {"learner": {"name": "pls"}}, "learner.name: the model is a hil.Dynamics"),
        ("desk_arm", {"learner": {"name": "none"}}, "learner.name"),
        ("desk_arm", {"learner": {"residual": True}}, "learner.residual"),
        ("desk_arm", {"learner": {"options": {"max_fields": 5}}}, "learner.options"),
        ("gantry", {}, "other joints"),
        ("gaze", {}, "the gaze task does not use a hil.Dynamics"),
        ("reach", {}, "the reach task does not use a hil.Dynamics"),
    ],
)
def test_rigs_that_cannot_use_it_are_refused(rig, changes, message):
    with pytest.raises(ValueError, match=message):
        hil.run_task(load(rig, **changes), 1, fast=True, model=new_model())


def test_other_orders_and_geometries_are_refused_but_not_other_masses_or_hands(tmp_path):
    def run(model):
        return hil.run_task(RIG, 0.01, fast=True, model=model)

    with pytest.raises(ValueError, match="another order"):
        run(hil.Dynamics(RIG.model, RIG.joint_names[::-1]))
    with pytest.raises(ValueError, match="other joints"):
        run(hil.Dynamics(n_joints=4))
    for old, new in (('xyz="0.28 0 0"', 'xyz="0.285 0 0"'), ('axis xyz="0 0 1"', 'axis xyz="0 0 -1"')):
        with pytest.raises(ValueError, match="another geometry"):
            run(new_model(path=rewritten(tmp_path, old, new)))
    assert run(hil.Dynamics(rewritten(tmp_path, '<mass value="', '<mass value="1'), RIG.joint_names)).is_clean


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (new_model, (500,), "torque_limit of lift"),
        (new_model, (np.nan,), "finite"),
        (new_model, ("1",), "finite"),
        (new_model, (1, [0, 0]), "three numbers"),
        (new_model, (1, [0, 0, 50]), "in m"),
        (lambda: hil.Dynamics(n_joints=3), (1,), "model file"),
        (lambda: lwpr_c.LWPR(12, 3), (1,), "hil.Dynamics"),
    ],
)
def test_bad_announcements_are_refused(make, arguments, message):
    with hil.Robot(RIG, fast=True, model=make()) as robot, pytest.raises(ValueError, match=message):
        robot.announce_payload(*arguments)


def test_checkpoints_hold_what_was_learned(tmp_path):
    result = hil.run_task(RIG, 2, fast=True, model=new_model(), checkpoint=tmp_path / "checkpoint")
    assert np.array_equal(behaviour(hil.Dynamics.load(result.checkpoint)), behaviour(result.model))


def test_the_command_loads_saves_and_reports(command, tmp_path):
    new_model().save("desk.lwpr")  # Its content counts, and not its name.
    run = ("run", "desk_arm", "--fast", "--seconds", 2)
    code, result = command(*run, "--load", "desk.lwpr", "--save", "desk.lwpr", "--out", "run", "--json")
    saved = hil.Dynamics.load("desk.lwpr")
    assert (code, result["n_fields"]) == (0, saved.n_fields)
    assert not np.allclose(behaviour(saved), behaviour(new_model()), atol=0.05)
    assert (tmp_path / result["picture"]).exists()
    assert command("report", "run")[0] == 0
    np.savez("recording.npz", time=[1])
    assert "not a model" in command(*run, "--save", "recording.npz")[1]
    (tmp_path / "cut").write_bytes((tmp_path / "desk.lwpr").read_bytes()[:1000])
    assert "cut short" in command(*run, "--load", "cut")[1]
