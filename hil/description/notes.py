"""Tells the user, once, where a model is not used as its file has it."""

import warnings
from pathlib import Path

_told: set[tuple[Path, str]] = set()  # A run reads its model several times.


class ModelWarning(UserWarning):
    """Part of a robot's model file was mended, or is not used as written."""


class Notes:
    """What was done, each with the links or joints that it was done to."""

    def __init__(self) -> None:
        self.names: dict[str, list[str]] = {}

    def add(self, done: str, name: str) -> None:
        self.names.setdefault(done, []).append(name)

    def warn(self, path: Path) -> None:
        for done, names in self.names.items():
            message = f"{done}: {', '.join(names)}"
            if (path, message) not in _told:
                # The place is the file, not our code.
                warnings.warn_explicit(message, ModelWarning, str(path), 0)
                _told.add((path, message))
