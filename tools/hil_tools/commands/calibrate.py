"""`hil calibrate`: the neck's zero, the gyro, and the orientation map, each measured by moving the head."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.output import JsonFlag, print_json

if TYPE_CHECKING:
    from hil.rig.schema import Rig

calibrate = typer.Typer(no_args_is_help=True, help="Calibrate a head by moving its neck.")

HeadRig = Annotated[str, typer.Argument(metavar="[RIG]", help="A rig with a neck.")]
OutOption = Annotated[
    Path | None,
    typer.Option(help="The calibration file.", show_default="the rig's own, or NAME.calibration.json"),
]


def _load(source: str, mock: bool, fast: bool, allow_motion: bool) -> Rig:
    from hil import load_rig

    rig = load_rig(source)
    rig = rig.mocked() if mock else rig
    shared.require_permission(rig, allow_motion or fast)
    return rig


def _writable(path: Path) -> Path:
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise OSError(errno.EINVAL, "it is a folder, or its folder is missing or not writable", str(path))
    return path


def _fail(failure: str, message: str, as_json: bool) -> NoReturn:
    print(f"FAILED  {message}\nNothing was saved.", file=sys.stderr)
    if as_json:
        print_json({"failure": failure, "message": message})
    raise typer.Exit(shared.FAULTED)


@contextmanager
def _moving(rig: Rig, as_json: bool) -> Iterator[None]:
    from hil import FaultError

    print(f"Moving the neck of {rig.name} on {'the mock' if rig.is_mock else 'HARDWARE'}", file=sys.stderr)
    try:
        yield
    except FaultError as error:
        _fail(error.fault.name, str(error), as_json)


def _options(fast: bool, seed: int, allow_motion: bool, allow_non_realtime: bool) -> dict[str, Any]:
    return {
        "fast": fast,
        "seed": seed,
        "allow_motion": allow_motion,
        "allow_non_realtime": allow_non_realtime,
    }


@calibrate.command()
def head(
    source: HeadRig = "gaze",
    out: OutOption = None,
    samples: Annotated[int, typer.Option(help="IMU samples for each pose.")] = 100,
    fast: shared.FastFlag = False,
    seed: shared.SeedOption = 0,
    mock: shared.MockFlag = False,
    allow_motion: shared.MotionFlag = False,
    allow_non_realtime: shared.NonRealtimeFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Find the neck's encoder offsets and the body's heading from gravity. Exits with 1 if it cannot."""
    from hil.calibrate import find_zero
    from hil_calib import AlignmentError
    from hil_tools import calibration_output as output

    rig = _load(source, mock, fast, allow_motion)
    destination = output.Destination(rig, out)
    _writable(destination.path)
    with _moving(rig, as_json):
        try:
            result = find_zero(
                rig, n_samples=samples, **_options(fast, seed, allow_motion, allow_non_realtime)
            )
        except AlignmentError as error:
            print(output.iteration_table(error.history), file=sys.stderr)
            _fail(error.failure, str(error), as_json)
    zero = destination.save_zero(result)
    picture = output.save_convergence(result, Path(str(destination.path).removesuffix(".json") + ".png"))
    if as_json:
        print_json(output.zero_as_json(zero, result) | {"file": str(destination.path), "picture": picture})
    else:
        print(output.iteration_table(result.history), output.zero_as_text(zero, result), sep="\n\n")
        print(f"\n{destination.advice}" + (f"\nConvergence: {picture}" if picture else ""))


@calibrate.command()
def gyro(
    source: HeadRig = "gaze",
    out: OutOption = None,
    fast: shared.FastFlag = False,
    seed: shared.SeedOption = 0,
    mock: shared.MockFlag = False,
    allow_motion: shared.MotionFlag = False,
    allow_non_realtime: shared.NonRealtimeFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Find the gyro's null at rest, and its scales and axes from neck motion. Calibrate the head first."""
    from hil.calibrate import measure_gyro
    from hil_tools import calibration_output as output

    rig = _load(source, mock, fast, allow_motion)
    destination = output.Destination(rig, out)
    _writable(destination.path)
    with _moving(rig, as_json):
        result = measure_gyro(
            destination.rig_with_zero(), **_options(fast, seed, allow_motion, allow_non_realtime)
        )
    if result.problems:
        _fail(result.problems[0].partition(":")[0], "; ".join(result.problems), as_json)
    values = destination.save_gyro(result)
    if as_json:
        print_json(output.gyro_as_json(values, result) | {"file": str(destination.path)})
    else:
        print(output.gyro_as_text(values, result), destination.advice, sep="\n\n")


@calibrate.command("map")
def orientation_map(
    source: HeadRig = "gaze",
    seconds: Annotated[float, typer.Option(help="How long the neck sweeps.")] = 120.0,
    load: Annotated[Path | None, typer.Option(help="Go on from this map.")] = None,
    save: Annotated[
        Path | None, typer.Option(help="The map's file.", show_default="NAME.orientation.lwpr")
    ] = None,
    fast: shared.FastFlag = False,
    seed: shared.SeedOption = 0,
    mock: shared.MockFlag = False,
    allow_motion: shared.MotionFlag = False,
    allow_non_realtime: shared.NonRealtimeFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Learn the map from the neck's angles to the head's orientation. Calibrate the head first."""
    from hil.calibrate import learn_orientation
    from hil_calib import OrientationMap
    from hil_tools import calibration_output as output

    rig = _load(source, mock, fast, allow_motion)
    path = _writable(save or output.default_path(rig, "orientation.lwpr"))
    chart = OrientationMap.load(load) if load else OrientationMap()
    with _moving(rig, as_json):
        progress = learn_orientation(
            rig, chart, seconds, **_options(fast, seed, allow_motion, allow_non_realtime)
        )
    chart.save(path)
    stages = output.stages(progress)
    if as_json:
        print_json({"failure": None, "stages": stages, "n_fields": chart.model.n_fields, "file": str(path)})
    else:
        print(output.stages_as_text(stages), f"Saved {path} ({chart.model.n_fields} fields)", sep="\n\n")
