"""The fault table on the kinds of CiA 402 drive that the gantry's own do not stand for."""

import pytest
from rig_samples import edited
from servo_samples import TWINS, eds_with

from benchmarks.faults import run_trial

TRIALS = [
    ("cyclic position", "encoder freeze"),
    ("cyclic position", "reversed torque"),
    ("interpolated position", "lost frames"),
    ("interpolated position", "long overrun"),
    ("life guarding", "lost frames"),
    ("life guarding", "bus-off"),
    ("fixed identifiers, profile torque", "silent node"),
]


@pytest.mark.parametrize(("kind", "label"), TRIALS)
def test_each_fault_is_ridden_through_or_ends_safely(tmp_path, kind, label, seed):
    profile, changes = TWINS[kind]
    keys = {"profile": profile, "eds": str(eds_with(tmp_path, changes))}
    rig = edited("gantry", lambda data: data["joint_defaults"]["drive"].update(keys))
    target = {"lost frames": "drives", "bus-off": "drives", "long overrun": "host"}.get(label, "column")
    assert run_trial(rig, label, target, 1.0, seed).problems == []
