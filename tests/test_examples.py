import re
import subprocess
import sys
from pathlib import Path

import pytest

import hil

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(folder, *arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def joint_errors(output):
    return [float(error) for error in re.findall(r"error ([\d.]+) rad", output)]


def test_streaming_from_python_learns_and_saves(tmp_path):
    errors = joint_errors(run(tmp_path, EXAMPLES / "stream_waypoints.py", "--fast"))
    assert len(errors) == 8
    assert errors[-1] < 0.03
    assert hil.load_model(tmp_path / "arm.lwpr").n_samples > 3000


def test_a_guided_motion_is_taught_and_replayed(tmp_path):
    output = run(tmp_path, EXAMPLES / "teach_and_replay.py", "--fast")
    assert float(re.match(r"led ([\d.]+)", output)[1]) > 0.1
    assert joint_errors(output)[0] < 0.03


def test_a_cython_controller_runs_in_the_loop(tmp_path):
    [error] = joint_errors(run(tmp_path, EXAMPLES / "run_pid_controller.py", "--fast"))
    assert error < 0.03  # Without its integral the arm sags by 0.1 rad.


def test_the_fixture_is_found_by_any_pytest(tmp_path):
    (tmp_path / "test_it.py").write_text((EXAMPLES / "test_my_robot.py").read_text())
    assert "1 passed" in run(tmp_path, "-m", "pytest", "-q")
