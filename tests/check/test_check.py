"""hil check on mocks that differ from their rigs. Only these tests see the mock's truth."""

import io
import sys

import numpy as np
import pytest
from rig_samples import edited, load

import hil
from benchmarks.first_contact import FACTORS, Watcher, check, injected, scaled, swapped, with_mock
from hil.check import Operator, Sighting
from hil.log.tape import Tape
from hil_drivers.canopen import servo_setup
from hil_tools.questions import TerminalOperator

FARTHEST_RAD = 0.1


def names_of(report):
    return [(each.name, *each.joints) for each in report.findings]


def statuses(report, joint):
    return {aspect: verdict.status for aspect, verdict in report.joints[joint].items()}


@pytest.mark.parametrize(("name", "joints"), [("desk_arm", ()), ("arm", ["elbow"]), ("gantry", ["column"])])
def test_a_correct_rig_passes(name, joints, seed):
    report, travel = check(load(name), *joints, seed=seed)
    assert report.findings == []
    assert travel < FARTHEST_RAD
    assert all(statuses(report, joint)["watchdog"] == "ok" for joint in report.joints)


@pytest.mark.parametrize("mistake", FACTORS)
def test_a_wrong_sign_or_scale_is_named(mistake, seed):
    name, torque, position = FACTORS[mistake]
    report, travel = check(scaled(load("boom"), "boom", torque, position), "boom", seed=seed)
    [finding] = report.findings
    assert (finding.name, finding.joints) == (name, ("boom",))
    assert f"drive.{name.split('_')[0]}_scale of boom" in finding.cure
    assert travel < FARTHEST_RAD


@pytest.mark.parametrize("mistake", ["torque sign", "torque /10"])
def test_a_joint_that_falls_as_its_brake_opens_is_caught(mistake):
    name, torque, position = FACTORS[mistake]
    report, travel = check(scaled(load("gantry"), "dip", torque, position), "dip")
    assert names_of(report) == [(name, "dip")]
    assert travel < FARTHEST_RAD


def test_swapped_nodes_are_named():
    report, travel = check(swapped(load("desk_arm"), "turn", "lift"))
    assert names_of(report) == [("swapped_nodes", "turn", "lift")]
    assert travel < FARTHEST_RAD


@pytest.mark.parametrize(("name", "joint"), [("desk_arm", "turn"), ("gantry", "twist"), ("boom", "bucket")])
def test_a_watchdog_that_is_off_is_named(name, joint):
    report, _ = check(injected(load(name), "dead_watchdog", joint), joint)
    assert names_of(report) == [("watchdog_off", joint)]


def test_a_node_that_leaves_the_bus_but_stays_on_is_asked(monkeypatch):
    """As with a drive whose reaction set-up cannot read."""
    monkeypatch.setattr(servo_setup, "set_reaction", lambda *_: None)

    def ignore_lost_host(data):
        data["joints"][1]["drive"]["sdo"] = [{"object": "0x6007", "type": "i16", "value": 0}]

    report, _ = check(edited("gantry", ignore_lost_host), "swing")
    assert names_of(report) == [("watchdog_off", "swing")]


def test_a_long_delay_a_missing_brake_and_high_gains_are_named():
    rig = load("desk_arm")
    late = injected(
        load("desk_arm", guard={"feedback_timeout_s": 0.05}), "late_frames", "motors", amount=0.025
    )
    assert ("long_delay", "turn") in names_of(check(late, "turn")[0])
    brakeless = with_mock(load("gantry"), "dip", holds_when_disabled=False)
    assert ("does_not_hold", "dip") in names_of(check(brakeless, "swing")[0])
    stiff = rig.joints[0].model_copy(update={"kp": 3000, "kd": 60})
    report, travel = check(rig.model_copy(update={"joints": (stiff, *rig.joints[1:])}), "turn")
    assert names_of(report) == [("oscillation", "turn")]
    assert travel < FARTHEST_RAD


def test_without_gravity_the_readings_cannot_tell_which_sign_is_wrong():
    [finding] = check(scaled(load("desk_arm"), "turn", torque=-1), "turn")[0].findings
    assert {finding.name, *finding.alternatives} == {"torque_sign", "position_sign"}


@pytest.mark.parametrize(
    ("torque", "position", "name", "aspect"),
    [(-1, -1, "both_signs", "sign"), (10, 0.1, "both_scales", "scale")],
)
def test_mistakes_that_cancel_are_not_verified_until_a_person_watches(torque, position, name, aspect):
    rig = scaled(load("desk_arm"), "turn", torque, position)
    alone, _ = check(rig, "turn")
    assert alone.passed
    assert statuses(alone, "turn")[aspect] == "not verified"
    watched, travel = check(rig, "turn", operator=Watcher(rig))
    assert names_of(watched) == [(name, "turn")]
    assert travel < FARTHEST_RAD


def test_a_person_verifies_what_the_model_cannot_and_finds_like_joints_swapped():
    rig = load("desk_arm")
    report, travel = check(rig, "turn", operator=Watcher(rig))
    assert set(statuses(report, "turn").values()) == {"ok"}
    assert 0.05 < travel < FARTHEST_RAD
    rig = swapped(load("arm"), "wrist_flexion", "wrist_abduction")
    report, _ = check(rig, "wrist_flexion", operator=Watcher(rig))
    assert names_of(report) == [("swapped_nodes", "wrist_flexion", "wrist_abduction")]


def test_a_joint_that_takes_positions_is_checked_by_its_measured_torque():
    def servo(data):
        data["joints"][3]["drive"] |= {"profile": "cia402-position", "reports_torque": True}

    rig = edited("gantry", servo)
    report, _ = check(rig, "dip")
    assert report.passed
    assert {statuses(report, "dip")[aspect] for aspect in ("delay", "holding", "watchdog")} == {"ok"}
    report, travel = check(scaled(rig, "dip", position=-1), "dip")
    assert names_of(report) == [("position_sign", "dip")]
    assert travel < FARTHEST_RAD


def test_one_drive_is_on_at_a_time_within_the_cap_and_none_that_was_refused():
    class Wary(Operator):
        def allow(self, joint, action):
            return joint != "lift"

    report = hil.check_rig("desk_arm", operator=Wary(), torque_share=0.2, listeners=[tape := Tape()])
    rows = tape.rows()
    assert rows["drive_enable"].sum(axis=1).max() == 1
    assert not rows["drive_enable"][:, 1].any()
    assert np.abs(rows["torque_applied"][:, 0]).max() <= 0.21 * 15
    assert set(statuses(report, "lift").values()) == {"not verified"}


def test_the_command_exits_with_one_and_names_the_cure(command, tmp_path):
    assert command("copy-rig", "desk_arm", "mine")[0] == 0
    code, text = command("check", "mine/desk_arm.toml", "--joint", "turn")
    assert (code, "No mistake found" in text, "Not verified" in text) == (0, True, True)
    with (tmp_path / "mine" / "desk_arm.toml").open("a") as file:
        file.write("mock.drive.torque_scale = -1\n")
    code, result = command("check", "mine/desk_arm.toml", "--joint", "bend", "--json")
    assert (code, result["passed"], result["joints"]["bend"]["sign"]["status"]) == (1, False, "wrong")
    assert "drive.torque_scale of bend" in result["findings"][0]["cure"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--allow-motion"),
        (["--allow-motion"], "no terminal"),
        (["--mock", "--joint", "knee"], "choose among turn"),
        (["--mock", "--torque-share", "nan"], "from 0.01 to 1"),
    ],
)
def test_real_hardware_needs_leave_and_bad_options_are_named(command, tmp_path, words, message):
    command("copy-rig", "desk_arm", "mine")
    path = tmp_path / "mine" / "desk_arm.toml"
    path.write_text(path.read_text().replace('"mock"', '"virtual"\nchannel = "unused"'))
    code, text = command("check", path, *words)
    assert code == 2
    assert message in text


def test_the_terminal_takes_no_for_granted_and_asks_again_after_nonsense(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("\ny\nknee\nturn\n-\nfar\n0\n4\nnothing\nunsure\n"))
    person = TerminalOperator({"turn": "rad"})
    assert [person.allow("turn", "Move.") for _ in range(2)] == [False, True]
    answers = [person.observe("turn", "up") for _ in range(3)]
    assert answers == [("turn", pytest.approx(-np.radians(4))), Sighting(None), None]
