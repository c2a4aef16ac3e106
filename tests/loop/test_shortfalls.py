"""A joint that did not follow, or a target that was not seen, is not a clean run."""

from pathlib import Path

import pytest
from rig_samples import edited, load

import hil
import hil.session
from hil.log.tape import Tape
from hil.shortfalls import ShortfallWatch

SMALL_SWEEP = {"kind": "sweep", "range_share": 0.1, "speed_share": 0.05}
ALONE = {"task": SMALL_SWEEP, "learner": {"name": "none"}}


def with_joint(name, joint, changes, **tables):
    def edit(data):
        data.update(tables)
        for key, values in changes.items():
            next(each for each in data["joints"] if each["name"] == joint).setdefault(key, {}).update(values)

    return edited(name, edit)


def named(result):
    assert result.fault is None
    assert result.is_clean == (not result.shortfalls)
    return [(shortfall.name, shortfall.device) for shortfall in result.shortfalls]


@pytest.mark.parametrize(
    ("name", "joint", "tables"),
    [
        ("arm", "elbow", ALONE),
        ("desk_arm", "turn", ALONE),
        ("gaze", "left_eye_pan", {}),
        ("reach", "right_elbow", {}),
    ],
)
def test_a_seized_joint_is_named(name, joint, tables):
    rig = with_joint(name, joint, {"mock": {"coulomb_share": 1.0}}, **tables)
    assert named(hil.run_task(rig, 6 if name == "arm" else 3, fast=True)) == [("did_not_follow", joint)]


@pytest.mark.parametrize(
    "drive", [{"torque_scale": 0.3}, {"position_scale": 1.2e-4}, {"position_scale": 1.2e-6}], ids=str
)
def test_a_joint_whose_scale_is_ten_times_off_is_named(monkeypatch, drive):
    true, mock = load("gantry", **ALONE), hil.session.open_backend
    monkeypatch.setattr(
        hil.session, "open_backend", lambda _, *others, **options: mock(true, *others, **options)
    )
    result = hil.run_task(with_joint("gantry", "swing", {"drive": drive}, **ALONE), 5, fast=True)
    assert named(result) == [("did_not_follow", "swing")]


def test_the_verdict_does_not_depend_on_how_the_cycles_are_handed_over():
    rig, tape = with_joint("desk_arm", "turn", {"mock": {"coulomb_share": 1.0}}, **ALONE), Tape()
    result = hil.run_task(rig, 3, fast=True, listeners=[tape])
    watch, rows = ShortfallWatch(rig.axes, rig.rate_hz, rig.guard.breakaway_share), tape.rows()
    for start in range(0, rows.n_cycles, 7):
        watch(rows.where(slice(start, start + 7)))
    assert watch.found() == result.shortfalls != ()


@pytest.mark.parametrize(
    ("name", "lost", "n_found"),
    [
        ("gaze", {"at_s": 0}, 2),
        ("gaze", {"at_s": 2.2}, 2),
        ("gaze", {"at_s": 1, "duration_s": 0.5}, 0),
        ("reach", {"at_s": 0.2}, 1),
    ],
)
def test_a_target_that_is_hardly_seen_is_named_and_a_short_gap_is_not(name, lost, n_found):
    rig = load(name, mock={"faults": [{"kind": "lost_target", "target": "vision", **lost}]})
    assert (
        named(hil.run_task(rig, 1 if name == "reach" else 3, fast=True))
        == [("target_not_seen", "vision")] * n_found
    )


@pytest.mark.parametrize("name", ["arm", "desk_arm", "gantry", "boom", "bench", "gaze", "reach"])
def test_a_healthy_run_is_clean(name):
    runs = [("auto", 0.01, 0), ("analytic", 0.6, 1) if name == "reach" else ("none", 3, 2)]
    for learner, seconds, seed in runs:
        assert named(hil.run_task(load(name, learner={"name": learner}), seconds, fast=True, seed=seed)) == []


@pytest.mark.parametrize(("name", "seed"), [("arm", 1), ("desk_arm", 2), ("boom", 0), ("boom", 1)])
def test_friction_and_sag_on_a_small_motion_are_no_failure(name, seed):
    assert named(hil.run_task(load(name, **ALONE), 4, fast=True, seed=seed)) == []


def test_the_command_says_so_and_keeps_the_good_model(command, monkeypatch):
    monkeypatch.setattr("hil_tools.picture.save_picture", lambda *_: None)
    command("copy-rig", "gaze")
    run = ("run", "gaze.toml", "--fast", "--seconds", 1, "--save", "eyes.lwpr")
    assert command(*run)[0] == 0
    good = Path("eyes.lwpr").read_bytes()
    with Path("gaze.toml").open("a") as rig:
        rig.write('[[mock.faults]]\nkind = "lost_target"\ntarget = "vision"\n')
    status, result = command(*run, "--json")
    assert (status, result["clean"], result["fault"], result["model"]) == (
        1,
        False,
        None,
        "eyes.suspect.lwpr",
    )
    assert result["shortfalls"][0]["device"] == "vision"
    status, text = command(*run)
    assert status == 1
    assert "NOT CLEAN     target_not_seen (vision): the left eye saw the target in" in text
    assert Path("eyes.lwpr").read_bytes() == good
