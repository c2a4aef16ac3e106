import shutil
from pathlib import Path

import numpy as np
import pytest

import hil
from hil.recordings import read_joint_recording, recorded_joints

SAMPLE = Path(__file__).parents[1] / "samples" / "log-v1.mcap"


@pytest.mark.parametrize("name", ["run", "run/log.mcap", "export.csv", "export.npz"])
def test_a_log_gives_the_command_in_the_cycles_in_which_the_robot_ran(tmp_path, command, name):
    (tmp_path / "run").mkdir()
    shutil.copy(SAMPLE, tmp_path / "run" / "log.mcap")
    if name.startswith("export"):
        assert command("export", "run", "--save", name)[0] == 0
    log = hil.Log(SAMPLE)
    position, ran = log.signals["position"], log["mode"] == 2
    assert 0 < ran.sum() < len(ran)
    assert recorded_joints(name) == list(position.labels)
    recording = read_joint_recording(
        name, dict(zip(position.labels[::-1], position.units[::-1], strict=True))
    )
    np.testing.assert_array_equal(recording.torques, log["torque_applied"][ran, ::-1])
    np.testing.assert_array_equal(recording.positions, log["position"][ran, ::-1])
    np.testing.assert_allclose(recording.times_s, log["time_s"][ran] - log["time_s"][ran][0], atol=1e-12)


def test_an_export_without_the_mode_says_what_to_export(command):
    command("export", SAMPLE, "--save", "a.csv", "--signals", "position,torque_applied")
    with pytest.raises(ValueError, match="--signals mode,position,torque_applied"):
        read_joint_recording("a.csv", {recorded_joints(SAMPLE)[0]: "rad"})
