"""Measures the loop and then each peer, never two at once: cyclictest's presence would flatter the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hil.rig.schema import Rig
from hil_tools.jitter.loads import Load, under_load
from hil_tools.jitter.measurement import Measurement, Trial
from hil_tools.jitter.own_loop import measure_empty, measure_rig
from hil_tools.jitter.peers import PeerUnavailableError, measure_cyclictest, measure_python


@dataclass(frozen=True)
class Comparison:
    trial: Trial
    rig: Rig | None
    loads: Sequence[Load]
    loop: Measurement
    peers: dict[str, Measurement] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # Why a peer is missing.


def compare(trial: Trial, rig: Rig | None, loads: Sequence[Load], peer_seconds: float) -> Comparison:
    def after(start_s: float) -> Trial:
        return replace(trial, seconds=peer_seconds, show_progress=lambda s: trial.show_progress(start_s + s))

    with under_load(loads):
        found = Comparison(trial, rig, loads, measure_rig(trial, rig) if rig else measure_empty(trial))
        if peer_seconds and not trial.stop.is_set():
            try:
                found.peers["cyclictest"] = measure_cyclictest(after(trial.seconds), found.loop.scheduling)
            except PeerUnavailableError as error:
                found.skipped["cyclictest"] = str(error)
        if peer_seconds and not trial.stop.is_set():
            found.peers["python"] = measure_python(after(trial.seconds + peer_seconds))
    return found
