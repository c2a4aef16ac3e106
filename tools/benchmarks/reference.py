"""Klanke and Vijayakumar's LWPR library (github.com/ipab-slmc/lwpr), called through its shared library."""

import ctypes
import functools
import importlib
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_void_p
from pathlib import Path
from types import ModuleType

import numpy as np

from hil_tools.scoring import Floats


class _Output(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("numRFS", "numPointers", "n_pruned")),
        *((name, c_void_p) for name in ("rf", "model")),
    )


class _Model(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("nIn", "nInStore", "nOut", "n_data")),
        *((name, c_void_p) for name in ("mean_x", "var_x", "name")),
        *((name, c_int) for name in ("diag_only", "meta")),
        *((name, c_double) for name in ("meta_rate", "penalty")),
        *((name, c_void_p) for name in ("init_alpha", "norm_in", "norm_out", "init_D", "init_M")),
        *((name, c_double) for name in ("w_gen", "w_prune", "init_lambda", "final_lambda", "tau_lambda")),
        *((name, c_double) for name in ("init_S2", "add_threshold")),
        *((name, c_int) for name in ("kernel", "update_D")),
        ("sub", POINTER(_Output)),
        *((name, c_void_p) for name in ("ws", "storage", "xn", "yn")),
    )


@functools.cache
def _row_loops() -> ModuleType:
    import pyximport

    hooks = pyximport.install(build_dir=str(Path(__file__).parents[2] / "build" / "benchmarks"))
    try:
        return importlib.import_module("benchmarks._reference_rows")
    finally:
        pyximport.uninstall(*hooks)


class ReferenceLWPR:
    """One of its models. `learning_rate=0` keeps the metrics fixed; `members` sets any others by name."""

    def __init__(
        self,
        library: Path,
        n_inputs: int,
        n_outputs: int,
        init_D: float = 25.0,
        learning_rate: float = 0.0,
        cutoff: float = 0.001,
        **members: float,
    ) -> None:
        self._library = ctypes.CDLL(os.fspath(library.resolve()))
        self._cutoff = cutoff
        self._loops = _row_loops()
        self._model = _Model()
        self._pointer = ctypes.byref(self._model)
        self._library.lwpr_init_model(self._pointer, n_inputs, n_outputs, None)
        self._library.lwpr_set_init_D_spherical(self._pointer, c_double(init_D))
        self._model.update_D = learning_rate > 0
        if learning_rate > 0:
            self._library.lwpr_set_init_alpha(self._pointer, c_double(learning_rate))
        for name, value in members.items():
            getattr(self._model, name)  # a misspelt member would otherwise be accepted and ignored
            setattr(self._model, name, value)

    def __del__(self) -> None:
        if hasattr(self, "_pointer"):
            self._library.lwpr_free_model(self._pointer)

    @property
    def n_fields(self) -> int:
        """Summed over the outputs, each of which has its own."""
        return sum(self._model.sub[output].numRFS for output in range(self._model.nOut))

    def predict(self, inputs: Floats) -> Floats:
        predictions = np.empty((len(inputs), self._model.nOut))
        self._loops.predict(
            *self._addresses("lwpr_predict"), np.ascontiguousarray(inputs), self._cutoff, predictions
        )
        return predictions

    def update(self, inputs: Floats, outputs: Floats) -> None:
        self._loops.update(
            *self._addresses("lwpr_update"), np.ascontiguousarray(inputs), np.ascontiguousarray(outputs)
        )

    def save(self, path: Path) -> None:
        if not self._library.lwpr_write_binary(self._pointer, c_char_p(os.fsencode(path))):
            raise OSError(f"the reference library could not write {path}")

    def _addresses(self, function: str) -> tuple[int | None, int]:
        return ctypes.cast(getattr(self._library, function), c_void_p).value, ctypes.addressof(self._model)
