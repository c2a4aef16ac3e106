"""The mock's loop with a frozen hil.Dynamics, and with its exported C in its place."""

import importlib
from pathlib import Path
from typing import Any

import pyximport

import hil
from benchmarks.exported_c.targets import Exported


def compiled_in_the_loop(folder: Path) -> Any:
    hooks = pyximport.install(build_dir=str(folder), setup_args={"include_dirs": hil.cython_paths()})
    try:
        return importlib.import_module("benchmarks.exported_c.in_the_loop")
    finally:
        pyximport.uninstall(*hooks)


def frozen_errors(
    rig: hil.Rig, exported: Exported, in_the_loop: Any, seconds: float, seed: int
) -> list[float]:
    """The task's RMS error with the original, and with the exported code."""

    class Substitute(in_the_loop.ExportedModel, hil.Dynamics):
        pass

    original, substitute = exported.model.copy(), Substitute._from_contents(exported.model._contents())
    substitute.use(exported.library())
    errors = []
    for model in (original, substitute):
        model.is_learning = False
        result = hil.run_task(rig, seconds, fast=True, seed=seed, model=model)
        if not result.is_clean or model.n_samples != exported.model.n_samples:
            raise RuntimeError(f"the run was not clean, or not frozen: {result.fault}")
        errors.append(result.summary.error.rms(0, seconds))
    if substitute.n_calls < seconds * rig.rate_hz:
        raise RuntimeError("the exported code was not called in every cycle")
    return errors
