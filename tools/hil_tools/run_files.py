"""Where a run's log, model and picture go."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from hil.checkpoints import save_as_new
from hil.file_names import numbered, require_writable
from hil.log.format import NAME_IN_FOLDER
from hil.log.ownership import refuse_log_in_use
from hil.models import Model, is_model_file
from hil.rig.schema import Rig
from hil.runs import MODEL_NAME, RunResult, beside
from hil_tools.destinations import require_free
from lwpr_c.files import refuse_other_files

RUNS_FOLDER = Path("hil-runs")
SPARE_MODEL, PICTURE = "spare.lwpr", "picture.png"


@dataclass
class RunFiles:
    folder: Path
    log: Path
    wanted_model: Path
    is_folder_new: bool
    force: bool
    model: Path | None = None  # Where it went.
    picture: Path | None = None
    earlier_log: Path | None = None
    errors: list[str] = field(default_factory=list)

    @classmethod
    def prepare(
        cls,
        rig: Rig,
        folder: Path | None,
        log: Path | None,
        model: Path | None,
        force: bool,
    ) -> Self:
        """Find out now, and not after the run, that something cannot be written."""
        is_new = folder is None or not folder.exists()
        if folder and not (is_new or folder.is_dir()):
            raise ValueError(f"--out must be a folder, and {folder} is a file")
        to_be_made = folder.resolve() if folder and is_new else None
        if log and log != Path(os.devnull) and log.resolve().parent != to_be_made:
            require_writable(log)
            refuse_log_in_use(log)
        if log and model and log.resolve() == model.resolve():
            raise ValueError("--log and --save name the same file")
        for option, path, own in (("--log", log, NAME_IN_FOLDER), ("--save", model, MODEL_NAME)):
            others = {NAME_IN_FOLDER, MODEL_NAME, PICTURE} - {own}
            if folder and path and path.resolve() in {(folder / name).resolve() for name in others}:
                raise ValueError(f"{option} names another of the run's files, {path}; choose another name")
        if model and model.resolve().parent != to_be_made:
            require_writable(model)
            refuse_other_files(model, "a model", is_model_file)
        folder = folder or _new_folder(f"{rig.name.replace('/', '-')}-{time.strftime('%Y%m%d-%H%M%S')}")
        folder.mkdir(parents=True, exist_ok=True)
        for name, named in {NAME_IN_FOLDER: log, MODEL_NAME: model, PICTURE: None}.items():
            if named is None:
                require_writable(folder / name)
                require_free(folder / name, force)
        return cls(folder, log or folder / NAME_IN_FOLDER, model or folder / MODEL_NAME, is_new, force)

    @property
    def checkpoint(self) -> Path:
        return beside(self.wanted_model, "checkpoint")

    def remove_if_unused(self) -> None:
        with suppress(OSError):
            if self.is_folder_new:
                self.folder.rmdir()
                RUNS_FOLDER.rmdir()

    def save(self, rig: Rig, result: RunResult) -> None:
        if result.model is not None:
            self._save_model(result, result.model)
        self.earlier_log = result.earlier_log
        if self.earlier_log and self.force and not result.log_error:  # Only now that it has a successor.
            with suppress(OSError):
                self.earlier_log.unlink()
                self.earlier_log = None
        if result.summary.cycles:
            # Only now, since Matplotlib would delay the start and be locked into memory with the loop.
            from hil_tools.picture import save_picture

            try:
                save_picture(
                    result, rig.task.kind, f"{rig.name}, learner {rig.learner.name}", self.folder / PICTURE
                )
                self.picture = self.folder / PICTURE
            except OSError as error:
                self.errors.append(f"cannot save the picture: {error.strerror}")

    def _save_model(self, result: RunResult, model: Model) -> None:
        try:
            self.model = result.save_model(self.wanted_model)
        except OSError as error:
            self.errors.append(f"cannot save the model to {self.wanted_model}: {error.strerror}")
            with suppress(OSError):
                self.model = save_as_new(model, self.folder / SPARE_MODEL)
        if result.checkpoint and self.model:
            with suppress(OSError):
                result.checkpoint.unlink()
        elif result.checkpoint:
            self.errors.append(f"the model's last checkpoint is {result.checkpoint}")


def model_at(path: Path) -> Path:
    """A run's folder stands for its model."""
    return path / MODEL_NAME if path.is_dir() else path


def _new_folder(name: str) -> Path:
    RUNS_FOLDER.mkdir(exist_ok=True)
    for each in numbered(name):
        with suppress(FileExistsError):
            (RUNS_FOLDER / each).mkdir()
            break
    return RUNS_FOLDER / each
