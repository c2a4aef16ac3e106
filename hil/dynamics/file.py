"""The file of a `Dynamics`: a NumPy .npz archive of a JSON header, arrays of doubles, and the fields' own file."""

import json
import os
import zipfile
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

import lwpr_c
from hil.dynamics.robot import Robot
from lwpr_c.files import atomic_write

FORMAT = "lwpr-hil dynamics"
VERSION = 1
MAX_BYTES = 1 << 28  # Unpacked. The largest robot takes under a third of this.


class Contents(NamedTuple):
    robot: Robot
    arrays: dict[str, NDArray[np.float64]]
    lwpr: lwpr_c.LWPR | None


def field_sizes(robot: Robot) -> tuple[int, int]:
    """The inputs and outputs of its fields, as in fields.pxd."""
    return 3 * len(robot.joints), len(robot.joints) * (1 if robot.links else 2)


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    header = {"format": FORMAT, "version": VERSION, "robot": contents.robot.model_dump()}
    members = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **contents.arrays}
    if contents.lwpr is not None:
        members["lwpr"] = np.frombuffer(contents.lwpr.to_bytes(), np.uint8)
    with atomic_write(path) as file:
        np.savez_compressed(file, **members)  # type: ignore[arg-type]


def _members(path: str | os.PathLike[str]) -> dict[str, NDArray[np.float64]]:
    with open(path, "rb") as file:  # noqa: PTH123
        if file.read(2) != b"PK":
            raise ValueError("this is not a file that Dynamics.save wrote")
        try:
            with zipfile.ZipFile(file) as archive:
                if "header.npy" not in archive.namelist():
                    raise KeyError
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_BYTES >> 20} MiB")
                if damaged := archive.testzip():
                    raise ValueError(f"the checksum of {damaged} does not match")
                return {
                    name.removesuffix(".npy"): np.lib.format.read_array(
                        archive.open(name), allow_pickle=False
                    )
                    for name in archive.namelist()
                }
        except KeyError:
            raise ValueError("this is not a file that Dynamics.save wrote") from None
        except (
            ValueError,
            OSError,
            EOFError,
            MemoryError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise ValueError(f"the file is damaged or cut short: {error}") from None


def read(path: str | os.PathLike[str]) -> Contents:
    """Raises ValueError for anything but such a file."""
    members = _members(path)
    try:
        header = json.loads(members.pop("header").tobytes())
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError("this is not a file that Dynamics.save wrote")
    if header.get("version") != VERSION:
        raise ValueError(f"the file has format {header.get('version')!r}, and this release reads {VERSION}")
    try:
        robot = Robot.model_validate(header.get("robot"))
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(
            f"its robot is malformed: {'.'.join(map(str, first['loc']))}: {first['msg']}"
        ) from None
    lwpr = lwpr_c.from_bytes(members.pop("lwpr").tobytes()) if "lwpr" in members else None
    if lwpr is not None and (lwpr.n_inputs, lwpr.n_outputs) != field_sizes(robot):
        raise ValueError("its fields are of another robot")
    return Contents(robot, members, lwpr)
