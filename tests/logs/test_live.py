import io
import sys

import pytest

import hil
from hil_tools.live import live_view


class Terminal(io.StringIO):
    encoding = "utf-8"

    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
def test_the_view_shows_error_fields_timing_and_the_fault(monkeypatch, stream):
    monkeypatch.setattr(sys, "stderr", shown := stream())
    monkeypatch.setenv("TERM", "xterm")
    rig = hil.load_rig("arm", mock={"faults": [{"kind": "silent_node", "target": "elbow", "at_s": 0.6}]})
    with live_view(2) as view:
        hil.run_task(rig, 2, fast=True, watch=view)
    for word in ("error", " mm", "fields", "compute", "stale_feedback (elbow)"):
        assert word in shown.getvalue()
    assert ("\x1b" in shown.getvalue()) == (stream is Terminal)
