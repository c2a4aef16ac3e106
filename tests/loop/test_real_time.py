"""The loop on the real clock, with the mock in its own process. Nothing here asserts how fast it is."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from rig_samples import PATIENT, load, path_of

import hil
import lwpr_c
from hil.log.tape import Tape
from hil.mock.backend import MockBackend

HERE = Path(__file__).parent

COUNTING = """
import ctypes, json, sys
import hil
from rogue import Rogue

counter = ctypes.CDLL(None)
watched, n_calls = (ctypes.c_int.in_dll(counter, name) for name in ("watched_thread", "n_calls"))
with hil.Robot(hil.load_rig("arm", **json.loads(sys.argv[1]))) as robot:
    watched.value = robot.session.thread.thread_id
    robot.arm()
    robot.perform(1)
    robot.set_gains(kd=robot.read("kd"))
    robot.snapshot()
    robot.perform(0.5)
    robot.stop()
    print(n_calls.value, int(robot.read("samples_learned")))
with hil.Robot(sys.argv[2], controller=Rogue) as robot:
    watched.value, n_calls.value = robot.session.thread.thread_id, 0
    robot.arm()
    robot.session.post(allocate=1)
    robot.wait(0.2)
    print(n_calls.value)
"""


def test_cycles_make_no_allocation(tmp_path, compile_cython):
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", tmp_path / "count.so", HERE / "count_allocations.c"], check=True
    )
    environment = os.environ | {
        "LD_PRELOAD": str(tmp_path / "count.so"),
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": str(Path(compile_cython("loop/rogue.pyx").__file__).parent),
    }
    command = [sys.executable, "-c", COUNTING, json.dumps(PATIENT), path_of("bench")]
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    n_calls, n_learned, n_calls_by_rogue = map(int, output.split())
    assert n_learned > 0
    assert n_calls == 0
    assert n_calls_by_rogue > 0  # So the counter can see an allocation.


def test_cycles_go_on_while_python_holds_the_gil():
    tape = Tape()
    with hil.Robot(load("arm", **PATIENT), listeners=[tape]) as robot:
        robot.arm()
        robot.perform(0.2)
        from_s = robot.time_s
        ctypes.PyDLL(None).usleep(1_000_000)  # PyDLL keeps the GIL for the whole call.
        until_s = robot.time_s
    rows = tape.rows()
    held = rows.where((from_s + 0.05 < rows["time_s"]) & (rows["time_s"] < until_s - 0.05))
    assert held.n_cycles > 100
    assert (held["mode"] == hil.Mode.RUNNING).all()
    assert held["samples_learned"][-1] > held["samples_learned"][0]


def test_it_reports_the_scheduling_that_it_really_has():
    with hil.Robot(load("bench", loop={"priority": 7})) as robot:
        thread_id, scheduling = robot.session.thread.thread_id, robot.scheduling
        fields = Path(f"/proc/self/task/{thread_id}/stat").read_text().rpartition(")")[2].split()
        locked_kb = int(Path("/proc/self/status").read_text().split("VmLck:")[1].split()[0])
    assert (scheduling.priority, scheduling.policy == "SCHED_FIFO") == (int(fields[37]), fields[38] == "1")
    assert scheduling.memory_locked == (locked_kb > 20_000)


def start_run(folder, *options, before=()):
    """`hil run` on a patient copy of the arm, once it has begun to move."""
    rig = folder / "rig.toml"
    text = (
        path_of("arm").read_text().replace('"arm.xml"', json.dumps(str(path_of("arm").with_suffix(".xml"))))
    )
    rig.write_text(text + "[guard]\nfeedback_timeout_s = 1.0\nwatchdog_s = 1.5\n")
    command = [*before, sys.executable, "-m", "hil_tools", "run", rig, "--json", "--out", folder, *options]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0
    )
    assert "error" in process.stderr.readline()
    return process


@pytest.mark.parametrize(("number", "name"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")])
def test_a_signal_ends_in_the_safe_state_with_log_and_model_intact(tmp_path, number, name):
    with start_run(tmp_path) as process:
        time.sleep(0.5)
        os.killpg(process.pid, number)  # As a terminal does.
        output, errors = process.communicate(timeout=60)
    result, log = json.loads(output), hil.Log(tmp_path / "log.mcap").read()
    assert (process.returncode, result["fault"], result["records_dropped"]) == (1, name, 0)
    assert "Traceback" not in errors
    assert log["drive_active"].any()
    assert not log["drive_active"][-1].any()
    assert lwpr_c.load(tmp_path / "model.lwpr").n_samples == log["samples_learned"][-1]


def test_without_privileges_the_mock_runs_and_says_so(tmp_path):
    drop = ["setpriv", "--bounding-set=-sys_nice,-ipc_lock"] if os.geteuid() == 0 else []
    with start_run(
        tmp_path, "--seconds", "1", before=["prlimit", "--rtprio=0", "--memlock=65536", *drop]
    ) as process:
        result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, result["fault"]) == (0, None)
    assert [result["scheduling"][key] for key in ("policy", "memory_locked", "realtime")] == [
        "SCHED_OTHER",
        False,
        False,
    ]


def test_the_drives_watchdogs_hold_the_arm_when_the_host_stops_dead(mock_robot):
    robot = mock_robot("arm")
    robot.arm()
    robot.perform(2)
    shared_state, last_word_s = robot.session.backend.shared, robot.time_s
    robot.session.backend.clock.sleep(robot.rig.guard.watchdog_s + 3 / 480)
    stopped = shared_state.truth()
    assert not stopped["powered"].any()
    robot.session.backend.clock.sleep(2)
    assert shared_state.now_s > last_word_s + 2
    np.testing.assert_allclose(shared_state.truth()["position"], stopped["position"], atol=0.1)


KILLED = """
import sys
import hil
from hil_drivers.canbus.mock import InheritedSocket

rig = hil.load_rig(sys.argv[1], links={"bus": InheritedSocket(interface="virtual", channel=sys.argv[2])})
with hil.Robot(rig, allow_motion=True, allow_non_realtime=True) as robot:
    robot.arm()
    print("armed", flush=True)
    robot.perform(60)
"""


def test_sigkill_of_the_host_leaves_the_drives_to_their_watchdogs():
    with ExitStack() as resources:
        mock = MockBackend(load("bench"), resources)
        _, fd = mock.setup.links["bus"].fds
        command = [sys.executable, "-c", KILLED, path_of("bench"), str(fd)]
        with subprocess.Popen(command, pass_fds=[fd], stdout=subprocess.PIPE, text=True) as host:
            assert host.stdout.readline() == "armed\n"
            assert mock.shared.truth()["powered"].all()
            host.kill()
        killed_s = mock.clock.now_s
        while mock.shared.now_s < killed_s + 1.5 + 3 / 100:
            time.sleep(0.02)
        assert not mock.shared.truth()["powered"].any()
