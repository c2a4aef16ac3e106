"""Processor time and peak memory of the commands and of the calls that handle files, at two sizes."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.io

import hil
import lwpr_c
from benchmarks.long_log import stretch_log
from benchmarks.results import write_table

LOG_S, N_ROWS, N_INPUTS, N_FIELDS = 30, 15_000, 21, 500

# The kernel's ru_maxrss would include this process's memory, which a child has until it starts Python.
CHILD = """
import re, sys, time
began_s = 0
try:
    {code}
finally:
    peak_kb = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
    print(time.process_time() - began_s, peak_kb, file=sys.stderr)
"""
COMMAND = "from hil_tools.cli import main; main()"

FIXED = ["--help", "copy-rig arm rig", "doctor arm", "run arm --fast --seconds 0.01"]
GROWING = [
    "run arm --fast --seconds {log_s}",
    "report arm.mcap",
    "export arm.mcap --format csv",
    "export arm.mcap --format npz",
    "fit arm.mcap",
    "fit rows.npz",
    "fit rows.mat",
    "fit rows.csv",
    "fit spreadsheet.csv",
    "fit rows.npz --rate 1",
    "fit wide.npz",
    "tune rows.npz --trials 10",
]
LOADED = "import lwpr_c; model = lwpr_c.load('full.lwpr')"
REGRESSOR = "import numpy, lwpr_c.sklearn as s; X, Y = numpy.load('rows.npz').values(); r = s.LWPRRegressor()"
CALLS = {  # Each with what comes before the clock starts.
    "Log('arm.mcap')": "from hil import Log",
    "log['position']": "import hil; log = hil.Log('arm.mcap')",
    "log.read()": "import hil; log = hil.Log('arm.mcap')",
    "lwpr_c.load('full.lwpr')": "import lwpr_c",
    "model.save('copy.lwpr')": LOADED,
    "r.fit(X, Y)": REGRESSOR,
    "r.predict(X)": f"{REGRESSOR}; r.fit(X, Y)",
}


def recording(n_rows: int, n_inputs: int) -> dict[str, np.ndarray]:
    """Smooth motion that never repeats, and seven noisy outputs that are not linear in it."""
    rng = np.random.default_rng(0)
    inputs = np.sin(np.outer(np.arange(n_rows) / 100, rng.uniform(0.3, 3, n_inputs)))
    outputs = np.sin(inputs @ rng.normal(size=(n_inputs, 7)) * (2 / n_inputs) ** 0.5)
    return {"X": inputs, "Y": outputs + rng.normal(0, 0.02, outputs.shape)}


def make_inputs(folder: Path, size: int) -> None:
    hil.run_task(hil.load_rig("arm"), LOG_S, fast=True, log=folder / "short.mcap")
    stretch_log(hil.Log(folder / "short.mcap"), folder / "arm.mcap", size * LOG_S)
    np.savez(folder / "wide.npz", **recording(N_ROWS, size * N_INPUTS))
    arrays = recording(size * N_ROWS, N_INPUTS)
    np.savez(folder / "rows.npz", **arrays)
    scipy.io.savemat(folder / "rows.mat", arrays)
    header = ",".join(f"{name}{n}" for name, array in arrays.items() for n in range(array.shape[1]))
    np.savetxt(folder / "rows.csv", np.hstack([*arrays.values()]), "%.6f", ",", header=header, comments="")
    text = (folder / "rows.csv").read_text()
    (folder / "spreadsheet.csv").write_text(text.translate(str.maketrans(",.", ";,")).replace("\n", ";ok\n"))
    model = lwpr_c.LWPR(N_INPUTS, 7, metric=3, max_fields=size * N_FIELDS)
    model.update(arrays["X"], arrays["Y"])
    assert model.n_fields == size * N_FIELDS
    model.save(folder / "full.lwpr")


def measure(folder: Path, code: str, arguments: str = "") -> str:
    child = subprocess.run(
        [sys.executable, "-c", CHILD.format(code=code), *arguments.split()],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    if child.returncode:
        raise SystemExit(f"{arguments or code} failed: {child.stderr}")
    cpu_s, peak_kb = map(float, child.stderr.split()[-2:])
    return f"{cpu_s:.{2 if cpu_s >= 0.1 else 3}f} s, {1024 * peak_kb / 1e6:.0f} MB"


def column(size: int) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        make_inputs(folder := Path(name), size)
        return [
            *(measure(folder, COMMAND, each) if size == 1 else "" for each in FIXED),
            *(measure(folder, COMMAND, each.format(log_s=size * LOG_S)) for each in GROWING),
            *(measure(folder, f"{CALLS[call]}; began_s = time.process_time(); {call}") for call in CALLS),
        ]


def main() -> None:
    labels = [*(f"`hil {each.format(log_s='S')}`" for each in FIXED + GROWING), *map("`{}`".format, CALLS)]
    write_table(
        "commands",
        "Processor time and peak memory, each in a process of its own",
        ["Work", "Usual size", "Ten times that"],
        zip(labels, column(1), column(10), strict=True),
    )


if __name__ == "__main__":
    main()
