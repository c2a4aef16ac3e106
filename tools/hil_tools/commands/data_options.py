"""What `hil fit` and `hil tune` share: their options, their opening lines, and where they save."""

from __future__ import annotations

import itertools
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

    from hil_tools.data import Recording

DataArgument = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A recording in time order (.npz, .mat or .csv), or a log (.mcap)."),
]
InputsOption = Annotated[
    str | None,
    typer.Option(
        "--inputs", "-i", help="Columns by name, pattern, number or range: 'q*,load', '1-21', 'q1..q7'."
    ),
]
OutputsOption = Annotated[
    str | None, typer.Option("--outputs", "-o", help="Columns to predict, named as for --inputs.")
]
RateOption = Annotated[
    float | None, typer.Option("--rate", metavar="HZ", help="Rows per second, if the file does not say.")
]
DropFlag = Annotated[
    bool, typer.Option("--drop-incomplete", help="Skip rows with a missing or non-numeric value.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Fix a setting of the learner. Repeatable."),
]
ForceFlag = Annotated[bool, typer.Option("--force", help="Let --save replace an existing file.")]


def choose_destination(asked: Path | None, data: Path, suffix: str, force: bool) -> Path:
    """Decide before the work starts, so that none is lost. By default: the data's name, numbered if taken."""
    if asked is None:
        names = (Path(f"{data.stem}{f'-{n}' if n > 1 else ''}{suffix}") for n in itertools.count(1))
        asked = next(name for name in names if not os.path.lexists(name))
    if asked.exists():
        if not asked.is_file():
            raise ValueError(f"{asked} is not a regular file; --save takes a file name")
        if asked.samefile(data):
            raise ValueError(f"{asked} is the recording itself; save under another name")
        if not force:
            raise ValueError(f"{asked} exists; choose another name, or replace it with --force")
    if not (asked.parent.is_dir() and os.access(asked.parent, os.W_OK)):
        raise ValueError(f"cannot save {asked}: {asked.parent.absolute()} is not a writable folder")
    return asked


def progress_bar() -> Progress:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def print_recording(recording: Recording) -> None:
    from hil_tools.data.columns import summarise

    rate = f"at {recording.rate_hz:.4g} Hz" if recording.rate_hz else "at an unknown rate (see --rate)"
    dropped = f"; {recording.dropped_rows:,} incomplete rows skipped" if recording.dropped_rows else ""
    print(f"{len(recording.inputs):,} rows {rate}, scored in blocks of {recording.block_rows}{dropped}")
    groups = {
        "inputs": recording.input_names,
        "outputs": recording.output_names,
        "unused": recording.unused_names,
    }
    for label, names in groups.items():
        if names:
            print(f"{len(names):>4} {label + ':':<9}{summarise(names)}")
    print()


def describe_recording(recording: Recording) -> dict[str, object]:
    return {
        "rows": len(recording.inputs),
        "dropped_rows": recording.dropped_rows,
        "rate_hz": recording.rate_hz,
        "block_rows": recording.block_rows,
        "inputs": recording.input_names,
        "outputs": recording.output_names,
        "unused": recording.unused_names,
    }


def finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
