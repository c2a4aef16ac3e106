"""A listener that keeps the cycles in memory."""

from collections import deque

import numpy as np

from hil.log.rows import Rows


class Tape:
    """One thread may add blocks while another takes them."""

    def __init__(self, *names: str) -> None:
        """It keeps these signals, or all if none is named."""
        self._names = names
        self._blocks: deque[Rows] = deque()
        self._none: Rows | None = None

    def __call__(self, rows: Rows) -> None:
        rows = rows.only(self._names) if self._names else rows
        if self._none is None:
            self._none = Rows(rows.table[:0].copy(), rows.signals)
        self._blocks.append(rows)

    def rows(self) -> Rows:
        """The cycles so far."""
        return self._joined(list(self._blocks))

    def take(self) -> Rows:
        """Return the cycles so far, and forget them."""
        return self._joined([self._blocks.popleft() for _ in range(len(self._blocks))])

    def _joined(self, blocks: list[Rows]) -> Rows:
        if self._none is None:
            raise ValueError("no cycle has been recorded yet")
        return Rows(np.concatenate([block.table for block in (self._none, *blocks)]), self._none.signals)
