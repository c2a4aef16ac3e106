"""Takes errors from a run's cycles, and words figures over seeds."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from hil import Robot
from hil.log.rows import Rows
from hil.log.tape import Tape

Array = NDArray[np.float64]
HAND = ("task_error", "hand_desired", "hand_actual")


def last(tape: Tape, robot: Robot, seconds: float) -> Rows:
    """The last so many seconds. All that came before them is dropped."""
    robot.session.recorder.catch_up()
    return tape.take().where(slice(-round(seconds * robot.rig.rate_hz), None))


def error_mm(clip: Rows, cycles: slice = slice(None)) -> float:
    return 1e3 * float(np.sqrt(np.mean(clip["task_error"][cycles] ** 2)))


def errors_mm(clip: Rows, cycles_each: int) -> Array:
    return np.asarray(1e3 * np.sqrt(np.mean(clip["task_error"].reshape(-1, cycles_each) ** 2, axis=1)))


def spread(values: Iterable[float], digits: int = 2) -> str:
    """The mean over seeds, and the range."""
    numbers = list(values)
    return f"{np.mean(numbers):.{digits}f} ({min(numbers):.{digits}f}–{max(numbers):.{digits}f})"
