"""Turns pydantic's findings into lines that name the key and the cure."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hil.rig.schema import Rig

MAX_LINES = 8


def _key_path(location: tuple[int | str, ...], data: Any) -> str:
    """Tables in a list go by their names, and the tags of unions are left out."""
    parts: list[str] = []
    tagged = None  # The table whose tag has been passed. A tag may be the name of a key too.
    for number, step in enumerate(location, start=1):
        if (
            isinstance(data, Mapping)
            and data is not tagged
            and step in (data.get("profile"), data.get("kind"))
        ):
            tagged = data
        elif isinstance(data, list | tuple) and isinstance(step, int) and step < len(data):
            data = data[step]
            parts.append(str(data.get("name", step + 1) if isinstance(data, Mapping) else step + 1))
        elif isinstance(data, Mapping) and step in data:
            data = data[step]
            parts.append(str(step))
        elif number == len(location) and isinstance(data, Mapping) and step != "[key]":
            parts.append(str(step))
    return ".".join(parts)


def _all_keys() -> Iterator[str]:
    schema = Rig.model_json_schema()
    for table in (schema, *schema["$defs"].values()):
        yield from table.get("properties", ())
    yield "joint_defaults"


def _complaint(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            key = str(error["loc"][-1])
            close = difflib.get_close_matches(key.lower(), set(_all_keys()), n=1)
            if close == [key]:
                return "this key does not belong here; move it to its own table or remove it"
            return f"unknown key; did you mean {close[0]}?" if close else "unknown key; remove it"
        case "missing":
            return "missing; add it"
        case "union_tag_not_found":
            return f"add the key {context['discriminator']}"
        case "union_tag_invalid":
            return f"{context['discriminator']} must be one of {context['expected_tags']}, not {context['tag']!r}"
        case "string_pattern_mismatch":
            return f"{error['input']!r:.60} has the wrong form; it must match {context['pattern']}"
        case "value_error":
            return str(context["error"])
        case _:
            return f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r:.60}"


def explain(error: ValidationError, data: Mapping[str, Any]) -> str:
    # A misspelt key also makes the right one go missing, so it comes first.
    found = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    # A list whose entries were all refused is also reported as empty.
    found = [
        detail for detail in found if not (detail["type"] == "too_short" and detail["input"] and found[1:])
    ]
    lines = [
        ": ".join(filter(None, (_key_path(detail["loc"], data), _complaint(detail)))) for detail in found
    ]
    more = [f"and {len(lines) - MAX_LINES} more"] if len(lines) > MAX_LINES else []
    return "\n  ".join(lines[:MAX_LINES] + more)
