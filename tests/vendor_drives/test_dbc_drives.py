"""Rigs for DBC files whose drives need more than one command and one reply."""

import math
import re
import tomllib
from pathlib import Path

import cantools
import numpy as np
import pytest
from rig_samples import load
from scipy.signal import lfilter
from vendor_drives.arms import arm_with, on_a_wire, preset

import hil
from hil.assembly import probe
from hil.log.tape import Tape
from hil_drivers.canbus.codec import pack_frame, unpack
from hil_drivers.dbc.mock import MockDbcDrive
from hil_drivers.vendors.mock import Odrive

FILE = Path(__file__).with_name("servo.dbc")
BASE = {"profile": "dbc", "dbc": str(FILE), "watchdog_s": 0.06}
HEALTH = {"message": "Health", "period_s": 0.1}
SERVO = BASE | {
    "node_step": 16,
    "command": "Torque",
    "feedback": [{"message": "Motion", "period_s": 0.005}, HEALTH],
    "signals": {"setpoint": "torque", "position": "turns", "status_word": "state", "error_code": "error"},
    "position_scale": math.tau,
    "enable_frame": {"message": "Switch", "values": {"wanted": 8}},
    "disable_frame": {"message": "Switch", "values": {"wanted": 1}},
    "enabled_status": 8,
    "disabled_status": 1,
}
POLLED = SERVO | {
    "feedback": [
        {"message": "Motion", "request": "remote"},
        {"message": "Health", "request": {"message": "Switch", "data": "00"}},
        {"message": "Current", "request": "remote", "period_s": 0.02},
    ],
    "signals": SERVO["signals"] | {"torque": "current"},
    "measured_torque_scale": 0.5,
}
PAGED = BASE | {
    "command": "Paged",
    "feedback": "Pages",
    "signals": {"setpoint": "torque", "position": "angle", "error_code": "error"},
    "enable_frame": {"message": "Paged", "values": {"op": 136}},
    "disable_frame": "80 00 00 00 00 00 00 00",
}
WIDE = BASE | {
    "command": "Wide",
    "feedback": "WideReply",
    "identifier_signals": [
        {"message": "Wide", "name": "torque", "start_bit": 8, "width": 16, "scale": 0.001, "offset": -32.768},
        {"message": "WideReply", "name": "motor", "start_bit": 8, "width": 8},
        {"message": "WideReply", "name": "mode", "start_bit": 22, "width": 2},
    ],
    "signals": {"setpoint": "torque", "position": "angle", "status_word": "mode", "node": "motor"},
    "enable_frame": {"message": "Wide", "data": "FF"},
    "disable_frame": {"message": "Wide", "data": "FE"},
    "enabled_status": 2,
}


def protocol(drive):
    return arm_with(drive).plans()[0].traffic["lift"]


def run(rig, seconds):
    tape = Tape()
    assert hil.run_task(rig, seconds, fast=True, listeners=[tape]).fault is None
    rows = tape.rows()
    return rows.where(rows["mode"] == hil.Mode.RUNNING)


@pytest.mark.parametrize("drive", [SERVO, POLLED, PAGED, WIDE], ids=["unasked", "polled", "paged", "wide"])
def test_it_runs_learns_and_stops_for_an_error(drive, mock_robot):
    robot = mock_robot(arm_with(drive, brakes=True, learner={"name": "rls"}))
    robot.arm()
    robot.perform(5)
    assert (
        robot.read("samples_learned") > 0.8 * 5 * robot.rig.rate_hz
    )  # None is learned while a joint sticks.
    assert not robot.read("samples_missed").any()
    robot.inject("emergency", "turn")
    with pytest.raises(hil.FaultError, match=r"drive_fault \(turn\)"):
        robot.perform(0.11)
    robot.session.pass_time(0.01)
    assert not robot.session.backend.shared.truth()["powered"].any()


@pytest.mark.parametrize("request_", [None, "remote"])
def test_slow_positions_give_true_samples(request_):
    motion = {"message": "Motion", "period_s": 0.01, "request": request_}
    drive = SERVO | {"feedback": [motion, HEALTH]}
    rows = run(arm_with(drive), 5)
    assert rows["suspect"].mean() < 0.02
    valid = rows["sample_valid"] == 1
    assert valid.mean() > 0.8
    # The window ends one cycle back as always, and six more for the sample after it to come.
    weights = np.hanning(19) / np.hanning(19).sum()
    position = lfilter([0] * 7 + [*weights], 1, rows["position_true"], axis=0)
    acceleration = np.gradient(np.gradient(position, axis=0), axis=0) * 480**2
    valid[:40] = valid[-2:] = False
    assert np.abs(rows["sample_position"] - position)[valid].max() < 0.003
    assert np.std((rows["sample_acceleration"] - acceleration)[valid]) < 0.2 * np.std(acceleration[valid])


def test_a_slow_position_that_stays_away_is_missed_and_then_a_fault(mock_robot):
    robot = mock_robot(arm_with(SERVO))
    robot.arm()
    robot.inject("silent_node", "turn", duration_s=0.015)
    robot.perform(0.1)
    assert list(robot.read("samples_missed") > 0) == [True, False, False]
    robot.inject("silent_node", "turn")
    with pytest.raises(hil.FaultError, match="stale_feedback"):
        robot.perform(0.05)


def test_pages_are_written_and_told_apart_as_cantools_has_them():
    ours, theirs = protocol(PAGED), cantools.database.load_file(FILE)
    assert pack_frame(ours.command, {"setpoint": -2.5}) == (
        322,
        theirs.encode_message("Paged", {"op": 161, "torque": -2.5, "slew": 0}),
    )
    for page, read in (
        ({"op": 161, "angle": 1.5}, {"position": 1.5}),
        ({"op": 154, "volts": 48, "error": 3}, {"error_code": 3}),
    ):
        found = [unpack(reply, 578, theirs.encode_message("Pages", page)) for reply in ours.feedback]
        assert [each for each in found if each] == [pytest.approx(read)]


def test_data_in_the_identifier():
    ours = protocol(WIDE)
    assert pack_frame(ours.command, {"setpoint": 1}) == (0x8000_0000 | 1 << 24 | 33768 << 8 | 2, bytes(8))
    assert unpack(ours.feedback[0], 0x8280_0200, b"\x7f\xff") == pytest.approx(
        {"position": 0, "status_word": 2}, abs=2e-4
    )
    assert unpack(ours.feedback[0], 0x8280_0300, b"\x7f\xff") is None


@pytest.mark.parametrize("keys", [{}, {"torque_range": 18}], ids=["6 bytes", "7 bytes"])
def test_the_desk_arm_finds_mini_cheetahs_whose_replies_are_short(keys):
    with on_a_wire(preset("mini-cheetah", **keys)) as (link, *_):
        assert all(each.healthy for each in probe(load("desk_arm", links={"motors": link})))


@pytest.fixture
def odrive_table(shared):
    """The manual's example."""
    page = (Path(__file__).parents[2] / "docs" / "vendor-drives.md").read_text()
    [table] = [each for each in re.findall(r"```toml\n(.*?)```", page, re.DOTALL) if "cansimple" in each]
    table = tomllib.loads(table)["joint_defaults"]["drive"]
    return table | {"dbc": str(shared / "drives" / "odrive-cansimple.dbc"), "link": "motors"}


def test_a_rig_with_odrives_own_file_runs_on_the_mock_of_its_firmware(odrive_table, monkeypatch, mock_robot):
    def firmware(self, joint):
        settings = arm_with(preset("odrive", gear_ratio=1)).joints[self.drive.node - 1].drive
        return Odrive(joint, settings, 0.06)

    monkeypatch.setattr(MockDbcDrive, "build", firmware)
    robot = mock_robot(arm_with(odrive_table, brakes=True))
    for _ in range(2):
        robot.arm()
        assert robot.session.backend.shared.truth()["powered"].all()
        robot.perform(1)
        assert robot.read("sample_valid")
        robot.stop()
        assert not robot.session.backend.shared.truth()["powered"].any()


def test_a_position_that_comes_unasked_is_not_taken_for_a_reply(odrive_table):
    naive = {
        key: odrive_table[key]
        for key in ("profile", "dbc", "node_step", "command", "position_scale", "watchdog_s")
    }
    naive |= {
        "feedback": "Axis0_Get_Encoder_Estimates",
        "signals": {"setpoint": "Input_Torque", "position": "Pos_Estimate"},
        "enable_frame": "00" * 8,
        "disable_frame": "00" * 8,
    }
    with on_a_wire("odrive") as (link, *_):
        findings = probe(arm_with(naive, link))
    assert all("unasked, and not as a reply" in each.message for each in findings[1:])


@pytest.mark.parametrize(
    ("drive", "message"),
    [
        (SERVO | {"enabled_status": None, "disabled_status": None}, "nothing shows that they work"),
        (SERVO | {"enabled_status": 256}, "enabled_status could never be seen"),
        (SERVO | {"enabled_status": 1}, "must differ from disabled_status"),
        (SERVO | {"feedback": ["Motion", "Health", "Current"]}, "'Current' holds none of the signals"),
        (SERVO | {"feedback": ["Motion", "Health", "Pages"]}, "write it as 'Health.error'"),
        (
            SERVO | {"enable_frame": {"message": "Switch", "values": {"wanted": 300}}},
            "from 0 to 255, not 300",
        ),
        (SERVO | {"enable_frame": {"values": {"wanted": 8}}}, "a frame needs a message"),
        (SERVO | {"disable_frame": []}, "at least 1"),
        (SERVO | {"node_step": 1}, "both use identifier"),
        (POLLED | {"measured_torque_scale": None}, "is in A; set measured_torque_scale"),
        (PAGED | {"constants": {"op": 162}}, "never on the same page"),
        (PAGED | {"constants": {"speed": 1}}, "never on the same page"),
        (PAGED | {"feedback": {"message": "Pages", "values": {"op": 154}}}, "no signal 'angle' on its pages"),
        (
            WIDE
            | {
                "identifier_signals": WIDE["identifier_signals"] * 2
                + [WIDE["identifier_signals"][1] | {"name": "x"}]
            },
            "overlap",
        ),
    ],
)
def test_what_could_not_work_is_refused(drive, message):
    with pytest.raises(ValueError, match=message):
        arm_with(drive)
