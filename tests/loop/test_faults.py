"""The fault table. benchmarks.faults runs the same trial a thousand times, at random."""

import numpy as np
import pytest
from rig_samples import edited, load
from scipy.signal import lfilter

import hil
from benchmarks import frozen_encoders
from benchmarks.faults import CASES, run_trial, targets_of
from hil.log.tape import Tape

RIGS = {name: load(name) for name in ("arm", "desk_arm", "gantry", "boom")}
TRIALS = [("arm", label) for label in CASES if targets_of(RIGS["arm"], label)] + [
    (name, label)
    for name in ("desk_arm", "gantry", "boom")
    for label in (
        "corrupt frames",
        "silent node",
        "emergency",
        "encoder wrap",
        "reversed torque",
        "gains too high",
        "diverging learner",
        "long overrun",
    )
]


@pytest.mark.parametrize(("name", "label"), TRIALS)
def test_each_fault_is_ridden_through_or_ends_safely(name, label, tmp_path, seed):
    targets = targets_of(RIGS[name], label)
    trial = run_trial(
        RIGS[name], label, targets[(len(targets) - 1) // 2], 1.6, seed=3 + seed, log=tmp_path / "log.mcap"
    )
    assert trial.problems == []
    if label in ("encoder freeze", "lost supply"):
        assert trial.fault == {"encoder freeze": "encoder_frozen", "lost supply": "torque_mismatch"}[label]
    if label == "encoder wrap":  # Only the boom's file says that its counts wrap.
        assert trial.fault == (None if name == "boom" else "encoder_jump")


@pytest.mark.parametrize(("at_s", "trial_seed"), [(2.864, 87), (2.936, 91), (1.133, 119), (2.188, 141)])
def test_a_force_loop_that_late_frames_upset_is_not_blamed_on_the_learner(at_s, trial_seed):
    trial = run_trial(RIGS["boom"], "late frames", "valves", at_s, trial_seed)
    assert trial.fault in ("oscillation", None)


def test_a_fault_says_what_where_and_how_to_cure_it(mock_robot):
    robot = mock_robot(
        load("arm", mock={"faults": [{"kind": "encoder_jump", "target": "elbow", "at_s": 1.2}]})
    )
    robot.arm()
    with pytest.raises(hil.FaultError):
        robot.perform(2)
    fault = robot.fault
    assert (fault.name, fault.device) == ("encoder_jump", "elbow")
    assert "encoder_period" in fault.cure
    assert list(np.flatnonzero(fault.last_cycles["fault"])) == [479]
    assert np.diff(fault.last_cycles["position_measured"][:, 3]).max() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "target"),
    [("bus_off", "wrist"), ("silent_node", "elbow"), ("node_reboot", "elbow"), ("full_queue", "wrist")],
)
def test_nothing_restarts_until_reset_and_arm(mock_robot, kind, target):
    robot = mock_robot("arm")
    powered = lambda: robot.session.backend.shared.truth()["powered"]  # noqa: E731
    robot.arm()
    robot.inject(kind, target, at_s=1, duration_s=0.2)
    with pytest.raises(hil.FaultError):
        robot.perform(2)
    for _ in range(4):
        robot.session.pass_time(0.25)
    assert not powered().any()
    robot.reset()
    robot.wait(0.2)
    assert (robot.mode, robot.fault, powered().any()) == (hil.Mode.IDLE, None, False)
    robot.arm()
    armed_at = robot.read("position_desired")
    robot.wait(0.3)
    assert np.array_equal(robot.read("position_desired"), armed_at)  # The old plan is gone.
    robot.perform(2)
    assert powered().all()


def test_a_full_disk_ends_the_log_and_not_the_run(tmp_path):
    rig = load("arm", mock={"faults": [{"kind": "full_disk", "at_s": 8}]})
    result = hil.run_task(rig, 12, fast=True, log=tmp_path / "log.mcap")
    assert (result.fault, result.summary.cycles) == (None, 12 * 480)
    assert result.log_error.strerror == "No space left on device"
    assert result.records_dropped > 4 * 480
    assert len(hil.Log(tmp_path / "log.mcap")["time_s"]) > 480


def test_joints_without_brakes_are_held_after_a_fault_and_lowered_at_the_end():
    tape = Tape()
    with hil.Robot("desk_arm", fast=True, listeners=[tape]) as robot:
        robot.arm()
        robot.perform(3)
        robot.inject("overrun", amount=0.045)
        for _ in range(8):
            robot.session.pass_time(0.25)
        assert robot.fault.name == "overrun"
        assert np.abs(robot.read("position_true") - robot.fault.last_cycles["position_true"][-1]).max() < 0.1
    rows = tape.rows()
    assert not rows["drive_enable"][-1].any()
    assert np.abs(rows["velocity"][rows["letting_go"] > 0]).max() < 3  # It falls at 7 rad/s.


def test_an_injection_needs_a_fitting_target():
    with pytest.raises(ValueError, match="its target must be one of shoulder, wrist"):
        hil.run_task(
            edited("arm", lambda data: data.update(mock={"faults": [{"kind": "bus_off"}]})), 1, fast=True
        )


def test_nothing_is_learned_while_replies_answer_earlier_requests(mock_robot):
    robot = mock_robot("arm")
    robot.arm()
    robot.perform(2)
    robot.inject("late_frames", "shoulder", duration_s=0.4)
    robot.perform(0.01)
    n_learned = robot.read("samples_learned")
    robot.perform(0.39)
    assert robot.read("samples_learned") == n_learned
    robot.perform(0.2)
    assert robot.read("samples_learned") > n_learned + 50


@pytest.mark.parametrize(("name", "link", "n_late"), [("arm", "shoulder", 4), ("desk_arm", "motors", 3)])
def test_a_delay_that_lasts_is_measured_and_the_samples_allow_for_it(name, link, n_late, seed):
    tape, rig = Tape(), RIGS[name]
    with hil.Robot(rig, fast=True, seed=seed, listeners=[tape]) as robot:
        robot.arm()
        robot.inject("late_frames", link, at_s=1, duration_s=3, amount=2 / 480)
        robot.perform(5)
    rows = tape.rows()
    delayed = (rows["time_s"] > 2) & (rows["time_s"] < 4) & (rows["sample_valid"] == 1)
    assert delayed.sum() > 700
    assert (rows["reply_delay_cycles"][delayed] == 2 * (np.arange(len(rig.joints)) < n_late)).all()
    assert not rows["reply_delay_cycles"][-1].any()
    # Without a delay, the window of a sample's position ends one cycle back, and that of its command four.
    weights = np.hanning(19) / np.hanning(19).sum()
    for sample, source, n_back in (("position", "position_true", 1), ("torque", "torque_applied", 4)):
        means = [lfilter([0] * n + [*weights], 1, rows[source], axis=0) for n in range(9)]
        errors = np.std((rows[f"sample_{sample}"] - means)[:, delayed], axis=1)
        assert (errors.argmin(axis=0) == n_back + 2).all()


def test_a_lost_reply_is_not_taken_for_a_delay(mock_robot):
    robot = mock_robot("arm")
    robot.arm()
    robot.inject("lost_frames", "wrist", duration_s=0.2)
    robot.perform(1.2)
    assert (robot.read("sample_valid"), robot.read("reply_delay_cycles").any()) == (1, False)


@pytest.fixture(scope="module")
def practised():
    return hil.run_task(RIGS["desk_arm"], 20, fast=True).model


@pytest.mark.parametrize(
    ("joint", "at_s"), [("bend", 1.008), ("bend", 2.631), ("bend", 2.942), ("turn", 1.297), ("lift", 1.71)]
)
def test_a_frozen_encoder_takes_no_live_joint_far_before_the_stop_or_after_it(practised, joint, at_s, seed):
    tape, j = Tape("time_s", "position_true", "drive_enable"), RIGS["desk_arm"].joint_names.index(joint)
    with hil.Robot("desk_arm", fast=True, seed=seed, model=practised.copy(), listeners=[tape]) as robot:
        robot.arm()
        robot.perform(at_s)
        frozen_s = robot.time_s
        robot.inject("encoder_freeze", joint)
        with pytest.raises(hil.FaultError, match=r"contact|encoder_frozen"):
            robot.perform(1)
        for _ in range(8):
            robot.session.pass_time(0.25)
        end_s, is_held = robot.time_s, joint in robot.live_joints
    rows = tape.rows()
    rows = rows.where(
        (rows["time_s"] > frozen_s) & (rows["time_s"] < end_s) & (rows["drive_enable"][:, j] > 0)
    )
    assert np.ptp(rows["position_true"][:, j]) < 0.1 * RIGS["desk_arm"].joints[j].span
    if joint != "turn":  # The upper arm points up, so no constant torque would hold it.
        assert is_held == (joint == "bend")


@pytest.mark.parametrize("move", [10, 29, 53])
def test_a_frozen_encoder_takes_no_joint_far_in_a_move_that_barely_overcomes_friction(practised, move):
    outcome, *travels = frozen_encoders.trial(RIGS["desk_arm"], move % 3, move, practised.copy())
    assert outcome != "no fault"
    assert max(travels) < 0.1


@pytest.mark.parametrize("direction", [1, -1])
def test_a_joint_that_only_sticks_is_nudged_a_few_times_and_goes_on(direction):
    mock = {"encoder_noise_counts": 0, "stiction_ratio": 2.4}
    rig = edited("desk_arm", lambda data: data["joint_defaults"].update(mock=mock))
    model, tape = hil.run_task(rig, 20, fast=True).model, Tape("torque_nudge")
    with hil.Robot(rig, fast=True, seed=1, model=model, listeners=[tape]) as robot:
        robot.arm()
        robot.wait(2)
        robot.move_to(rig.home + 0.3 * direction, 10)
        robot.wait()
    is_nudged = tape.rows()["torque_nudge"] != 0
    assert 0 < np.sum(is_nudged[1:] & ~is_nudged[:-1]) < 10
