"""Finds a model by its path, or by its name in the package robot_descriptions."""

import difflib
import errno
import os
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path


def find_model(source: str | os.PathLike[str]) -> Path:
    """A name may leave out "_description". The package downloads that robot's repository once."""
    name = os.fspath(source)
    if Path(name).is_file():
        return Path(name).resolve()
    if Path(name).suffix or os.sep in name or not name:
        reason = "it is a folder; name the model file in it" if Path(name).is_dir() else "no such model file"
        raise FileNotFoundError(errno.ENOENT, reason, name)
    try:
        from robot_descriptions import DESCRIPTIONS
    except ImportError:
        reason = "no such model file; to take it as a robot's name, install robot_descriptions"
        raise FileNotFoundError(errno.ENOENT, reason, name) from None
    short_names = [each.removesuffix("_description") for each in DESCRIPTIONS]
    if (short := name.lower().removesuffix("_description")) not in short_names:
        similar = [each for each in short_names if short in each] or difflib.get_close_matches(
            short, short_names
        )
        hint = f"; did you mean {' or '.join(similar[:5])}?" if similar else ""
        raise FileNotFoundError(
            errno.ENOENT, f"no such model file, and no such name in robot_descriptions{hint}", name
        )
    try:
        with redirect_stdout(sys.stderr):  # It prints its progress, and --json owns standard output.
            module = import_module(f"robot_descriptions.{short}_description")
            kind = "urdf" if DESCRIPTIONS[f"{short}_description"].has_urdf else "mjcf"
            return Path(
                import_module("robot_descriptions._xacro").get_description_path(module, kind)
            ).resolve()
    except Exception as error:  # Those of git, of xacro and of the network.
        raise ValueError(
            f"robot_descriptions could not fetch {name}: {' '.join(str(error).split())}"
        ) from None
