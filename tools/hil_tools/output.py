"""What every command shares: results go to standard output, progress and errors to standard error."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated, NoReturn

import typer

BAD_INPUT = 2

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, allow_nan=False))


def fail(error: Exception, *, as_json: bool) -> NoReturn:
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    print(f"error: {message}", file=sys.stderr)
    if as_json:
        print_json({"error": message})
    sys.exit(BAD_INPUT)
