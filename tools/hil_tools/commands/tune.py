"""`hil tune`: search the learner's settings on a recording."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hil_tools.commands import data_options as shared
from hil_tools.output import ForceFlag, JsonFlag, print_json, progress_bar

if TYPE_CHECKING:
    from hil_tools.tuning import Trial, Tuning

SHOWN_TRIALS = 5  # The runners-up show how flat the optimum is. --json has them all.
CONNECT_TIMEOUT_S = 10  # A scheduler that is up answers at once, so a wrong address should fail soon.


def tune(
    data: shared.DataArgument,
    inputs: shared.InputsOption = None,
    outputs: shared.OutputsOption = None,
    rate_hz: shared.RateOption = None,
    drop_incomplete: shared.DropFlag = False,
    assignments: shared.SetOption = None,
    trials: Annotated[int, typer.Option(min=1, help="The most settings to try.")] = 60,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Trials at a time.", show_default="one per core")
    ] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler.")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(help="Where to save the settings.", show_default="DATA's name, .settings.json"),
    ] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Search for the settings with the lowest stream error, and save them for `hil fit --settings`."""
    from hil_tools import tuning
    from hil_tools.data import read_recording
    from hil_tools.destinations import choose_destination
    from hil_tools.fit_settings import parse_assignments, save_settings

    fixed = parse_assignments(assignments or [])
    destination = choose_destination(save, data, ".settings.json", force)
    recording = read_recording(data, inputs, outputs, rate_hz=rate_hz, drop_incomplete=drop_incomplete)
    with _cluster(dask), progress_bar() as progress:
        task = progress.add_task("Trying settings", total=trials)
        result = tuning.tune(
            recording.inputs,
            recording.outputs,
            recording.block_rows,
            start=recording.settings,
            fixed=fixed,
            max_trials=trials,
            n_jobs=jobs or -1,
            on_trial=lambda _: progress.advance(task),
        )
    save_settings(destination, result.settings)

    if as_json:
        print_json(
            {
                **shared.describe_recording(recording),
                **_describe(result.best),
                "trials": list(map(_describe, result.trials)),
                "settings_file": str(destination),
            }
        )
        return
    shared.print_recording(recording)
    _print_trials(result, recording.settings)
    command = ["hil", "fit", str(data), "--settings", str(destination)]
    for option, value in (("--inputs", inputs), ("--outputs", outputs), ("--rate", rate_hz)):
        if value:
            command += [option, str(value)]
    if drop_incomplete:
        command.append("--drop-incomplete")
    print(f"Saved {destination}. To use it: {shlex.join(command)}")


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--dask needs Dask: pip install 'lwpr-hil[dask]'") from error
    with Client(address, timeout=CONNECT_TIMEOUT_S), joblib.parallel_config(backend="dask"):
        yield


def _describe(trial: Trial) -> dict[str, object]:
    return {
        "settings": trial.settings,
        "stream_nmse": trial.score.stream,
        "frozen_nmse": trial.score.frozen,
        "n_fields": trial.n_fields,
        "predict_us": trial.score.predict_us,
        "update_us": trial.score.update_us,
    }


def _print_trials(result: Tuning, usual: Mapping[str, object]) -> None:
    from hil_tools.fit_settings import format_assignments

    start = result.trials[0]
    others = [trial for trial in result.trials[1:] if trial is not result.best]
    others.sort(key=lambda trial: trial.score.stream)
    print(f"{'':7}{'stream':>9}{'frozen':>9}{'fields':>8}{'µs/row':>8}  settings")
    for label, trial in [
        ("start", start),
        ("chosen", result.best),
        *(("", each) for each in others[:SHOWN_TRIALS]),
    ]:
        changes = {name: value for name, value in trial.settings.items() if usual.get(name) != value}
        errors, settings = (
            trial.score,
            format_assignments(changes) or ("the task's own" if usual else "defaults"),
        )
        print(
            f"{label:7}{errors.stream:>#9.3g}{errors.frozen:>#9.3g}{trial.n_fields:>8}"
            f"{errors.predict_us + errors.update_us:>8.1f}  {settings}"
        )
    print(f"\n{len(result.trials)} trials. This recording chose the settings, so check them on another.")
