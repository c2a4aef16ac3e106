"""The learner's settings as `hil fit` and `hil tune` exchange them: a versioned file, and NAME=VALUE."""

import ast
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import lwpr_c
from hil_tools.scoring import Floats
from lwpr_c.files import atomic_write

FORMAT = "lwpr-hil settings"
VERSION = 1
MAX_FILE_BYTES = 10_000_000  # Far beyond a real file, so that a recording given by mistake is refused unread.
# JSON has no infinity, and to the learner this is as good.
WORDS = {"inf": "1e100", "true": "True", "false": "False", "null": "None"}
LONGEST_LIST_SHOWN = 3  # A value for each input would not fit on a trial's line.


def new_model(inputs: Floats, outputs: Floats, settings: Mapping[str, Any]) -> lwpr_c.LWPR:
    """An empty model for this data. Unless `settings` has one, its input scale is the inputs' spread."""
    if sizes := settings.keys() & {"n_inputs", "n_outputs"}:
        raise ValueError(f"{min(sizes)} comes from the data and cannot be set")
    scale = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), 0.0)
    keywords: dict[str, Any] = {"input_scale": scale, **settings}
    return lwpr_c.LWPR(inputs.shape[1], outputs.shape[1], **keywords)


def overlay(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A width is another way to give the metric, so either replaces the other."""
    replaced = {"width", "metric"} if changes.keys() & {"width", "metric"} else set()
    return {name: value for name, value in settings.items() if name not in replaced} | dict(changes)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """A value is a number, inf, true, false or a list, or else a word."""
    settings = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not (name[:1].isalpha() and text):
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}")
        try:
            value = ast.literal_eval(re.sub(r"\w+", lambda word: WORDS.get(word[0].lower(), word[0]), text))
            json.dumps(value)  # Python has more kinds of literal than a settings file.
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = text
        settings[name.replace("-", "_")] = value
    return settings


def format_assignments(settings: Mapping[str, Any]) -> str:
    def shown(value: object) -> str:
        if isinstance(value, list) and len(value) > LONGEST_LIST_SHOWN:
            return f"[{np.ravel(value)[0]:.3g},...,{np.ravel(value)[-1]:.3g}]"
        return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))

    return " ".join(f"{name}={shown(value)}" for name, value in settings.items())


def save_settings(path: str | os.PathLike[str], settings: Mapping[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(
            json.dumps({"format": FORMAT, "version": VERSION, "settings": settings}, indent=2).encode()
            + b"\n"
        )


def load_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read what `hil tune` saved, as keywords for `lwpr_c.LWPR`."""
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path}: a settings file has at most {MAX_FILE_BYTES:,} bytes")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: it is not JSON: {error}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path}: it is not a settings file from `hil tune`")
    if document.get("version") != VERSION:
        raise ValueError(
            f"{path}: its version is {document.get('version')!r}, and this release reads {VERSION}"
        )
    settings = document.get("settings")
    if not isinstance(settings, dict) or not all(name[:1].isalpha() for name in settings):
        raise ValueError(f'{path}: "settings" must map the names of settings to their values')
    return settings
