"""The example plug-in, installed by pip and used as its users would. Each use is a process of its own."""

import json
import os
import shutil
import struct
import subprocess
import sys
import threading
import tty
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import hil

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "serial_servos"
RIG = EXAMPLE / "two_link.toml"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plug-in")
    source = shutil.copytree(EXAMPLE, folder / "source")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-build-isolation",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run(
        [*pip, "--target", folder / "site", source], env=os.environ | {"CFLAGS": "-O0"}, check=True
    )
    return folder / "site"


@pytest.fixture
def python(site, tmp_path):
    def run(*arguments, code=0):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


def test_its_rig_learns_and_is_reported_on_even_where_it_is_not_installed(python, command, tmp_path):
    run = ["-m", "hil_tools", "run", RIG, "--fast", "--seconds", 6, "--json"]
    learned, alone = python(*run, "--out", "a"), python(*run, "--out", "b", "--learner", "none")
    assert learned["clean"]
    assert learned["error_rms"] < alone["error_rms"] / 5
    assert learned["bus_load"] == {"line": pytest.approx(3 * 14 * 10 * 480 / 1e6)}
    rows = hil.Log(tmp_path / "a").read()
    assert np.abs(rows["position"] - rows["position_true"])[rows["mode"] == hil.Mode.RUNNING].max() < 0.002

    python("-m", "hil_tools", "report", "a", "--out", "with.html", "--json")
    assert command("report", "a", "--out", "without.html")[0] == 0
    assert all("Link (servo_line)" in Path(name).read_text() for name in ("with.html", "without.html"))
    assert Path("with.html").read_text() != Path("without.html").read_text()  # The task's own picture.


def test_without_it_the_rig_is_refused_with_the_known_kinds(command):
    code, output = command("run", RIG, "--fast")
    assert code == 2
    assert "links.line: 'kind' must be one of 'can', not 'servo_line'" in output
    assert (
        "task: 'kind' must be one of 'csv', 'excite', 'figure_eight', 'gaze', 'reach', 'sweep', not 'poses'"
        in output
    )


def test_the_doctor_finds_its_servos_on_the_mock_in_another_process(python):
    findings = python("-m", "hil_tools", "doctor", RIG, "--json")["findings"]
    assert [(each["device"], each["healthy"]) for each in findings] == [
        ("line", True),
        ("shoulder", True),
        ("elbow", True),
    ]
    assert float(findings[1]["message"].removeprefix("position ")) == pytest.approx(0.5, abs=0.05)


FAULTS = """
import json, sys
import hil

def outcome(kind, target):
    with hil.Robot(sys.argv[1], fast=True) as robot:
        robot.arm()
        robot.perform(0.5)
        try:
            robot.inject(kind, target, duration_s=0.2)
            robot.perform(1)
        except ValueError as error:
            return str(error)
        except hil.FaultError as error:
            robot.session.pass_time(0.25)
            powered = robot.session.backend.shared.truth()["powered"].tolist()
            robot.reset()
            robot.arm()
            robot.perform(0.2)
            return [error.fault.name, error.fault.device, powered]

print(json.dumps({kind: outcome(kind, target) for kind, target in json.loads(sys.argv[2]).items()}))
"""


def test_its_joints_get_the_guard_the_safe_state_and_a_reset(python):
    targets = {"silent_node": "elbow", "encoder_jump": "elbow", "unplugged_port": "line", "bus_off": "line"}
    assert python("-c", FAULTS, RIG, json.dumps(targets)) == {
        "silent_node": [
            "stale_feedback",
            "elbow",
            [True, False],
        ],  # The shoulder is held, as it has no brake.
        "encoder_jump": ["encoder_jump", "elbow", [True, False]],
        "unplugged_port": ["link_lost", "line", [False, False]],  # By the servos' own watchdogs.
        "bus_off": "mock.faults: bus_off cannot be injected into 'line'; no device of this rig has it",
    }


ON_HARDWARE = """
import json, sys
import hil

guard = {"feedback_timeout_s": 1.0, "watchdog_s": 1.5}
rig = hil.load_rig(sys.argv[1], links={"line": {"port": sys.argv[2]}}, guard=guard)
with hil.Robot(rig, allow_motion=True, allow_non_realtime=True) as robot:
    robot.arm()
    position = robot.read("position").tolist()
ours = [name for name in sys.modules if name.startswith(("hil", "serial_servos"))]
print(json.dumps([position, [name for name in ours if "mock" in name]]))
"""


def serve_still_servos(fd, commands):
    """Written from the frame's description alone. Each encoder reads a thousand times its node."""
    with suppress(OSError), os.fdopen(fd, "rb") as line:
        while frame := line.read(14):
            start, node, sequence, is_enabled, watchdog_ms, _, checksum = struct.unpack("<4BHiI", frame)
            commands.append((start, checksum == zlib.crc32(frame[:10]), is_enabled, watchdog_ms))
            reply = struct.pack("<4BHi", 0x5A, node, sequence, is_enabled, 0, 1000 * node)
            os.write(fd, reply + struct.pack("<I", zlib.crc32(reply)))


def test_on_a_real_port_it_runs_without_any_mock_being_imported(python):
    (device, host), commands = os.openpty(), []
    tty.setraw(host)
    servos = threading.Thread(target=serve_still_servos, args=(device, commands))
    servos.start()
    try:
        position, mock_modules = python("-c", ON_HARDWARE, RIG, os.ttyname(host))
    finally:
        os.close(host)
        servos.join()
    assert (position, mock_modules) == (pytest.approx([0.1, 0.2]), [])
    assert set(commands) == {(0xA5, True, 0, 0), (0xA5, True, 0, 1500), (0xA5, True, 1, 1500)}
    assert [command[2] for command in commands[-2:]] == [0, 0]


def test_first_contact_works_through_its_driver(python):
    report = python("-m", "hil_tools", "check", RIG, "--json")
    assert report["passed"]
    assert {verdicts["watchdog"]["status"] for verdicts in report["joints"].values()} == {"ok"}
