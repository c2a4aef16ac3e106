"""Controlling a rig from Python, on the virtual clock."""

import numpy as np
import pytest
from rig_samples import load

import hil
import lwpr_c
from hil.log.tape import Tape


def test_stop_brakes_before_it_disables(mock_robot):
    robot = mock_robot("arm")
    robot.arm()
    robot.perform(3)
    robot.stop()
    assert (robot.mode, robot.fault) == (hil.Mode.IDLE, None)
    assert np.abs(robot.read("velocity")).max() < 0.3
    assert not robot.read("drive_enable").any()


# One suspect cycle costs a Dynamics about 43 samples, since its filter remembers for longer than LWPR's window.
@pytest.mark.parametrize(("learner", "most_skipped"), [("rls", 40), ("auto", 80)])
def test_gains_learning_and_snapshots_change_while_it_runs(mock_robot, learner, most_skipped):
    robot = mock_robot(hil.load_rig("arm", learner={"name": learner}))
    robot.arm()
    robot.perform(1)
    robot.set_learning(False)
    robot.set_gains(kp=robot.read("kp") * 1.25)
    robot.perform(0.1)
    frozen = robot.snapshot()
    robot.perform(1)
    assert robot.read("kp")[0] == 375
    if learner == "rls":
        assert robot.snapshot().to_bytes() == frozen.to_bytes()
    else:
        motion = np.arange(100) / 50 - 9, robot.rig.home + np.linspace(0, 0.3, 100)[:, None]
        np.testing.assert_array_equal(robot.snapshot().predict(*motion), frozen.predict(*motion))
    assert robot.read("torque_learned").any()
    n_skipped = robot.read("samples_skipped")
    robot.set_learning(True)
    robot.perform(0.5)
    n_skipped = robot.read("samples_skipped") - n_skipped
    assert n_skipped < most_skipped
    assert robot.snapshot().n_samples == frozen.n_samples + 240 - n_skipped
    with pytest.raises(ValueError, match="none negative"):
        robot.set_gains(kd=-robot.read("kd"))


def test_training_samples_match_the_true_motion():
    tape = Tape()
    hil.run_task(load("arm"), 4, fast=True, listeners=[tape])
    rows = tape.rows()
    valid = (rows["sample_valid"] == 1) & (rows["mode"] == hil.Mode.RUNNING)
    truth = np.roll(rows["position_true"], 10, axis=0)  # Half the window, and two cycles.
    for name, tolerance in (("position", 0.01), ("velocity", 0.04), ("acceleration", 0.2)):
        error = (rows[f"sample_{name}"] - truth)[valid]
        assert error[:, :4].std() < tolerance * truth[valid][:, :4].std(axis=0).mean()
        truth = np.gradient(truth, 1 / 480, axis=0)


def test_a_late_cycle_skips_deadlines_and_stays_on_the_grid():
    tape = Tape()
    rig = load("arm", mock={"faults": [{"kind": "overrun", "at_s": 0.5, "amount": 0.007}]})
    result = hil.run_task(rig, 1, fast=True, listeners=[tape])
    ticks = tape.rows()["time_s"] * 480
    np.testing.assert_allclose(ticks, np.rint(ticks), atol=1e-5)
    assert sorted(set(np.diff(np.rint(ticks)))) == [1, 4]
    assert (result.summary.missed_deadlines, result.summary.cycles, result.fault) == (3, 477, None)


def test_misuse_is_explained(mock_robot):
    with pytest.raises(RuntimeError, match="call arm"):
        mock_robot("arm").move_to(np.zeros(7))
    with pytest.raises(RuntimeError, match="with Robot"):
        hil.Robot("arm").arm()
    with pytest.raises(ValueError, match="28 inputs and 7 outputs"):
        mock_robot("arm", model=lwpr_c.LWPR(3, 1))
