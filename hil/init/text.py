"""Writes TOML with comments. Whatever comes from a model or a file's name stays inside a string or a comment."""

import json
import re
import textwrap
from collections.abc import Mapping

WIDTH = 110
GUESS = "GUESS"


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _value(name)


def _value(value: object) -> str:
    match value:
        case str():  # JSON's escapes are TOML's, which has one more character that must be escaped.
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        case bool():
            return str(value).lower()
        case int() | float():
            return f"{value:.12g}"
        case tuple():
            return f"[{', '.join(map(_value, value))}]"
        case Mapping():
            return f"{{ {', '.join(f'{_key(key)} = {_value(each)}' for key, each in value.items())} }}"
    raise TypeError(value)


class RigText:
    """Keys and tables' names are ours, and need no quotes."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._place = ""
        self.guesses: dict[str, str] = {}  # The reason, by the key's whole name.

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    def comment(self, text: str) -> None:
        self._lines += textwrap.wrap(
            _printable(text), WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
        )

    def table(self, header: str, place: str) -> None:
        self._lines += ["", header]
        self._place = f"{place}."

    def key(self, key: str, value: object, *, guess: str = "", remark: str = "") -> None:
        if guess:
            self.guesses[self._place + key] = guess
            remark = f"{GUESS}: {guess}"
        self._lines.append(f"{key} = {_value(value)}" + (f"  # {_printable(remark)}" if remark else ""))
