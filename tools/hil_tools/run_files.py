"""Where a run's log, model and picture go."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hil.log.format import NAME_IN_FOLDER
from hil.rig.schema import Rig
from hil.runs import RunResult, is_model_to_blame
from hil_tools.destinations import numbered, require_free, require_writable
from lwpr_c import model_file
from lwpr_c.files import refuse_other_files

RUNS_FOLDER = Path("hil-runs")
MODEL, SPARE_MODEL, SUSPECT_MODEL, PICTURE = "model.lwpr", "spare.lwpr", "suspect.lwpr", "picture.png"


@dataclass
class RunFiles:
    folder: Path
    log: Path
    model: Path | None
    is_folder_new: bool
    picture: Path | None = None

    @classmethod
    def prepare(
        cls, rig: Rig, folder: Path | None, log: Path | None, model: Path | None, force: bool
    ) -> Self:
        """Find out now, and not after the run, that something cannot be written."""
        if log and log != Path(os.devnull):
            require_writable(log)
        if log and model and log.resolve() == model.resolve():
            raise ValueError("--log and --save name the same file")
        if model:
            require_writable(model)
            refuse_other_files(model, "a model", lambda start: start.startswith(model_file.MAGIC))
        is_new = folder is None or not folder.exists()
        folder = folder or _new_folder(f"{rig.name.replace('/', '-')}-{time.strftime('%Y%m%d-%H%M%S')}")
        folder.mkdir(parents=True, exist_ok=True)
        for name, named in {NAME_IN_FOLDER: log, MODEL: model, PICTURE: None}.items():
            if named is None:
                require_writable(folder / name)
                require_free(folder / name, force)
        return cls(folder, log or folder / NAME_IN_FOLDER, model or folder / MODEL, is_new)

    def remove_if_unused(self) -> None:
        with suppress(OSError):
            if self.is_folder_new:
                self.folder.rmdir()
                RUNS_FOLDER.rmdir()

    def save(self, rig: Rig, result: RunResult) -> None:
        """A model that may have caused the fault never replaces the file that was named for it."""
        places = (
            [self.folder / SUSPECT_MODEL]
            if is_model_to_blame(result)
            else [self.model, self.folder / SPARE_MODEL]
        )
        self.model = None
        for place in filter(None, places):
            if self.model is None and result.model is not None:
                try:
                    result.model.save(place)
                    self.model = place
                except OSError as error:
                    print(f"warning: cannot save the model to {place}: {error.strerror}", file=sys.stderr)
        if result.summary.cycles:
            # Only now, since Matplotlib would delay the start and be locked into memory with the loop.
            from hil_tools.picture import save_picture

            try:
                save_picture(result, f"{rig.name}, learner {rig.learner.name}", self.folder / PICTURE)
                self.picture = self.folder / PICTURE
            except OSError as error:
                print(f"warning: cannot save the picture: {error.strerror}", file=sys.stderr)


def _new_folder(name: str) -> Path:
    RUNS_FOLDER.mkdir(exist_ok=True)
    for each in numbered(name):
        with suppress(FileExistsError):
            (RUNS_FOLDER / each).mkdir()
            break
    return RUNS_FOLDER / each
