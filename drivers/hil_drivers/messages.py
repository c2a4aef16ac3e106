"""Turns pydantic's findings into lines that name the key and the cure."""

import difflib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hil_drivers.settings import Settings

Table = TypeVar("Table", bound=Settings)

MAX_LINES = 8


def _key_path(location: tuple[int | str, ...], data: Any) -> str:
    """Tables in a list go by their names, and the branches of unions are left out."""
    parts: list[str] = []
    for number, step in enumerate(location, start=1):
        if isinstance(data, list | tuple) and isinstance(step, int) and step < len(data):
            data = data[step]
            parts.append(str(data.get("name", step + 1) if isinstance(data, Mapping) else step + 1))
        elif isinstance(data, Mapping) and step in data:
            data = data[step]
            parts.append(str(step))
        elif number == len(location) and isinstance(data, Mapping) and step != "[key]":
            parts.append(str(step))
    return ".".join(parts)


def _complaint(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            key = str(error["loc"][-1])
            close = difflib.get_close_matches(key.lower(), {*Settings.known_keys(), "joint_defaults"}, n=1)
            if close == [key]:
                return "this key does not belong here; move it to its own table or remove it"
            return f"unknown key; did you mean {close[0]}?" if close else "unknown key; remove it"
        case "missing":
            return "missing; add it"
        case "string_pattern_mismatch":
            return f"{error['input']!r:.60} has the wrong form; it must match {context['pattern']}"
        case "value_error":
            return str(context["error"])
        case _:
            return f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r:.60}"


def explain(error: ValidationError, data: Mapping[str, Any], place: str = "") -> str:
    """`place` is the path of keys that leads to `data`."""
    # A misspelt key also makes the right one go missing, so it comes first.
    found = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    # A list whose entries were all refused is also reported as empty.
    found = [
        detail for detail in found if not (detail["type"] == "too_short" and detail["input"] and found[1:])
    ]
    paths = [".".join(filter(None, (place, _key_path(detail["loc"], data)))) for detail in found]
    lines = [
        ": ".join(filter(None, (path, _complaint(detail)))) for path, detail in zip(paths, found, strict=True)
    ]
    more = [f"and {len(lines) - MAX_LINES} more"] if len(lines) > MAX_LINES else []
    return "\n  ".join(lines[:MAX_LINES] + more)


def parse_table(kind: type[Table], data: Mapping[str, Any], place: str = "", **context: object) -> Table:
    try:
        return kind.model_validate(data, context=context)
    except ValidationError as error:
        raise ValueError(explain(error, data, place)) from None
