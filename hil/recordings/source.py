"""What every format is opened as: headings at once, and the numbers of only those columns that are chosen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from hil.tables.sheet import Sheet

Columns = dict[int, NDArray[Any]]  # by the index of the heading, with NaN where a row has no number


@dataclass(frozen=True)
class Source:
    sheet: Sheet  # the headings, and whatever states their units
    # The clocks, which must stay exact, and the other columns.
    read: Callable[[list[int], list[int]], Columns]
    names: list[str] | None = None  # of the joints, where the file lists them apart from its headings
    notes: list[str] = field(default_factory=list)  # complete once the columns are read


def cut_off_note(line: int | None) -> list[str]:
    return [f"The last row, on line {line:,}, was cut off and is left out."] if line else []


def listed(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
