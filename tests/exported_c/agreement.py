"""What every exported model must meet, on this computer and on the emulated Cortex-M4F."""

import shutil
import subprocess

import numpy as np
import pytest

from benchmarks.exported_c.targets import BOARD_TOOLS, differences

TOLERANCE = 1e-3  # Of each output's spread.
BOARD_ROWS = 150
# libm's, those that any compiler may call, and for NAME_predict_double alone the compiler's own for doubles.
ALLOWED_CALLS = {"cosf", "expf", "expm1f", "sinf", "sqrtf", "tanhf", "truncf", "memcpy", "memset"}
DOUBLES_CALLS = {"__aeabi_d2f", "__aeabi_dadd", "__aeabi_dsub", "__aeabi_f2d"}


def check_on_host(exported, rows, spread=None):
    expected = exported.in_python(rows)
    spread = expected.std(axis=0) if spread is None else spread
    assert differences(exported.on_host(rows, "-O0"), expected, spread).max() < TOLERANCE


def check_on_board(exported, rows, spread=None):
    """The printed needs must be enough, and not much more than the longest of these calls takes."""
    if missing := [tool for tool in BOARD_TOOLS if not shutil.which(tool)]:
        pytest.skip(f"there is no {missing[0]}; .ci/run names the Debian packages")
    spread = exported.in_python(rows).std(axis=0) if spread is None else spread
    rows = rows[-BOARD_ROWS:]
    outputs, measured = exported.on_board(rows)
    assert differences(outputs, exported.in_python(rows), spread).max() < TOLERANCE
    stated = exported.program
    calls = subprocess.check_output(["arm-none-eabi-nm", "-uj", exported.folder / "exported.o"], text=True)
    assert set(calls.split()) <= ALLOWED_CALLS | (DOUBLES_CALLS if stated.needs_doubles else set())
    assert measured.flash_bytes <= stated.flash_bytes < measured.flash_bytes + 4096
    assert measured.ram_bytes <= stated.ram_bytes < 1.4 * measured.ram_bytes
    assert measured.operations <= stated.operations
    return measured


def as_floats(rows):
    return rows.astype(np.float32).astype(float)
