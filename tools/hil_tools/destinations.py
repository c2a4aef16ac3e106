"""Checks where a result will go before the work starts, so that neither the work nor another file is lost."""

import os
from pathlib import Path

from hil.file_names import numbered
from hil.file_names import require_writable as require_writable
from hil.log.format import log_at
from hil.log.ownership import refuse_log_in_use


def require_free(path: Path, force: bool) -> None:
    refuse_log_in_use(path)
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
