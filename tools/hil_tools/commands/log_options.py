"""What `hil report` and `hil export` share."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hil_tools.output import progress_bar

if TYPE_CHECKING:
    from hil.log.reader import Log
    from hil.log.rows import Rows

LogArgument = Annotated[Path, typer.Argument(metavar="LOG", help="A log, or the folder of a run.")]
SaveOption = Annotated[
    Path | None, typer.Option("--save", "--out", "-o", help="The file to write.", show_default="LOG's name")
]
SalvageFlag = Annotated[bool, typer.Option("--salvage", help="Read the sound part of a damaged log.")]


def open_log(path: Path, salvage: bool) -> Log:
    from hil.log.reader import Log

    log = Log(path, salvage=salvage)
    if not log.n_cycles:
        raise ValueError(f"{log.path}: it ends before its first cycle")
    if log.condition != "complete":
        print(
            f"warning: {log.path} is {log.condition}; {log.n_cycles:,} cycles are readable", file=sys.stderr
        )
    return log


def blocks_with_progress(log: Log) -> Iterator[Rows]:
    with progress_bar() as progress:
        task = progress.add_task("Reading", total=log.n_cycles)
        for rows in log.blocks():
            yield rows
            progress.advance(task, rows.n_cycles)
