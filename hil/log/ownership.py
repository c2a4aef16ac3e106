"""A log's file has one writer, and never takes the place of another log."""

import errno
import fcntl
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hil.file_names import move_to_free_name
from hil.log import format
from lwpr_c.files import refuse_other_files


@contextmanager
def new_log_file(path: Path) -> Iterator[tuple[BinaryIO, Path | None]]:
    """Yields an empty file that is locked against other writers, and the new name of the log that was there."""
    if path.exists() and not path.is_file():  # Such as /dev/null, which holds nothing to lose.
        with path.open("wb") as file:
            yield file, None
        return
    earlier = None
    while True:
        with path.open("ab") as file, _locked(file, path, fcntl.LOCK_EX):
            status = os.fstat(file.fileno())
            if not (path.exists() and os.path.samestat(status, path.stat())):
                continue  # Another robot moved it before we had the lock.
            if not status.st_size:
                yield file, earlier
                return
            earlier = _move_aside(path)


def refuse_log_in_use(path: Path) -> None:
    if path.is_file():
        with suppress(PermissionError), path.open("rb") as file, _locked(file, path, fcntl.LOCK_SH):
            pass


def _move_aside(path: Path) -> Path:
    refuse_other_files(path, "a log", lambda start: start.startswith(format.MAGIC) and b"lwpr-hil" in start)
    real = path.resolve() if path.is_symlink() else path
    return move_to_free_name(real, (real.with_stem(f"{real.stem}.{n}") for n in itertools.count(1)))


@contextmanager
def _locked(file: BinaryIO, path: Path, kind: int) -> Iterator[None]:
    """The lock belongs to the open file, so it holds within one process too, and ends with a killed one."""
    with os.fdopen(os.dup(file.fileno()), file.mode) as handle:  # It outlasts whatever happens to `file`.
        try:
            fcntl.flock(handle, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileExistsError(
                errno.EBUSY, "another robot is writing its log there; choose another name", str(path)
            ) from None
        except OSError:
            pass  # This file system has no locks. A log that is being written is then moved aside, and stays whole.
        try:
            yield
        finally:
            with suppress(OSError):
                fcntl.flock(handle, fcntl.LOCK_UN)  # A forked child would keep it.
