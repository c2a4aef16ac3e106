from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import hil
from hil.log.rows import Rows
from hil.log.writer import LogWriter


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parents[1] / "samples" / "log-v1.mcap"


@pytest.fixture(scope="session")
def arm_run(tmp_path_factory):
    """A run's log and result, and its cycles as they came from the loop."""
    path, seen = tmp_path_factory.mktemp("arm") / "arm.mcap", []
    result = hil.run_task(hil.load_rig("arm"), 6, fast=True, log=path, listeners=[seen.append])
    rows = Rows(np.concatenate([rows.table for rows in seen]), seen[0].signals)
    return SimpleNamespace(path=path, result=result, rows=rows)


@pytest.fixture
def edited(sample, tmp_path):
    """Writes the sample again, after `edit(rows, about)` has changed it in place or returned other rows."""

    def write(edit, name="edited.mcap"):
        log = hil.Log(sample)
        [rows] = log.blocks()
        rows = edit(rows, log.about) or rows
        writer = LogWriter(tmp_path / name, rows.signals, log.rate_hz, 0, log.about)
        writer(rows)
        writer.close()
        return tmp_path / name

    return write
