"""Names under which a file replaces no other."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path


def numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))


def numbered_paths(path: Path) -> Iterator[Path]:
    return map(path.with_stem, numbered(path.stem))


def move_to_free_name(source: Path, names: Iterable[Path]) -> Path:
    """Each name is claimed before it is used, so two processes never take the same."""
    for name in names:
        with suppress(FileExistsError):
            name.touch(exist_ok=False)
            break
    try:
        return source.replace(name)
    except OSError:
        name.unlink()
        raise


def require_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot save {path}: it is not a regular file")
    folder = Path(os.path.realpath(path)).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"cannot save {path}: its folder is missing or not writable")
