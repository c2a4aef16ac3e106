"""What every file format is read into, and the limits that they share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

MAX_VALUES = 250_000_000  # 2 GB as float64, which an ordinary computer can still hold
MAX_COLUMNS = 10_000  # more means that the table lies on its side, or is not one
MAX_FILE_BYTES = 8 * 2**30  # the most values, written as text with all their digits, take less


@dataclass(frozen=True)
class Column:
    name: str
    values: NDArray[Any]  # real numbers, NaN where the file has none
    array: str = ""  # the name of the matrix that it is part of
    first_gap: str = ""  # where and why the first value is missing, if the format knows better than "row N"


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rate_hz: float | None = None
    settings: dict[str, Any] | None = None  # for a learner of its usual inputs, where the file knows them
    cut_off_line: int | None = None  # a last row that was cut off, and is left out


def check_file_size(path: Path) -> None:
    if not (size_bytes := path.stat().st_size):
        raise ValueError("it is empty")
    if size_bytes > MAX_FILE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_FILE_BYTES >> 30} GiB")


def check_size(n_values: int, n_columns: int = 0) -> None:
    if n_values > MAX_VALUES:
        raise ValueError(f"it holds more than the limit of {MAX_VALUES:,} values")
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"it has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}")
