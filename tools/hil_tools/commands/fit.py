"""`hil fit`: learn a recording, and say how well."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hil_tools.commands import data_options as shared
from hil_tools.output import ForceFlag, JsonFlag, print_json, progress_bar

if TYPE_CHECKING:
    from hil_tools.data import Recording
    from hil_tools.scoring import Score
    from lwpr_c import LWPR


def fit(
    recordings: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA",
            help="A recording in time order, a log or a run's folder. Several with --robot.",
        ),
    ],
    robot: Annotated[
        str | None,
        typer.Option(metavar="MODEL|RIG", help="Identify this robot's dynamics: a URDF, MJCF or rig file."),
    ] = None,
    tests: Annotated[
        list[Path] | None,
        typer.Option(
            "--test", help="With --robot: score on this recording. Repeatable.", show_default="the last fifth"
        ),
    ] = None,
    topic: Annotated[str | None, typer.Option(help="With --robot: the ROS topic or group to read.")] = None,
    torque_scale: Annotated[
        str | None,
        typer.Option(help="With --robot: torque for each unit of effort, for all joints or as '10,8.5,...'."),
    ] = None,
    inputs: shared.InputsOption = None,
    outputs: shared.OutputsOption = None,
    rate_hz: shared.RateOption = None,
    drop_incomplete: shared.DropFlag = False,
    settings_file: Annotated[Path | None, typer.Option("--settings", help="A file from `hil tune`.")] = None,
    assignments: shared.SetOption = None,
    load: Annotated[Path | None, typer.Option(help="Go on from this model, with its settings.")] = None,
    save: Annotated[
        Path | None,
        typer.Option(help="Where to save the model.", show_default="DATA's name, .lwpr or .dynamics"),
    ] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Learn a recording row by row, print the errors beside a baseline's, and save the model."""
    of_tables: dict[str, object] = {
        "--inputs": inputs,
        "--outputs": outputs,
        "--rate": rate_hz,
        "--drop-incomplete": drop_incomplete,
    }
    of_tables |= {"--settings": settings_file, "--set": assignments}
    of_robots = {
        "--test": tests,
        "--topic": topic,
        "--torque-scale": torque_scale,
        "a second DATA": recordings[1:],
    }
    if misplaced := [name for name, value in (of_tables if robot else of_robots).items() if value]:
        raise ValueError(f"{misplaced[0]} {'does not go with' if robot else 'needs'} --robot")
    if robot:
        from hil_tools.commands.fit_robot import fit_robot

        return fit_robot(
            recordings,
            robot,
            tests=tests or [],
            topic=topic,
            torque_scale=torque_scale,
            load=load,
            save=save,
            force=force,
            as_json=as_json,
        )
    [data] = recordings

    from hil.subject import bind_subject
    from hil_tools.baselines import linear_baseline
    from hil_tools.data import read_recording
    from hil_tools.destinations import choose_destination
    from hil_tools.fit_settings import load_settings, new_model, overlay, parse_assignments
    from hil_tools.scoring import score

    if load and (settings_file or assignments):
        raise ValueError("a loaded model keeps its own settings; leave out --set and --settings")
    saved = load_settings(settings_file) if settings_file else None
    changes = parse_assignments(assignments or [])
    destination = choose_destination(save, data, ".lwpr", force)
    with progress_bar() as progress:
        task = progress.add_task("Reading", total=None)
        recording = read_recording(data, inputs, outputs, rate_hz=rate_hz, drop_incomplete=drop_incomplete)
        x, y = recording.inputs, recording.outputs
        if load:
            model, settings = _load_for(load, recording), {}
        else:
            settings = overlay(recording.settings if saved is None else saved, changes)
            model = new_model(x, y, settings | ({"label": recording.label} if recording.label else {}))
            bind_subject(model, recording.subject)
        progress.update(task, description="Learning", total=len(x))
        learned = score(model, x, y, recording.block_rows, lambda n_rows: progress.advance(task, n_rows))
        model.save(destination)
        progress.update(task, description="Linear baseline")
        linear = linear_baseline(x, y, recording.block_rows)

    if as_json:
        print_json(
            {
                **shared.describe_recording(recording),
                **_describe(learned),
                "linear": _describe(linear),
                "n_fields": model.n_fields,
                "model_bytes": model.nbytes,
                "settings": settings,
                "model": str(destination),
            }
        )
        return
    shared.print_recording(recording)
    _print_errors(recording.output_names, learned, linear)
    print(
        f"{model.n_fields} fields in {model.nbytes / 1e6:.1f} MB; "
        f"{learned.predict_us:.1f} µs to predict a row and {learned.update_us:.1f} µs to learn it"
    )
    print(f"Saved {destination}")


def _load_for(path: Path, recording: Recording) -> LWPR:
    from hil.dynamics import Dynamics
    from hil.models import load_model
    from hil.subject import bind_subject
    from hil_tools.run_files import model_at

    model = load_model(path := model_at(path))
    if isinstance(model, Dynamics):
        raise ValueError(f"{path} is a hil.Dynamics, so going on from it needs --robot")
    sizes = len(recording.input_names), len(recording.output_names)
    if (model.n_inputs, model.n_outputs) != sizes:
        raise ValueError(
            f"{path} has {model.n_inputs} inputs and {model.n_outputs} outputs, "
            f"but the recording has {sizes[0]} and {sizes[1]}"
        )
    label = model.settings["label"]
    if recording.label and ("residual" in label) != ("residual" in recording.label):
        raise ValueError(f"{path} models {label or 'whole dynamics'}, but the log holds {recording.label}")
    try:
        bind_subject(model, recording.subject, recording.settings.get("input_scale"))
    except ValueError as error:
        raise ValueError(f"{path} does not suit this recording: {error}") from None
    return model


def _describe(result: Score) -> dict[str, object]:
    return {
        "stream_nmse": result.stream,
        "frozen_nmse": result.frozen,
        "stream_nmse_per_output": result.stream_per_output.tolist(),
        "frozen_nmse_per_output": result.frozen_per_output.tolist(),
        "predict_us": result.predict_us,
        "update_us": result.update_us,
    }


def _print_errors(names: list[str], learned: Score, linear: Score) -> None:
    from hil_tools.data.columns import summarise

    labels = [*(summarise([name]) for name in names), "mean"]
    width = max(map(len, labels))
    columns = [
        *([*each.stream_per_output, each.stream] for each in (learned, linear)),
        *([*each.frozen_per_output, each.frozen] for each in (learned, linear)),
    ]
    print(f"{'nMSE':<{width}}{'stream':>10}{'(linear)':>10}{'frozen':>10}{'(linear)':>10}")
    for label, *errors in zip(labels, *columns, strict=True):
        cells = (
            f"{error:.4f}" if 1e-3 <= error < 1e3 else f"{error:.1e}".replace("nan", "constant")
            for error in errors
        )
        print(f"{label:<{width}}" + "".join(f"{cell:>10}" for cell in cells))
    print()
