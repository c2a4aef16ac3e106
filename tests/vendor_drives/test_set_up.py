"""Set-up and hil doctor on a bus, against motors that are not as the rig says."""

import struct
import threading
from contextlib import contextmanager

import can
import pytest
from vendor_drives.arms import PATIENT, PRESETS, arm_with, heard, on_a_wire, preset, virtual_link

import hil
from hil.assembly import probe
from hil.mock.settings import Injection
from hil_drivers.errors import DeviceError
from hil_drivers.vendors.mock import MockMoteus, Moteus


def open_robot(rig):
    return hil.Robot(rig, allow_motion=True, allow_non_realtime=True)


def assert_both_refuse(rig, message):
    assert all(not each.healthy and message in each.message for each in probe(rig)[1:])
    with pytest.raises(DeviceError, match=message), open_robot(rig):
        pass


def enables_or_writes(name, frame):
    data, kind = bytes(frame.data), frame.arbitration_id >> 24
    return {
        "odrive": frame.arbitration_id & 31 in (0x0B, 0x18)
        or (frame.arbitration_id & 31, data[:1]) == (7, b"\x08"),
        "moteus": data.startswith(b"\x01\x00\x0a") or b"conf set" in data,
        "damiao": data[-2:] == b"\xff\xfc" or (frame.arbitration_id == 0x7FF and data[2] == 0x55),
        "robstride": kind in (3, 18),
    }.get(name, data[-2:] == b"\xff\xfc")


@pytest.mark.parametrize("name", PRESETS)
def test_the_doctor_finds_each_drive_and_neither_enables_nor_writes(name):
    with on_a_wire(name) as (link, port, _):
        findings = probe(arm_with(name, link))
        assert not any(enables_or_writes(name, frame) for frame in heard(port))
    assert [each.healthy for each in findings] == [True] * 4
    assert float(findings[1].message.split()[1].rstrip(",")) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("motor", "said", "message"),
    [
        (preset("damiao", model="DM8009"), "damiao", "set torque_range = 54"),
        (preset("damiao", position_range=6.28), "damiao", "set position_range = 6.28"),
        (preset("damiao", feedback_id=0x11), "damiao", "set feedback_id = 17"),
        (preset("mini-cheetah", torque_range=24), "mini-cheetah", "answers with 7 bytes"),
    ],
)
def test_a_motor_with_other_settings_is_refused(motor, said, message):
    with on_a_wire(motor) as (link, *_):
        assert_both_refuse(arm_with(said, link), message)


def test_an_odrive_whose_watchdog_is_too_long_is_refused():
    fast = {"heartbeat_s": 0.01}
    with on_a_wire(preset("odrive", watchdog_s=4, **fast)) as (link, *_):
        assert_both_refuse(
            arm_with(preset("odrive", **fast), link, rate_hz=200), "set enable_watchdog = True"
        )


@contextmanager
def answering(answer):
    """A device that gives `answer(identifier, payload)`, a list of the same, to each frame."""
    link, done = virtual_link(), threading.Event()

    def serve(port):
        while not done.is_set():
            if frame := port.recv(0.01):
                for can_id, data in answer(frame.arbitration_id, bytes(frame.data)):
                    port.send(
                        can.Message(
                            arbitration_id=can_id, is_extended_id=can_id > 0x7FF, data=data, is_fd=frame.is_fd
                        )
                    )

    with can.Bus(link["channel"], "virtual") as port:
        thread = threading.Thread(target=serve, args=[port])
        thread.start()
        try:
            yield link
        finally:
            done.set()
            thread.join()


def an_odrive(turns, count=None, axis_error=0x800):
    def answer(can_id, _):
        replies = {3: bytes(8), 9: struct.pack("<ff", turns, 0), 10: count and struct.pack("<ii", count, 0)}
        beat = (can_id & ~31 | 1, struct.pack("<IB3x", axis_error, 1))
        return [(can_id, reply), beat] if (reply := replies.get(can_id & 31)) else []

    return answering(answer)


@pytest.mark.parametrize(
    ("odrive", "message"),
    [
        ({"turns": 0, "count": 5000}, "until its first closed loop"),
        ({"turns": float("nan")}, "has no position"),
    ],
)
def test_an_odrive_without_a_position_is_refused(odrive, message):
    with an_odrive(**odrive) as link:
        assert_both_refuse(arm_with("odrive", link), message)


def test_an_odrive_with_the_newer_firmware_is_found_healthy():
    with an_odrive(0, axis_error=0x100_0000) as link:
        assert all(each.healthy for each in probe(arm_with("odrive", link)))


def test_a_moteus_with_the_bounds_that_it_is_shipped_with_is_refused(monkeypatch):
    monkeypatch.setattr(MockMoteus, "build", lambda self, joint: Moteus(joint, self.drive, {}))
    with on_a_wire("moteus") as (link, *_):
        assert_both_refuse(arm_with("moteus", link), "widen servopos.position_min")


def test_a_robstride_that_ignores_its_timeout_is_refused():
    def answer(can_id, data):
        kind = 17 if can_id >> 24 == 17 else 2
        return [(kind << 24 | (can_id & 0xFF) << 8 | 0xFD, data[:4] + bytes(4))]

    with answering(answer) as link, pytest.raises(DeviceError, match="did not keep its timeout"):
        open_robot(arm_with("robstride", link)).__enter__()


def test_an_idle_mini_cheetah_is_not_sent_its_disabling_frame_again_and_again():
    with (
        on_a_wire("mini-cheetah") as (link, port, _),
        open_robot(arm_with("mini-cheetah", link, **PATIENT)) as robot,
    ):
        robot.wait(0.5)
        heard(port)
        robot.wait(0.2)
        frames = [bytes(frame.data) for frame in heard(port) if frame.dlc == 8]
    assert set(frames) <= {bytes.fromhex("7fff7ff0000007ff"), bytes.fromhex("7fff7ff000000800")}
    assert frames


def test_an_odrives_watchdog_is_checked_again_beside_a_loop_that_holds_other_joints():
    drive = preset("odrive", watchdog_s=0.6)
    with on_a_wire(drive) as (link, _, shared), open_robot(arm_with(drive, link, **PATIENT)) as robot:
        robot.arm()
        shared.schedule.add(Injection(kind="emergency", target="turn"), shared.now_s)
        with pytest.raises(hil.FaultError, match="0x20000"):
            robot.wait(10)
        robot.reset()
        assert (robot.fault, shared.truth()["powered"][0]) == (None, False)
