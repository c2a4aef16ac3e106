"""Lets a task be judged by more of the mock's ground truth than the joints' positions."""

from abc import ABC, abstractmethod
from typing import Any

from hil.core.controller import Observer
from hil_drivers.registry import Registry


class TrueScore(ABC):
    @abstractmethod
    def build(self, task: Any) -> Observer:
        """In place of the task's own score. It may read the signal position_true."""


TRUE_SCORES = Registry("lwpr_hil.mock_scores", TrueScore, "a task with a true score")  # type: ignore[type-abstract]
