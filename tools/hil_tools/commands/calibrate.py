"""`hil calibrate`: the neck's zero, the gyro, and the orientation map, each measured by moving the head."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.output import JsonFlag, print_json

if TYPE_CHECKING:
    from hil.rig.schema import Rig

calibrate = typer.Typer(no_args_is_help=True, help="Calibrate a head by moving its neck.")

OutOption = Annotated[
    Path | None,
    typer.Option(help="The calibration file.", show_default="the rig's own, or NAME.calibration.json"),
]


@dataclass(kw_only=True)
class Run:
    """The arguments that the three commands share."""

    source: Annotated[str, typer.Argument(metavar="RIG", help="A rig with a neck.")] = "gaze"
    fast: shared.FastFlag = False
    seed: shared.SeedOption = 0
    mock: shared.MockFlag = False
    allow_motion: shared.MotionFlag = False
    allow_non_realtime: shared.NonRealtimeFlag = False
    as_json: JsonFlag = False

    @cached_property
    def rig(self) -> "Rig":
        from hil import load_rig

        rig = load_rig(self.source).mocked() if self.mock else load_rig(self.source)
        shared.require_permission(rig, self.allow_motion or self.fast)
        return rig

    @contextmanager
    def moving(self) -> Iterator[dict[str, Any]]:
        """Yield the options of `hil.Robot`, and end the command on a fault."""
        from hil import FaultError

        where = "the mock" if self.rig.is_mock else "HARDWARE"
        print(f"Moving the neck of {self.rig.name} on {where}", file=sys.stderr)
        try:
            yield {key: getattr(self, key) for key in ("fast", "seed", "allow_motion", "allow_non_realtime")}
        except FaultError as error:
            self.fail(error.fault.name, str(error))

    def fail(self, failure: str, message: str) -> NoReturn:
        print(f"FAILED  {message}\nNothing was saved.", file=sys.stderr)
        if self.as_json:
            print_json({"failure": failure, "message": message})
        raise typer.Exit(shared.FAULTED)

    def succeed(self, facts: dict[str, object], *paragraphs: str) -> None:
        if self.as_json:
            print_json({"failure": None, **facts})
        else:
            print(*paragraphs, sep="\n\n")


def _command(name: str) -> Callable[[Callable[..., None]], None]:
    """Register a function of a Run and of options of its own. Typer reads both from one signature."""

    def register(function: Callable[..., None]) -> None:
        def command(**options: Any) -> None:
            function(Run(**{field.name: options.pop(field.name) for field in fields(Run)}), **options)

        _, *own = inspect.signature(function).parameters.values()
        command.__signature__ = inspect.Signature([*own, *inspect.signature(Run).parameters.values()])  # type: ignore[attr-defined]
        calibrate.command(name, help=function.__doc__)(command)

    return register


@_command("head")
def head(
    run: Run,
    out: OutOption = None,
    samples: Annotated[int, typer.Option(help="IMU samples for each pose.")] = 100,
    start_pan: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH",
            help="The range, in rad, in which the true pan lies now.",
            show_default="as --start-last, or by its encoder if it is the neck's first joint",
        ),
    ] = None,
    start_last: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH",
            help="The same for the neck's last joint, if that is not the pan.",
            show_default="by the gyro, or within 45° of zero",
        ),
    ] = None,
) -> None:
    """Find the neck's encoder offsets and the body's heading from gravity. Exits with 1 if it cannot."""
    from hil.calibrate import find_zero
    from hil.calibrate.neck import head_of
    from hil_calib import AlignmentError
    from hil_tools import calibration_output as output
    from hil_tools.calibration_files import Destination

    destination = Destination(run.rig, out)
    with run.moving() as options:
        try:
            result = find_zero(
                run.rig, n_samples=samples, start_pan_rad=start_pan, start_last_rad=start_last, **options
            )
        except AlignmentError as error:
            names = [run.rig.joint_names[joint] for joint in head_of(run.rig).neck]
            print(output.iteration_table(error.history, names), file=sys.stderr)
            run.fail(error.failure, str(error))
    zero = destination.save_zero(result, is_pan_stated=start_pan is not None)
    picture = output.save_convergence(result, Path(str(destination.path).removesuffix(".json") + ".png"))
    run.succeed(
        output.zero_as_json(zero, result) | {"file": str(destination.path), "picture": picture},
        output.iteration_table(result.history, result.names),
        output.zero_as_text(zero, result),
        destination.advice + (f"\nConvergence: {picture}" if picture else ""),
    )


@_command("gyro")
def gyro(run: Run, out: OutOption = None) -> None:
    """Find the gyro's null at rest, and its scales and axes from neck motion. Calibrate the head first."""
    from hil.calibrate import measure_gyro
    from hil_tools import calibration_output as output
    from hil_tools.calibration_files import Destination

    destination = Destination(run.rig, out)
    with run.moving() as options:
        result = measure_gyro(destination.rig_with_zero(), **options)
    if result.problems:
        run.fail(result.problems[0].partition(":")[0], "; ".join(result.problems))
    values = destination.save_gyro(result)
    facts = output.gyro_as_json(values, result) | {"file": str(destination.path)}
    run.succeed(facts, output.gyro_as_text(values, result), destination.advice)


@_command("map")
def orientation_map(
    run: Run,
    seconds: Annotated[float, typer.Option(help="How long the neck sweeps.")] = 120.0,
    load: Annotated[Path | None, typer.Option(help="Go on from this map.")] = None,
    save: Annotated[
        Path | None, typer.Option(help="The map's file.", show_default="NAME.orientation.lwpr")
    ] = None,
) -> None:
    """Learn the map from the neck's angles to the head's orientation. Calibrate the head first."""
    from hil.calibrate import learn_orientation
    from hil_calib import OrientationMap
    from hil_tools import calibration_output as output
    from hil_tools.calibration_files import default_path
    from hil_tools.destinations import require_writable

    # A rehearsal must not replace the real head's map.
    path = save or default_path(run.rig, "mock.orientation.lwpr" if run.mock else "orientation.lwpr")
    require_writable(path)
    chart = OrientationMap.load(load) if load else OrientationMap(len(run.rig.head.neck))
    with run.moving() as options:
        progress = learn_orientation(run.rig, chart, seconds, **options)
    chart.save(path)
    stages, n_fields = output.stages(progress), chart.model.n_fields
    facts = {"stages": stages, "n_fields": n_fields, "file": str(path)}
    run.succeed(facts, output.stages_as_text(stages), f"Saved {path} ({n_fields} fields)")
