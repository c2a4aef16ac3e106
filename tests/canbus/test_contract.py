"""What must hold on every transport: the socket pair, the bridge, and a kernel's vcan."""

import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from rig_samples import edited, load, served

import hil
from hil.assembly import probe
from hil.mock.settings import Injection

needs_vcan = pytest.mark.skipif(
    not Path("/sys/class/net/vcan0").exists(), reason="there is no vcan0; .ci/with-vcan provides one"
)
VCAN = {"interface": "socketcan", "channel": "vcan0"}


class Bench:
    def __init__(self, robot, shared_state):
        self.robot, self.truth = robot, shared_state.truth
        self.inject = lambda **injection: shared_state.schedule.add(
            Injection(**injection), shared_state.now_s
        )

    def await_power_off(self):
        eventually(lambda: not self.truth()["powered"].any())


def eventually(holds):
    give_up_s = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < give_up_s
        time.sleep(0.02)


@contextmanager
def bench_on(link):
    def edit(data):  # An emulated computer can fall seconds behind.
        data["links"]["bus"] = link
        data["guard"] |= {"feedback_timeout_s": 4, "watchdog_s": 5}
        data["joints"][2]["drive"]["watchdog_s"] = 5

    rig = edited("bench", edit)
    if rig.is_mock:
        with hil.Robot(rig) as robot:
            yield Bench(robot, robot.session.backend.shared)
    else:
        with served(rig) as shared_state, hil.Robot(rig, allow_motion=True, allow_non_realtime=True) as robot:
            yield Bench(robot, shared_state)


@pytest.fixture(
    params=[
        pytest.param({}, id="socket-pair"),
        pytest.param({"interface": "virtual", "channel": uuid.uuid4().hex}, id="bridge"),
        pytest.param(VCAN, id="vcan", marks=needs_vcan),
        pytest.param(VCAN | {"data_bitrate": 4_000_000}, id="vcan-fd", marks=needs_vcan),
    ]
)
def link(request):
    return request.param


def test_drives_stay_off_until_armed_then_follow_and_end_disabled(link):
    with bench_on(link) as bench:
        robot, target = bench.robot, np.array([0.3, -0.2, 0.25])
        robot.wait(0.1)
        assert not bench.truth()["powered"].any()
        robot.arm()
        eventually(lambda: bench.truth()["powered"].all())
        robot.move_to(target, 0.8)
        robot.wait()
        eventually(
            lambda: np.allclose([bench.truth()["position"], robot.read("position")], target, atol=0.03)
        )
        robot.stop()
        bench.await_power_off()


def test_an_emergency_stops_all_and_only_a_reset_brings_it_back(link):
    with bench_on(link) as bench:
        robot = bench.robot
        robot.arm()
        bench.inject(kind="emergency", target="servo", amount=0x3210)
        with pytest.raises(hil.FaultError, match=r"drive_emergency \(servo\).*0x3210"):
            robot.wait(10)
        bench.await_power_off()
        with pytest.raises(hil.FaultError):
            robot.arm()
        robot.reset()
        assert not bench.truth()["powered"].any()
        robot.arm()
        eventually(lambda: bench.truth()["powered"].all())


def test_the_doctor_finds_every_drive_and_enables_none(link):
    rig = load("bench", links={"bus": link})
    if rig.is_mock:
        findings = probe(rig)
    else:
        with served(rig) as shared_state:
            findings = probe(rig)
            assert not shared_state.truth()["powered"].any()
    assert [(finding.device, finding.healthy) for finding in findings] == [
        (name, True) for name in ("bus", "valve", "servo", "motor")
    ]


@needs_vcan
def test_candump_sees_the_expected_frames(tmp_path):
    with (
        (tmp_path / "dump").open("w") as dump,
        subprocess.Popen(["candump", "-L", "vcan0"], stdout=dump) as candump,
    ):
        try:
            with bench_on(VCAN) as bench:
                bench.robot.arm()
                bench.robot.wait(1)
        finally:
            candump.terminate()
    frames = [line.split()[2] for line in (tmp_path / "dump").read_text().splitlines() if "#" in line]
    expected = [
        "601#4000100000000000",  # The device type is read first,
        "601#2B00140588130000",  # the watchdog is set to 5000 ms,
        "000#0101",  # and the node is started.
        "080#",
        "201#0700",
        "202#0F00",
        "003#FFFFFFFFFFFFFFFC",
        "281#0F00",
        "010#03",
        "701#05",
        "77E#05",
    ]
    assert [start for start in expected if not any(frame.startswith(start) for frame in frames)] == []
    last_commands = [
        next(f for f in reversed(frames) if f.startswith(can_id)) for can_id in ("201#", "202#", "003#")
    ]
    assert [last_commands[0][:8], last_commands[1][:8], last_commands[2]] == [
        "201#0100",
        "202#0000",
        "003#FFFFFFFFFFFFFFFD",
    ]
