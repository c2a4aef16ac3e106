"""Asks the person at the robot, on the terminal. Questions go to standard error."""

import math
import sys
from collections.abc import Mapping

from rich.console import Console
from rich.prompt import Confirm, FloatPrompt, Prompt

from hil.check import Operator, Sighting

NOTHING, UNSURE = "nothing", "unsure"
SPOKEN_UNITS = {"rad": ("degrees", math.pi / 180), "m": ("millimetres", 0.001)}


class TerminalOperator(Operator):
    is_watching = True

    def __init__(self, units: Mapping[str, str]) -> None:
        self._units, self._console = units, Console(file=sys.stderr, markup=False, highlight=False)

    def allow(self, joint: str, action: str) -> bool:
        return Confirm.ask(f"{action} Go ahead?", console=self._console, default=False)

    def observe(self, joint: str, positive: str) -> Sighting | None:
        """It offers no default, and does not say what the encoder read, so that the answer is the person's own."""
        moved = Prompt.ask(
            "Which joint moved?", choices=[*self._units, NOTHING, UNSURE], console=self._console
        )
        if moved not in self._units:
            return Sighting(None) if moved == NOTHING else None
        question = f"Positive is {positive}. Which way did it go first?"
        way = Prompt.ask(question, choices=["+", "-"], console=self._console) if moved == joint else "+"
        unit, size = SPOKEN_UNITS[self._units[moved]]
        while (
            not 0
            < (distance := FloatPrompt.ask(f"About how far, in {unit}?", console=self._console))
            < math.inf
        ):
            self._console.print("Give a number above zero")
        return Sighting(moved, (1 if way == "+" else -1) * distance * size)
