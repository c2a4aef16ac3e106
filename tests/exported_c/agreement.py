"""What every exported model must meet, on this computer and on the emulated Cortex-M4F."""

import shutil

import numpy as np
import pytest

from benchmarks.exported_c.targets import BOARD_TOOLS, differences

TOLERANCE = 1e-3  # Of each output's spread.
BOARD_ROWS = 150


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
    assert measured.flash_bytes <= stated.flash_bytes < measured.flash_bytes + 4096
    assert measured.ram_bytes <= stated.ram_bytes < 1.4 * measured.ram_bytes
    assert measured.operations <= stated.operations
    return measured


def as_floats(rows):
    return rows.astype(np.float32).astype(float)
