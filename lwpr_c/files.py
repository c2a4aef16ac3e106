"""Writing a file so that a crash leaves either the old one or the new one, and a slip loses no other."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only when the block ends without error."""
    if Path(path).exists() and not Path(path).is_file():  # Root could replace even /dev/null.
        raise OSError(errno.EINVAL, "it is not a regular file", os.fspath(path))
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # There may be no old file, and FAT has no modes.
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def refuse_other_files(path: Path, kind: str, is_that_kind: Callable[[bytes], bool]) -> None:
    """Judge by its first bytes whether a file that is about to be replaced is an earlier one of this kind."""
    if path.is_file():
        with path.open("rb") as old:
            start = old.read(64)
        if start and not is_that_kind(start):
            raise FileExistsError(
                errno.EEXIST, f"it exists and is not {kind}; choose another name", str(path)
            )
