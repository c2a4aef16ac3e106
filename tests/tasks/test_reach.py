"""The reach task on the virtual clock. Errors are the mock's true ones unless a test says otherwise."""

import shutil
from contextlib import contextmanager

import numpy as np
import pytest

import hil
import lwpr_c
from hil.log.tape import Tape
from hil.rig_files import BUILT_IN
from hil_drivers.errors import DeviceError

pytestmark = pytest.mark.slow

EIGHT = 960  # Cycles.


def last(tape, robot, name, n_cycles=10**9):
    robot.session.recorder.catch_up()
    return tape.rows()[name][-n_cycles:]


def eight_error_m(tape, robot):
    return np.sqrt(np.mean(last(tape, robot, "task_error", EIGHT) ** 2))


@contextmanager
def armed(source="reach", model=None, **changes):
    tape = Tape("task_error", "position", "velocity", "position_desired")
    with hil.Robot(
        hil.load_rig(source, **changes), fast=True, seed=7, model=model, listeners=[tape]
    ) as robot:
        robot.arm()
        yield robot, tape


def edited(folder, name, old, new):
    for source in BUILT_IN.glob("*.*"):
        shutil.copy(source, folder)
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))
    return folder / name


@pytest.fixture(scope="module")
def analytic_error_m():
    with armed(learner={"name": "analytic"}) as (robot, tape):
        robot.perform(6)
        return eight_error_m(tape, robot)


@pytest.fixture(scope="module")
def from_scratch():
    with armed() as (robot, tape):
        robot.perform(44)
        return robot.snapshot(), eight_error_m(tape, robot), last(tape, robot, "position", 2 * EIGHT)


def test_the_humanoid_has_26_joints_on_buses_with_room():
    rig = hil.load_rig("reach")
    assert len(rig.joints) == 26
    assert len(rig.plans()) > 1
    assert max(plan.load for plan in rig.plans()) < 0.8


def test_the_analytic_solution_draws_the_eight(analytic_error_m):
    assert analytic_error_m < 0.006


def test_it_learns_from_scratch_and_repeats_its_joint_paths(from_scratch, analytic_error_m):
    model, error_m, positions = from_scratch
    assert (model.n_inputs, model.n_outputs) == (29, 26)
    assert error_m < 2 * analytic_error_m
    assert np.abs(positions[:EIGHT] - positions[EIGHT:]).max() < 0.01


def test_a_saved_model_is_local_in_the_joints_alone_and_steers_while_frozen(from_scratch, analytic_error_m):
    model = lwpr_c.from_bytes(from_scratch[0].to_bytes())
    home = hil.load_rig("reach").home
    still, fast = (model.support([speed, 0, 0, *home]).activation for speed in (0, 600))
    assert still == fast > model.support([0, 0, 0, *home + 0.1]).activation
    with armed(model=model) as (robot, tape):
        robot.set_learning(False)
        robot.perform(6)
        assert eight_error_m(tape, robot) < 3 * analytic_error_m


def test_babbling_teaches_what_moves_the_hand():
    """The oracle is the robot itself: a frozen model must take the hand to a new point, sparing the legs."""
    with armed() as (robot, _):
        robot.babble(17)
        robot.set_learning(False)
        assert np.abs(robot.read("position") - robot.rig.home).max() < 0.02
        target = robot.read("hand_target") + np.array([40, -50, 30])
        robot.move_to(target, 1)
        robot.wait(3)
        assert np.abs(robot.read("hand_measured") - target).max() < 2
        assert np.abs(robot.read("position") - robot.rig.home)[-6:].max() < 0.03


@pytest.mark.parametrize("learner", ["auto", "analytic"])
def test_a_target_out_of_reach_gives_bounded_speeds_and_no_fault(learner, from_scratch):
    model = from_scratch[0].copy() if learner == "auto" else None
    with armed(model=model, learner={"name": learner}) as (robot, tape):
        start, limits = np.array(robot.read("hand_target")), robot.rig.limits()
        robot.move_to(start + np.array([-300, -200, 600]), 2)
        robot.wait(5)
        assert robot.read("task_error") > 0.2
        robot.move_to(start, 2)
        robot.wait(6)
        assert robot.read("task_error") < 0.01
        assert np.all(np.abs(last(tape, robot, "velocity")) < 0.6 * limits["speed"])
        desired = last(tape, robot, "position_desired", 10 * 480)
        assert np.all((limits["position_low"] < desired) & (desired < limits["position_high"]))


def test_an_empty_model_holds_still_until_it_has_a_target():
    with armed() as (robot, tape):
        robot.wait(1)
        assert np.ptp(last(tape, robot, "position_desired", 400), axis=0).max() == 0
        assert robot.snapshot().n_samples == 0


def test_it_waits_while_the_hand_is_out_of_sight(from_scratch):
    with armed(model=from_scratch[0].copy()) as (robot, _):
        robot.perform(2.5)
        robot.inject("lost_target", "vision", duration_s=1)
        robot.perform(0.3)
        learned = robot.read("samples_learned")
        robot.perform(0.6)
        assert not robot.read("velocity_desired").any()
        assert robot.read("samples_learned") == learned
        robot.perform(2.5)
        assert robot.read("task_error") < 0.01


def test_it_does_not_arm_when_the_cameras_miss_the_hand(tmp_path):
    edited(tmp_path, "humanoid.xml", "0.03 -0.05 2.68", "0 0 0")
    with pytest.raises(DeviceError, match="both cameras must see the hand"), armed(tmp_path / "reach.toml"):
        pass


def test_the_analytic_solution_allows_for_cameras_that_ride_on_the_robot(tmp_path):
    cameras = "".join(
        line for line in (BUILT_IN / "humanoid.xml").read_text().splitlines(True) if "_camera" in line
    )
    model = edited(tmp_path, "humanoid.xml", cameras, "")
    riding = cameras.replace(" 1.35", " 0.35").replace(' 1.3"', ' 0.3"')
    model.write_text(model.read_text().replace('<body name="head"', riding + '<body name="head"'))
    with armed(tmp_path / "reach.toml", learner={"name": "analytic"}) as (robot, tape):
        robot.perform(4)
        assert np.ptp(last(tape, robot, "position", EIGHT)[:, 0]) < 0.01  # Turning the trunk would not help.
        assert eight_error_m(tape, robot) < 0.005


def test_any_chain_reaches_in_metres_without_cameras():
    with armed("arm", task={"kind": "reach", "frequency_hz": 0.25}) as (robot, _):
        target = robot.read("hand_target") + np.array([0.05, -0.08, 0.1])
        robot.move_to(target)
        robot.wait(14)
        assert np.linalg.norm(robot.read("hand_actual") - target) < 0.01  # Stiction, under low gains.
        with pytest.raises(ValueError, match=r"1 × 3 \(x, y, z\)"):
            robot.move_to(robot.rig.home)


def test_the_command_refuses_to_save_the_analytic_solution(command):
    code, text = command("run", "reach", "--fast", "--learner", "analytic", "--save", "model.lwpr")
    assert code != 0
    assert "no model to --save" in text


def test_it_learns_in_every_cycle_though_some_joint_always_sticks(mock_robot):
    robot = mock_robot("reach")
    robot.arm()
    robot.perform(8)
    before = robot.read("samples_learned")
    robot.perform(4)
    assert robot.read("samples_learned") - before > 0.98 * 4 * robot.rig.rate_hz
