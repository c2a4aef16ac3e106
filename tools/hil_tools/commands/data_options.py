"""What `hil fit` and `hil tune` share: their options and their opening lines."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from hil_tools.data import Recording

DataArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A recording in time order (.csv, .npz, .mat, .h5, .parquet), a log or a run's folder.",
    ),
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


def print_recording(recording: Recording) -> None:
    from hil_tools.data.columns import summarise

    rate = f"at {recording.rate_hz:.4g} Hz" if recording.rate_hz else "at an unknown rate (see --rate)"
    dropped = f"; {recording.dropped_rows:,} incomplete rows skipped" if recording.dropped_rows else ""
    print(f"{len(recording.inputs):,} rows {rate}, scored in blocks of {recording.block_rows}{dropped}")
    if recording.cut_off_line:
        print(f"The last row, on line {recording.cut_off_line:,}, was cut off and is left out.")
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
        "cut_off_line": recording.cut_off_line,
        "rate_hz": recording.rate_hz,
        "block_rows": recording.block_rows,
        "inputs": recording.input_names,
        "outputs": recording.output_names,
        "unused": recording.unused_names,
    }
