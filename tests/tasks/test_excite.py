from itertools import islice

import numpy as np
import pytest
from description.test_clearance import BOX, HOME, JOINTS, true_distances, write_robot

import hil
from hil.rig_files import parse_rig

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")]


def planned(rig, seed, n_moves=12):
    """Positions, velocities and accelerations."""
    with hil.Robot(rig, fast=True, seed=seed) as robot:
        moves = list(islice(robot.session.task.motion.pieces(), n_moves))
    return [np.concatenate(parts) for parts in list(zip(*moves, strict=True))[1:]]


def folding_rig(folder, torque_limit):
    defaults = {
        "position_limits": [-3, 3],
        "speed_limit": 6,
        "torque_limit": torque_limit,
        "kp": 200,
        "kd": 10,
    }
    drive = {"profile": "cia402-torque", "link": "can", "position_scale": 1e-5, "torque_scale": 0.01}
    return parse_rig(
        {
            "format": 2,
            "model": str(write_robot(folder, BOX)),
            "task": {"kind": "excite", "range_share": 0.9},
            "links": {"can": {}},
            "joint_defaults": defaults | {"holds_when_disabled": True, "drive": drive},
            "joints": [
                {"name": name, "home": HOME[j], "drive": {"node": j + 1}} for j, name in enumerate(JOINTS)
            ],
        }
    )


def test_it_moves_widely_within_its_limits_and_clear_of_itself(tmp_path, seed):
    rig = folding_rig(tmp_path, 100)
    positions, velocities, _ = planned(rig, seed, 24)
    assert min(true_distances(rig.model, positions)) > 0.03
    assert np.all(np.abs(positions - 0.1 * HOME) <= 2.7 + 1e-9)
    assert np.abs(velocities).max() == pytest.approx(0.3 * 6, rel=0.01)
    assert np.ptp(positions, axis=0).min() > 2
    anywhere = np.random.default_rng(seed).uniform(positions.min(axis=0), positions.max(axis=0), (300, 4))
    assert min(true_distances(rig.model, anywhere)) < 0


def test_it_asks_for_no_torque_that_a_learner_could_not_give(tmp_path, seed):
    def peak(rig):
        states = planned(rig, seed)
        return np.abs(hil.Dynamics(rig.model, JOINTS).predict(np.arange(len(states[0])) / 40, *states)).max()

    assert peak(folding_rig(tmp_path, 32)) <= 1.01 * 0.7 * 0.8 * 32 < peak(folding_rig(tmp_path, 100))


def test_it_teaches_more_than_a_sweep_and_says_what_is_left(seed):
    def learned(task, seconds):
        result = hil.run_task(hil.load_rig("desk_arm", task=task), seconds, fast=True, seed=seed)
        assert result.is_clean
        return result

    states = planned(hil.load_rig("desk_arm", task={"kind": "excite", "range_share": 0.9}), seed + 1000)
    times_s = np.arange(len(states[0])) / 40
    thorough = learned({"kind": "excite", "range_share": 0.9, "speed_share": 0.45}, 90)
    brief, swept = (learned({"kind": kind}, 20) for kind in ("excite", "sweep"))
    truth = thorough.model.predict(times_s, *states)
    errors = [np.linalg.norm(each.model.predict(times_s, *states) - truth) for each in (brief, swept)]
    assert errors[0] < errors[1]
    assert "poorly known" not in " ".join(thorough.remarks)
    assert "at rest is still poorly known for" in learned({"kind": "excite"}, 2).remarks[0]


def test_the_command_line_chooses_it_and_keeps_a_rigs_own_settings(command, tmp_path):
    code, text = command("run", "desk_arm", "--task", "Excite", "--fast", "--seconds", 2)
    assert (code, "poorly known" in text) == (0, True)
    command("copy-rig", "desk_arm")
    rig = tmp_path / "desk_arm.toml"
    rig.write_text(rig.read_text().replace('kind = "sweep"', 'kind = "excite"\nrange_share = 0.01'))
    log = command("run", rig, "--task", "excite", "--fast", "--seconds", 3, "--json")[1]["log"]
    assert np.ptp(hil.Log(log)["position_desired"][-480:], axis=0).max() < 0.05
