"""Reads rig files, and copies the built-in ones out."""

import errno
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hil.backend import BACKENDS
from hil.rig.migrations import migrate
from hil.rig.schema import FORMAT, Rig, merged
from hil_drivers.messages import parse_table
from lwpr_c.files import atomic_write

BUILT_IN = Path(__file__).parent / "rigs"
MAX_RIG_BYTES = 2**20


def built_in_rigs() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def _locate(source: str | os.PathLike[str]) -> Path:
    if source in built_in_rigs():
        return BUILT_IN / f"{source}.toml"
    if not Path(source).exists():
        reason = f"no such rig file, and the built-in rigs are {', '.join(built_in_rigs())}"
        raise FileNotFoundError(errno.ENOENT, reason, os.fspath(source))
    return Path(source)


def parse_rig(data: Mapping[str, Any], folder: str | os.PathLike[str] = ".") -> Rig:
    """Check the tables of a rig file. Paths in them count from `folder`."""
    if isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise ValueError(f"format: {data['format']} is newer than this release reads; upgrade lwpr-hil")
    if "format" not in data:
        raise ValueError(f"format: missing; begin the file with format = {FORMAT}")
    data = migrate(data)
    defaults = data.pop("joint_defaults", {})
    if not isinstance(defaults, Mapping):
        raise ValueError("joint_defaults: must be one table, written [joint_defaults]")
    if isinstance(data.get("joints"), list):
        data["joints"] = [merged(defaults, joint) for joint in data["joints"]]
    rig = parse_table(Rig, data, folder=folder)
    if rig.mock or any(joint.mock for joint in rig.joints) or any(sensor.mock for sensor in rig.sensors):
        BACKENDS["mock"].check(rig)
    return rig


def load_rig(source: str | os.PathLike[str], **changes: Any) -> Rig:
    """Read and check a built-in rig or a rig file.

    Parameters
    ----------
    source : str or path
        A built-in rig's name, such as "arm", or a TOML file.
    **changes
        Keys that replace the file's. A table, such as `learner={"name": "none"}`, is merged into the file's own.
        A list replaces the whole list, and a `task` that has a `kind` replaces the whole task.

    Returns
    -------
    Rig

    Raises
    ------
    FileNotFoundError
        If there is no such rig or file.
    ValueError
        If the rig is not valid. The message names the key.
    """
    path = _locate(source)
    with path.open("rb") as file:
        content = file.read(MAX_RIG_BYTES + 1)
    try:
        if content.lstrip().startswith(b"<"):
            raise ValueError("it is XML, and a rig is TOML; hil init writes a rig for a robot's model file")
        if len(content) > MAX_RIG_BYTES:
            raise ValueError("a rig file may not be larger than 1 MiB")
        data = {"name": re.sub(r"[^\w.\- ]", "_", path.stem)[:64]} | tomllib.loads(
            content.decode("utf-8-sig")
        )
        task = changes.get("task")
        if isinstance(task, Mapping) and "kind" in task:  # One kind's keys mean nothing to another.
            data.pop("task", None)
        return parse_rig(merged(data, changes), path.parent)
    except UnicodeDecodeError:
        raise ValueError(f"{source}: it is not UTF-8 text; save it again with that encoding") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{source}: it is not valid TOML: {error}") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def as_rig(rig: Rig | str | os.PathLike[str]) -> Rig:
    return rig if isinstance(rig, Rig) else load_rig(rig)


def copy_rig(name: str, folder: Path) -> list[Path]:
    """Copy a built-in rig and the files that it names. Nothing is overwritten."""
    if name not in built_in_rigs():
        raise ValueError(f"there is no built-in rig {name!r}; choose one of {', '.join(built_in_rigs())}")
    rig_file = _locate(name)
    text = rig_file.read_text(encoding="utf-8")
    sources = [rig_file, *(path for path in sorted(BUILT_IN.iterdir()) if f'"{path.name}"' in text)]
    copies = [folder / source.name for source in sources]
    for copy in copies:
        if copy.exists():
            raise FileExistsError(errno.EEXIST, "it exists already; choose another folder", str(copy))
    folder.mkdir(parents=True, exist_ok=True)
    for source, copy in zip(sources, copies, strict=True):
        with atomic_write(copy) as file:
            file.write(source.read_bytes())
    return copies
