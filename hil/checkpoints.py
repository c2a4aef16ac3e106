"""Saves a model while it learns, and under names that replace no other."""

import logging
import secrets
import threading
import time
from pathlib import Path

from hil.file_names import move_to_free_name, numbered_paths, require_writable
from hil.models import Model

# The interval grows with the run between these two. A checkpoint is at most two writes and one interval old,
# which is within a minute on a disk that takes 20 s for each.
FIRST_INTERVAL_S, INTERVAL_S = 1.0, 20.0


def save_as_new(model: Model, path: Path) -> Path:
    """Save at `path`, which is numbered if it is taken."""
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        model.save(draft)
        return move_to_free_name(draft, numbered_paths(path))
    finally:
        draft.unlink(missing_ok=True)


class Checkpoints:
    """Each replaces the one before it, and no other file. `path` is None until the first is written.

    On the real clock a thread writes them, so that a slow disk holds up no plan. On the virtual clock that
    thread would make the loop skip samples at random, so keep_up() writes them between cycles.
    """

    def __init__(self, model: Model, path: Path, *, fast: bool) -> None:
        require_writable(path)
        self.path: Path | None = None
        self.error: Exception | None = None  # Of the newest attempt.
        self._model, self._wanted = model, path
        self._n_saved = model.n_samples
        self._began_s = time.monotonic()
        self._due_s = self._due_virtual_s = FIRST_INTERVAL_S
        self._closing, self._writing = threading.Event(), threading.RLock()
        self._thread = (
            None if fast else threading.Thread(target=self._run, name="hil-checkpoints", daemon=True)
        )
        if self._thread:
            self._thread.start()

    def keep_up(self, now_s: float) -> None:
        """A killed run loses neither a minute of the robot's time nor a minute of the user's."""
        if not self._thread and (now_s >= self._due_virtual_s or self._age_s() >= self._due_s):
            self._due_virtual_s = _next_after(now_s)
            with self._writing:  # Any thread may be running the virtual clock.
                self._write()

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()
        self._write()

    def _age_s(self) -> float:
        return time.monotonic() - self._began_s

    def _run(self) -> None:
        while not self._closing.wait(self._due_s - self._age_s()):
            self._write()

    def _write(self) -> None:
        self._due_s = _next_after(self._age_s())
        if (n_samples := self._model.n_samples) == self._n_saved:
            return
        try:
            if self.path:
                self._model.save(self.path)
            else:
                self.path = save_as_new(self._model, self._wanted)
            self._n_saved, self.error = n_samples, None
        except (OSError, MemoryError) as error:  # Neither is a reason to stop a robot.
            if not self.error:
                reason = getattr(error, "strerror", None) or "out of memory"
                logging.getLogger(__name__).warning(
                    "cannot save a checkpoint to %s: %s", self._wanted, reason
                )
            self.error = error


def _next_after(now_s: float) -> float:
    return now_s + min(max(now_s, FIRST_INTERVAL_S), INTERVAL_S)
