import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hil_tools.data import Recording, read_recording

Settings = dict[str, Any]


@dataclass(frozen=True)
class Options:
    data: Path
    reference: Path | None
    search: bool

    def recording(self, name: str) -> Recording:
        return read_recording(self.data / f"{name}.npz")


def grid(**values: Sequence[Any]) -> list[Settings]:
    return [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]
