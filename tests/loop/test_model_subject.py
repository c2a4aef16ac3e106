"""A model is used for what it learned, and for nothing else."""

import pickle
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from rig_samples import load

import hil
import hil.log.format
import lwpr_c
from hil.tasks.tracking.dynamics import InverseDynamics
from hil.tasks.tracking.lookahead import Lookahead
from hil.tasks.tracking.smoother import Smoother

SAMPLES = Path(__file__).parents[1] / "samples"
FORMAT_1 = SAMPLES / "format-1"
RESIDUAL = {"residual": True}


@cache
def _learned(name, residual):
    learner = {"residual": residual} | ({} if name in ("gaze", "reach") else {"name": "rls"})
    return hil.run_task(load(name, learner=learner), 0.7, fast=True).model.to_bytes()


def learned(name, residual=False):
    model = lwpr_c.from_bytes(_learned(name, residual))
    assert model.n_samples > 0
    return model


def swapped(rig):
    first, second, *others = rig.joints
    return rig.model_copy(update={"joints": (second, first, *others)})


def with_joint(rig, index, **changes):
    joints = list(rig.joints)
    joints[index] = joints[index].model_copy(update=changes)
    return rig.model_copy(update={"joints": tuple(joints)})


def assert_refused(rig, model, message):
    before = model.to_bytes()
    with pytest.raises(ValueError, match=message), hil.Robot(rig, fast=True, model=model):
        pass
    assert model.to_bytes() == before


def assert_learns_in_place(rig, model):
    n_before = model.n_samples
    assert hil.run_task(rig, 0.5, fast=True, model=model).is_clean
    assert model.n_samples > n_before


def nominal_copy(tmp_path, edit):
    path = tmp_path / "nominal.urdf"
    path.write_text(edit(load("desk_arm").model.read_text()))
    return load("desk_arm", learner=RESIDUAL | {"model": str(path)})


def heavier(text):
    return re.sub(r'(?<=<mass value=")[\d.]+', lambda mass: str(1.02 * float(mass[0])), text)


@pytest.mark.parametrize("name", ["arm", "reach"])
def test_reordered_joints_are_refused_with_or_without_a_record(name):
    assert_refused(swapped(load(name)), learned(name), "joints in another order: number 1 is")
    old_rig = hil.load_rig(FORMAT_1 / f"{name}.toml")
    assert_refused(swapped(old_rig), lwpr_c.load(FORMAT_1 / f"{name}.lwpr"), "joints in another order")


def test_gaze_goes_by_the_model_and_not_by_the_lists_of_joints():
    rig = load("gaze")
    assert_learns_in_place(rig.model_copy(update={"joints": rig.joints[::-1]}), learned("gaze"))
    assert_learns_in_place(load("gaze", head={"neck": rig.head.neck[::-1]}), learned("gaze"))
    assert_refused(load("gaze", head={"eyes": rig.head.eyes[:1]}), learned("gaze"), "other joints")


def test_another_robot_with_as_many_joints_is_refused():
    assert_refused(
        load("bench", learner={"name": "auto"}), learned("desk_arm"), "Only in the model: turn, lift, bend"
    )


def test_a_joint_of_another_kind_is_refused():
    model = learned("desk_arm")
    metadata = model.metadata
    metadata["hil"]["joints"][1][1] = "slide"
    model.metadata = metadata
    assert_refused(load("desk_arm"), model, "joints.lift.kind: the model learned a slide")


@pytest.mark.filterwarnings("ignore:Joints that the rig does not list")
def test_another_task_with_the_same_sizes_is_refused():
    tracking, reach = (
        rig.model_copy(update={"joints": rig.joints[:1]})
        for rig in (load("gantry", learner={"name": "rls"}), load("gantry", task={"kind": "reach"}))
    )
    model = hil.run_task(tracking, 0.3, fast=True).model
    assert (model.n_inputs, model.n_outputs) == (4, 1)
    assert_refused(reach, model, "learned for inverse dynamics, not for inverse kinematics")
    model.metadata = {}
    assert_refused(reach, model, "learned for inverse dynamics, not for inverse kinematics")


def test_settings_that_change_the_meaning_are_refused():
    for key, value in (("memory_s", 0.05), ("lead_s", 0.006)):
        assert_refused(
            load("arm", learner={key: 0.02}), learned("arm"), f"learner.{key}: .* this key to {value}"
        )
    assert_refused(load("gaze", task={"vestibular_gain": 1.0}), learned("gaze"), "task.vestibular_gain")
    assert_refused(with_joint(load("gaze"), 3, kp=1.0), learned("gaze"), "joints.left_eye_pan.kp")


def test_other_gains_limits_and_motions_are_no_reason_to_refuse():
    rig = load("desk_arm", learner=RESIDUAL | {"window_s": 0.05}, task={"range_share": 0.2})
    assert_learns_in_place(with_joint(rig, 0, kp=35.0, position_limits=(-1, 1)), learned("desk_arm", True))


def test_a_reach_model_is_tied_to_the_hands_coordinates():
    in_metres = load("reach").model_copy(update={"sensors": ()})
    assert_refused(in_metres, learned("reach"), r"Only in the model: hand_velocity.x \(px/s\)")
    assert_refused(in_metres, lwpr_c.load(FORMAT_1 / "reach.lwpr"), "hand in other coordinates")
    model = hil.run_task(in_metres, 0.7, fast=True).model
    assert_refused(in_metres.model_copy(update={"hand": None}), model, "other kinematics of the hand")


def test_a_residual_is_tied_to_its_nominal_dynamics_and_not_to_the_file(tmp_path):
    model = learned("desk_arm", True)
    assert_learns_in_place(nominal_copy(tmp_path, lambda text: text + "<!-- A copy. -->\n"), model)
    assert_refused(nominal_copy(tmp_path, heavier), model, "learner.model: .* other nominal dynamics")


def test_every_copy_keeps_the_record():
    with hil.Robot(load("desk_arm", learner={"name": "rls"}), fast=True) as robot:
        robot.arm()
        robot.perform(0.3)
        snapshot = robot.snapshot()
    for model in (snapshot, pickle.loads(pickle.dumps(snapshot))):
        assert_refused(swapped(robot.rig), model, "another order")


@pytest.mark.parametrize("n_rows", [0, 5])
def test_a_model_of_the_users_making_learns_in_place_and_gains_the_record(n_rows):
    model = lwpr_c.LWPR(12, 3, input_scale=1, metadata={"mine": 1})
    model.update(np.random.default_rng(0).normal(size=(n_rows, 12)), np.zeros((n_rows, 3)))
    assert_learns_in_place(load("desk_arm"), model)
    assert model.metadata["mine"] == 1
    assert_refused(swapped(load("desk_arm")), model, "another order")


def test_a_model_of_format_1_gains_the_record_when_it_is_saved_again(command):
    run = ("--fast", "--seconds", 0.1, "--load", FORMAT_1 / "arm.lwpr", "--save", "arm.lwpr")
    assert command("run", FORMAT_1 / "arm.toml", *run)[0] == 0
    assert_refused(load("arm", learner={"memory_s": 0.1}), lwpr_c.load("arm.lwpr"), "memory_s")
    status, text = command("run", "gaze", "--fast", "--load", "arm.lwpr")
    assert status == 2
    assert "learned for inverse dynamics" in text


def test_a_model_of_format_2_opens_and_still_knows_its_rig(tmp_path):
    model = lwpr_c.load(SAMPLES / "format-2" / "desk_arm-residual.lwpr")
    assert_refused(nominal_copy(tmp_path, heavier), model, "other nominal dynamics")
    assert_learns_in_place(hil.load_rig(FORMAT_1 / "desk_arm.toml", learner=RESIDUAL), model)


@pytest.mark.parametrize("record", [None, {}, {"kind": "x", "version": 2}, {"kind": "x", "joints": [1]}])
def test_a_damaged_record_is_refused(record):
    model = learned("desk_arm")
    model.metadata = {"hil": record}
    assert_refused(load("desk_arm"), model, "damaged at hil")


def test_a_model_fitted_to_a_log_is_a_model_of_that_run(command, tmp_path):
    rig = load("desk_arm", learner=RESIDUAL)
    hil.run_task(rig, 0.5, fast=True, log="run.mcap")
    hil.run_task(swapped(rig), 0.5, fast=True, log="swapped.mcap")
    assert command("tune", "swapped.mcap", "--trials", 1, "--jobs", 1)[0] == 0
    assert command("fit", "run.mcap", "--settings", "swapped.settings.json")[0] == 0
    assert_learns_in_place(rig, lwpr_c.load("run.lwpr"))
    assert_refused(swapped(rig), lwpr_c.load("run.lwpr"), "another order")
    assert_refused(nominal_copy(tmp_path, heavier), lwpr_c.load("run.lwpr"), "other nominal dynamics")
    assert "another order" in command("fit", "swapped.mcap", "--load", "run.lwpr")[1]
    backwards = "sample_torque.bend,sample_torque.lift,sample_torque.turn"
    assert command("fit", "run.mcap", "--outputs", backwards, "--save", "backwards.lwpr")[0] == 0
    assert_refused(rig, lwpr_c.load("backwards.lwpr"), "outputs in another order")


def test_a_model_fitted_to_a_table_is_refused_only_where_its_columns_show_a_mismatch(command):
    rig = load("desk_arm")
    hil.run_task(rig, 0.5, fast=True, log="run.mcap")
    signals = "sample_position,sample_velocity,sample_acceleration,sample_velocity_change,sample_torque"
    command("export", "run.mcap", "--signals", signals)
    assert command("fit", "run.csv", "--inputs", "2-13", "--outputs", "14-16")[0] == 0
    assert_refused(swapped(rig), lwpr_c.load("run.lwpr"), "columns in another order")
    assert_learns_in_place(rig, lwpr_c.load("run.lwpr"))
    Path("own.csv").write_text(Path("run.csv").read_text().replace("sample_", "own_"))
    assert command("fit", "own.csv", "--inputs", "2-13", "--outputs", "14-16")[0] == 0
    assert_learns_in_place(rig, lwpr_c.load("own.lwpr"))


def test_the_model_of_a_users_controller_records_its_joints():
    model = lwpr_c.LWPR(12, 3, input_scale=1)

    def controller(joints, rig):
        lookahead = Lookahead(joints, rig.rate_hz, rig.learner.lead_s, rig.learner.memory_s)
        return InverseDynamics(lookahead, Smoother(lookahead, rig.rate_hz, 0.035), model)

    with hil.Robot("desk_arm", fast=True, controller=controller) as robot:
        pass
    model.update(np.ones(12), np.ones(3))
    with (
        pytest.raises(ValueError, match="another order"),
        hil.Robot(swapped(robot.rig), controller=controller),
    ):
        pass
    assert_refused(robot.rig, model, "learned for a controller of your own")


def test_a_model_fitted_to_a_log_without_a_record_gets_the_logs_joints(command, monkeypatch):
    to_metadata = hil.log.format.to_metadata

    def as_first_released(signals, about):
        del about["sample_settings"]["metadata"]
        return to_metadata(signals, about)

    with monkeypatch.context() as patch:
        patch.setattr(hil.log.format, "to_metadata", as_first_released)
        hil.run_task(load("desk_arm"), 0.3, fast=True, log="run.mcap")
    assert command("fit", "run.mcap")[0] == 0
    assert_refused(swapped(load("desk_arm")), lwpr_c.load("run.lwpr"), "joints in another order")
    assert_learns_in_place(load("desk_arm"), lwpr_c.load("run.lwpr"))
