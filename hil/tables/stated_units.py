"""The unit of a column, from its heading, a row of units, or a title or comment."""

import re
from dataclasses import dataclass

from hil.tables.headings import words
from hil.tables.sheet import Sheet
from hil.tables.units import NO_UNIT, UNITS, Unit, parse_unit, spellings

_MENTION = re.compile(r"(?P<number>(?<![\w.])[\d.]+[\s-]*)?(?P<word>[^\W\d_]+|°)(?P<rate>\s*/\s*s|\s+per\b)?")
_NO_ANGLE = re.compile(r"(degrees?|deg|°)[\s-]*(of[\s-]freedom|c\b|f\b|celsius|fahrenheit)")
# These are units only after "in", ":" and the like.
_COMMON_WORDS = {"s", "m", "us", "second", "minute", "meter", "degree"}
_INTRODUCED = re.compile(r"(\bin|\bunits?|\bare|[:=(\[,;])[\s\"']*$")
_SUBJECT = re.compile(
    r"\b(units?|time\w*|t|angles?|positions?|joints?|values?|all|waypoints?|trajectory|motion)\b"
)
_DOUBT = re.compile(r"\b(not|no|never|except|converted|was|were|instead|only|unless)\b")


@dataclass(frozen=True)
class _Mention:
    line: int
    word: str
    unit: Unit
    is_clear: bool  # whether it plainly says that all such columns are in this unit


class StatedUnits:
    def __init__(self, sheet: Sheet, column_names: set[str]) -> None:
        self._row = sheet.units
        self._mentions = [each for line, text in sheet.notes for each in _mentions(line, text, column_names)]

    def size(self, index: int, heading: str, suffix: str, base: str) -> float | None:
        """The size of a time's or a position's unit in the base, or None if the file does not say."""
        own = self.own(index, heading, suffix, base, 0)
        mentions = [mention for mention in self._mentions if mention.unit.base == base]
        sizes = {mention.unit.size for mention in mentions}
        if own is not None:
            if len(sizes) == 1 and own not in sizes and mentions[0].is_clear:
                raise ValueError(
                    f"line {mentions[0].line} says {mentions[0].word!r}, and column {heading!r} has another unit; "
                    "delete the wrong one"
                )
            return own
        if len(sizes) == 1 and any(mention.is_clear for mention in mentions):
            return sizes.pop()
        doubts = [(each.line, each.word) for each in mentions if each.unit.size != 1]
        if self._row:  # A spreadsheet saves a merged cell as one value and some empty cells.
            stated = [(cell, unit) for cell in self._row[1] if (unit := parse_unit(cell))]
            doubts += [(self._row[0], cell) for cell, unit in stated if unit.base == base and unit.size != 1]
        if doubts:
            raise ValueError(
                f"line {doubts[0][0]} mentions {doubts[0][1]!r}, which may or may not be the unit of column "
                f"{heading!r}; give the unit in its heading, as in '{heading} ({base})'"
            )
        return None

    def own(self, index: int, heading: str, suffix: str, base: str, order: int) -> float | None:
        """The size of the unit in the column's heading or in the row of units."""
        sizes = set()
        for text in {suffix, self._row[1][index] if self._row else ""} - NO_UNIT:
            unit = parse_unit(text)
            if unit is None or (unit.base, unit.order) != (base, order):
                per = ("", ", each /s", ", each /s²")[order]
                raise ValueError(
                    f"column {heading!r} is in {text!r}: the unit must be one of {spellings(base)}{per}"
                )
            sizes.add(unit.size)
        if len(sizes) > 1:
            raise ValueError(f"column {heading!r} has another unit in the row of units; delete the wrong one")
        return sizes.pop() if sizes else None


def _mentions(line: int, text: str, column_names: set[str]) -> list[_Mention]:
    text = _NO_ANGLE.sub("", text.casefold().replace("_", " "))
    is_general = not _DOUBT.search(text) and not column_names.intersection(words(text))
    has_subject = bool(_SUBJECT.search(text)) or all(word in UNITS or word == "in" for word in words(text))
    found = []
    for match in _MENTION.finditer(text):
        unit = UNITS.get(match["word"])
        is_introduced = bool(_INTRODUCED.search(text[max(0, match.start() - 20) : match.start()]))
        if (
            unit is None
            or unit.order
            or (match["word"] in _COMMON_WORDS and not (is_introduced or match["number"]))
        ):
            continue
        # "20 ms" is a period. But "a 1.5 degree step" hints at a unit that no limit would give away.
        if not (match["number"] and unit.base == "s"):
            is_clear = is_general and has_subject and not match["number"] and not match["rate"]
            found.append(_Mention(line, match["word"], unit, is_clear))
    return found
