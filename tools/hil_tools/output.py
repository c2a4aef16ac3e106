"""What every command shares: results go to standard output, progress and errors to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

BAD_INPUT = 2

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
ForceFlag = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]


def print_json(result: Mapping[str, object]) -> None:
    """JSON has neither NaN nor infinity, so they become null."""
    print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None)))


def in_units(value: float | None, unit: str) -> str:
    return "none" if value is None else f"{1000 * value:.2f} m{unit}"


def progress_bar() -> Progress:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def fail(error: Exception, *, as_json: bool) -> NoReturn:
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    print(f"error: {message}", file=sys.stderr)
    if as_json:
        print_json({"error": message})
    sys.exit(BAD_INPUT)
