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
from hil.log.tape import Tape
from hil.mock.backend import MockBackend
from hil.mock.settings import MockJointSettings
from hil.tasks.tracking.rigid_body import RigidBodyDynamics

pytestmark = pytest.mark.slow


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
    assert hil.load_model(tmp_path / "model.lwpr").n_samples == log["samples_learned"][-1]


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


def test_the_drives_watchdogs_hold_the_arm_when_the_host_stops_dead(mock_robot, seed):
    rig = load("arm", joint_defaults={"mock": {"hose_share": 0}})  # Gravity is then the only load.
    robot = mock_robot(rig, seed=seed)
    robot.arm()
    robot.perform(2)

    def truth_after(seconds):
        robot.session.backend.clock.sleep(seconds)
        return {name: values.copy() for name, values in robot.session.backend.shared.truth().items()}

    blocked, settled, later = truth_after(rig.guard.watchdog_s + 3 / 480), truth_after(2), truth_after(10)
    assert not blocked["powered"].any()
    assert np.abs(blocked["velocity"]).max() > 0.3  # It was stopped in full motion.
    # The trapped oil is a spring, which gave up to 0.013 rad on forty seeds.
    np.testing.assert_allclose(settled["position"], blocked["position"], rtol=0, atol=0.02)

    # From then on a joint creeps as fast as oil leaks under its load, of which friction may carry a part.
    mock, limits = MockJointSettings(), rig.limits()
    leak_rad_s = mock.leakage * mock.no_load_speed_share * limits["speed"]  # At the stall torque.
    creep_rad_s = (later["position"] - settled["position"]) / 10
    oil_torques = -creep_rad_s / leak_rad_s * mock.stall_torque_share * limits["torque"]
    at_rest = np.concatenate([settled["position"], np.zeros(3 * len(rig.joints))])
    weights = RigidBodyDynamics(rig.model_file, limits).evaluate(at_rest)[0]
    stiction = mock.stiction_ratio * mock.coulomb_share * limits["torque"]
    # It creeps in slips, and one slip more or less in 10 s is worth up to a quarter of the stiction.
    np.testing.assert_array_less(np.abs(oil_torques - weights), 1.25 * stiction)
    assert (np.abs(weights) > 2 * stiction).any()  # So no creep at all would fail too.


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
