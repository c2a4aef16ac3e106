import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import hil
import lwpr_c
from benchmarks import exported_c
from benchmarks.dynamics.recordings import read
from benchmarks.dynamics.streams import FILES
from benchmarks.exported_c.targets import Exported, differences, far_around, steps_along
from benchmarks.exported_c.tracking import compiled_in_the_loop, frozen_errors
from benchmarks.results import FOLDER, write_table
from hil.log.tape import Tape
from hil.models import Model
from hil_tools.fit_settings import new_model
from hil_tools.identification.scoring import Floats

Case = tuple[str, Model, Floats]

TOLERANCE = 1e-3
FAR_POINTS = 2000
BOARD_ROWS = 1000  # Of the data, and as many far from it.
LEARNING_S, TRACKING_S = 60, 10


def learned_in_the_loop(name: str, seed: int = 0, **changes: object) -> tuple[Model, Floats]:
    rig, tape = hil.load_rig(name, **changes), Tape()
    model = hil.run_task(rig, LEARNING_S, fast=True, seed=seed, listeners=[tape]).model
    log = tape.rows()
    log = log.where(log["mode"] == hil.Mode.RUNNING)
    if isinstance(model, hil.Dynamics):
        return model, steps_along(log["time_s"], log["position_desired"], log["velocity_desired"])
    parts = ("position", "velocity", "acceleration", "velocity_change")
    return model, np.hstack([log[f"sample_{part}"] for part in parts])


def mock_cases() -> Iterator[Case]:
    yield "Mock arm, Dynamics", *learned_in_the_loop("arm")
    yield "Mock arm, rls with a trend", *learned_in_the_loop("arm", learner={"name": "rls"})


def recorded_cases(shared: Path) -> Iterator[Case]:
    for name in FILES:
        with np.load(shared / "data" / f"{name}.npz") as file:
            inputs, outputs = file["X"].astype(float), file["Y"].astype(float)
        for local in ("rls", "pls"):
            model = new_model(inputs, outputs, {"local": local})
            model.update(inputs, outputs)
            yield f"{name}, {local}", model, inputs
    for robot, test in (("ur10e", "sweep"), ("kuka_lwr4", "second"), ("tx40", "rest")):
        train, other = read(shared, f"{robot}/train"), read(shared, f"{robot}/{test}")
        for kind, model_file in (("model file", train.model), ("no file", None)):
            dynamics = hil.Dynamics(model_file, train.joints)
            dynamics.learn(*train.rows)
            yield f"{robot}, Dynamics, {kind}", dynamics, steps_along(*other.motion)
    for path in sorted((shared / "reference-models").glob("*.bin")):
        yield f"Reference's {path.stem}", lwpr_c.load(path), np.load(path.with_suffix(".expected.npz"))["x"]


def measure(name: str, model: Model, rows: Floats, folder: Path) -> list[object]:
    exported = Exported(model, folder)
    far = far_around(rows, FAR_POINTS)
    if exported.is_dynamics:  # A torque has no bound, so only the fields' distances can be driven far.
        far = np.column_stack([np.abs(far[:, 0]), far[:, 1:]])[:BOARD_ROWS]
    expected = exported.in_python(np.vstack([rows, far]))
    spread = expected[: len(rows)].std(axis=0)
    on_host = differences(exported.on_host(np.vstack([rows, far])), expected, spread)
    on_host = on_host[: len(rows)] if exported.is_dynamics else on_host

    n_near = min(BOARD_ROWS, len(rows))
    some = np.vstack([rows[:n_near], far[:BOARD_ROWS]])
    outputs, measured = exported.on_board(some)
    on_board = differences(outputs, exported.in_python(some), spread)[
        : n_near if exported.is_dynamics else None
    ]
    program = exported.program
    return [
        name,
        model.n_fields,
        f"{on_host.max():.0e}",
        f"{np.sum(on_host > TOLERANCE)} of {len(on_host):,}",
        f"{on_board.max():.0e}",
        f"{measured.flash_bytes / 1024:.1f} / {program.flash_bytes / 1024:.1f}",
        f"{measured.ram_bytes / 1024:.1f} / {program.ram_bytes / 1024:.1f}",
        f"{measured.operations / 1000:.1f} / {program.operations / 1000:.1f}",
    ]


def track(folder: Path) -> Iterator[list[object]]:
    in_the_loop = compiled_in_the_loop(folder)
    for seed in range(3):
        exported = Exported(learned_in_the_loop("arm", seed)[0], Path(tempfile.mkdtemp(dir=folder)))
        original, in_c = frozen_errors(hil.load_rig("arm"), exported, in_the_loop, TRACKING_S, seed)
        yield [seed, f"{1000 * original:.3f}", f"{1000 * in_c:.3f}", f"{in_c / original:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.exported_c", description=exported_c.__doc__)
    shared = Path(os.environ.get("LWPR_HIL_SHARED", FOLDER.parents[1] / "shared"))
    parser.add_argument("--shared", type=Path, default=shared, help="the folder that holds robots/ and data/")
    shared = parser.parse_args().shared
    cases = [mock_cases()]
    if (shared / "robots").is_dir():
        cases.append(recorded_cases(shared))
    else:
        print(f"Skipping the recordings: there are none in {shared} (see --shared).\n")
    with tempfile.TemporaryDirectory() as folder:
        write_table(
            "exported-c",
            "The largest difference from Python in spreads, and each need as measured / as printed",
            [
                "Model",
                "Fields",
                "Host",
                "Rows over 1e-3",
                "M4F",
                "Flash (KiB)",
                "RAM (KiB)",
                "Instructions (1,000)",
            ],
            [measure(*case, Path(tempfile.mkdtemp(dir=folder))) for each in cases for case in each],
        )
        write_table(
            "exported-c-tracking",
            "The mock arm's RMS hand error with a frozen model",
            ["Seed", "Original (mm)", "Exported (mm)", "Ratio"],
            list(track(Path(folder))),
        )


main()
