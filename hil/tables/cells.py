"""Numbers and times from cells, with a refusal for each cell that could mean two things."""

import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from hil.tables.delimited import MAYBE_THOUSANDS, NUMBER

# A time of day, or a duration as Python and pandas print it.
_CLOCK_TIME = re.compile(r"(?:(?P<days>\d{1,6}) days?,? )?(?P<h>\d{1,3}):(?P<min>\d\d):(?P<s>\d\d([.,]\d+)?)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class CellReader:
    """It remembers the decimal marks that it has met, since one file must keep to one."""

    def __init__(self, separator: str) -> None:
        self._is_comma_decimal = separator == ";"
        self._examples: dict[str, str] = {}

    def numbers(self, heading: str, lines: list[int], cells: list[str]) -> NDArray[np.float64]:
        try:
            values = np.array(cells, float)
        except ValueError:
            values = np.array([math.nan])
        if not np.isfinite(values).all() or ("." not in self._examples and "." in "".join(cells)):
            values = np.array([self._plain(heading, *each) for each in zip(lines, cells, strict=True)], float)
        return values

    def instant(self, heading: str, line: int, cell: str) -> Decimal:
        """Exact, since a float rounds today's epoch time to a quarter of a microsecond. Dates give seconds."""
        if not is_date_or_clock_time(cell):
            return Decimal(self._plain(heading, line, cell))
        if clock := _CLOCK_TIME.fullmatch(cell.strip()):
            minutes = (int(clock["days"] or 0) * 24 + int(clock["h"])) * 60 + int(clock["min"])
            return minutes * 60 + Decimal(clock["s"].replace(",", "."))
        try:
            if not _ISO_DATE.match(cell.strip()):
                raise ValueError("other orders of day and month are ambiguous")
            moment = datetime.fromisoformat(cell.strip())
        except ValueError as error:
            raise ValueError(
                f"column {heading!r}: line {line} has {cell[:40]!r}; write times as numbers, as 12:30:00.25 or as "
                f"2024-01-31T12:30:00.25 ({error})"
            ) from None
        since_epoch = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
        return Decimal(since_epoch // timedelta(microseconds=1)).scaleb(-6)

    def check_decimal_mark(self) -> None:
        if len(self._examples) == 2:
            raise ValueError(
                f"{self._examples[',']} and {self._examples['.']}; keep to one decimal mark, and do not group thousands"
            )
        if "," in self._examples and not self._is_comma_decimal:
            raise ValueError(f"{self._examples[',']}, whose comma may group thousands; use a decimal point")

    def _plain(self, heading: str, line: int, cell: str) -> str:
        cell = cell.strip()
        plain = cell.replace("−", "-").replace(",", ".")
        if not NUMBER.fullmatch(cell) or not math.isfinite(float(plain)):
            found = f"{cell[:40]!r}, which is not a plain finite number" if cell else "an empty cell"
            raise ValueError(
                f"column {heading!r}: line {line} has {found}; mend it, or begin it with '# ' if it is not data"
            )
        for mark in ",.":
            if mark in cell and mark not in self._examples:
                self._examples[mark] = f"line {line} has {cell!r}"
        if "," in cell and not MAYBE_THOUSANDS.fullmatch(cell):
            self._is_comma_decimal = True
        return plain


def is_date_or_clock_time(cell: str) -> bool:
    return ":" in cell
