import csv
import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hil.log.rows import Rows


def test_npz_holds_every_signal_exactly(command, arm_run):
    assert command("export", arm_run.path, "--format", "npz")[0] == 0
    with np.load("arm.npz") as arrays:
        for name, values in arm_run.rows.items():
            np.testing.assert_array_equal(arrays[name], values, strict=True)
        assert json.loads(arrays["_about"].item())["signals"]["position"]["labels"][3] == "elbow"
    assert [path.name for path in Path().iterdir()] == ["arm.npz"]


def test_csv_holds_the_chosen_part_exactly(command, arm_run):
    options = ["--signals", "Torque_a*, fields", "--start", 1, "--end", 5.5, "--save", "part.csv", "--json"]
    _, result = command("export", arm_run.path, *options)
    rows = arm_run.rows.where((arm_run.rows["time_s"] >= 1) & (arm_run.rows["time_s"] < 5.5))
    assert result["rows"] == rows.n_cycles
    assert Path("part.csv").read_text().startswith("time_s,torque_applied.shoulder_flexion,")
    expected = np.column_stack([rows["time_s"], rows["torque_applied"], rows["fields"]])
    np.testing.assert_array_equal(np.loadtxt("part.csv", delimiter=",", skiprows=1), expected)


STALLING_EXPORT = """
import time
import hil_tools.cli, hil_tools.export

def stall(*_):
    print(flush=True)
    time.sleep(60)
    yield

hil_tools.export.cycles_between = stall
hil_tools.cli.main()
"""


@pytest.mark.parametrize(("number", "name"), [(signal.SIGTERM, "out.csv"), (signal.SIGHUP, "out.npz")])
def test_a_signal_leaves_no_draft(arm_run, tmp_path, number, name):
    with subprocess.Popen(
        [sys.executable, "-c", STALLING_EXPORT, "export", arm_run.path, "-o", tmp_path / name],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # The tests may run under nohup.
    ) as process:
        process.stdout.readline()
        drafts = list(tmp_path.glob(".*.tmp"))
        process.send_signal(number)
    assert (len(drafts), list(tmp_path.iterdir()), process.returncode) == (1, [], 128 + number)


def test_no_cell_is_a_formula_and_odd_numbers_survive(command, edited):
    odd = [np.nan, np.inf, -np.inf, 5e-324, -1.7976931348623157e308]

    def edit(rows, about):
        rows["position"][:5, 0] = odd
        return Rows(
            rows.table,
            {**rows.signals, "position": replace(rows.signals["position"], labels=('=A1;@b,"\n',))},
        )

    command("export", edited(edit), "--signals", "position")
    heading, *lines = csv.reader(Path("edited.csv").read_text().splitlines())
    assert heading == ["time_s", "position._A1__b___"]
    np.testing.assert_array_equal([float(line[1]) for line in lines[:5]], odd)
    assert lines[2][1] == "-1e999"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--signals", "nothing"], "no signal matches 'nothing'"),
        (["--save", "x.xlsx"], "no format 'xlsx'"),
        (["--save", "x.csv", "--format", "npz"], "ends in .csv"),
        (["--start", 2, "--end", 1], "before --end"),
        (["--start", 100], "no cycle lies"),
        (["--save", "missing/x.csv"], "folder is missing"),
    ],
)
def test_bad_requests_are_explained_and_write_nothing(command, sample, options, message):
    code, printed = command("export", sample, *options)
    assert (code, message in printed, list(Path().iterdir())) == (2, True, [])


def test_damage_leaves_an_earlier_export_alone(command, sample):
    data = bytearray(sample.read_bytes())
    data[-5000] ^= 1
    Path("bad.mcap").write_bytes(data)
    Path("old.csv").write_text("old")
    assert "exists" in command("export", sample, "--save", "old.csv")[1]
    assert "damaged" in command("export", "bad.mcap", "--save", "old.csv", "--force")[1]
    assert Path("old.csv").read_text() == "old"
    assert command("export", "bad.mcap", "--salvage", "--json")[1]["rows"] == 80
