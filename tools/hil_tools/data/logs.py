"""The training samples in a log: its sample_* signals, in the cycles in which sample_valid is 1."""

from pathlib import Path
from typing import Any

import numpy as np

from hil.log.reader import Log
from hil.subject import WHOLE, dynamics_subject
from hil.tables.table import Column, Table, check_size
from hil_drivers.cycle import Mode

VALID = "sample_valid"


def read_samples(path: Path) -> Table:
    log = Log(path)
    if VALID not in log:
        raise ValueError(
            "its task recorded no training samples; choose signals with hil export and fit that file"
        )
    signals = [signal for name, signal in log.signals.items() if name.startswith("sample_") and name != VALID]
    places = [signal.start + element for signal in signals for element in range(len(signal.units))]
    check_size(log.n_cycles * len(places))
    samples, n_samples = np.empty((log.n_cycles, len(places))), 0
    for block in log.blocks():
        # After a stop the last sample stays in the table, still marked as valid.
        found = block.table[:, places][(block[VALID] == 1) & (block["mode"] == Mode.RUNNING)]
        samples[n_samples : n_samples + len(found)] = found
        n_samples += len(found)
    if not n_samples:
        raise ValueError("its task did not run for long enough to give a valid sample")
    names = [(name, signal.name) for signal in signals for name in signal.element_names]
    columns = [Column(name, samples[:n_samples, i], array) for i, (name, array) in enumerate(names)]
    return Table(columns, log.rate_hz, _sample_settings(log))


def _sample_settings(log: Log) -> dict[str, Any] | None:
    """A log of the first release has no record of its samples' meaning, but its rig tells most of that."""
    settings: dict[str, Any] | None = log.about.get("sample_settings")
    if settings and "metadata" not in settings:
        rig = log.about["rig"]
        joints = [(joint["name"], joint["kind"]) for joint in rig["joints"]]
        subject = dynamics_subject(settings.get("label", WHOLE), joints, rig["learner"], None)
        return settings | {"metadata": subject.as_metadata()}
    return settings
