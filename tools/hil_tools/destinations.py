"""Checks where a result will go before the work starts, so that neither the work nor another file is lost."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from hil.log.format import log_at


def numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))


def require_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot save {path}: it is not a regular file")
    folder = Path(os.path.realpath(path)).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"cannot save {path}: its folder is missing or not writable")


def require_free(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise ValueError(f"{path} exists; choose another name, or replace it with --force")


def choose_destination(asked: Path | None, source: Path, suffix: str, force: bool) -> Path:
    """By default the source's name in the current folder, numbered if that is taken."""
    source = log_at(source)
    asked = asked or next(
        path for stem in numbered(source.stem) if not os.path.lexists(path := Path(stem + suffix))
    )
    require_writable(asked)
    if asked.exists() and asked.samefile(source):
        raise ValueError(f"{asked} is the recording itself; save under another name")
    require_free(asked, force)
    return asked
