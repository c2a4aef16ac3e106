"""Errors on motions that the model has not seen, real payloads and real pushes."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import gmean

import hil
from benchmarks.dynamics import streams
from benchmarks.dynamics.recordings import coverage, read, rms_error
from benchmarks.dynamics.textbook import textbook_error
from benchmarks.results import write_table

# Learned, and then predicted.
PAIRS = (
    ("ur10e/train", "ur10e/sweep"),
    ("ur10e/train", "ur10e/point_to_point"),
    ("kuka_lwr4/train", "kuka_lwr4/second"),
    ("kuka_lwr4/train", "kuka_lwr4/third"),
    ("tx40/train", "tx40/rest"),
)
SWAPPED_PAIRS = tuple((test, train) for train, test in PAIRS)
VARIANTS = {
    "Model file": (True, True),
    "Model file, no fields": (True, False),
    "No file": (False, True),
    "No file, no fields": (False, False),
}
PAYLOAD_KG = 2.805
PAYLOAD_KNOWN_AFTER_S = 10
PUSHES_S = ((1.9, 2.7), (4.7, 5.8), (8.3, 9.4), (12.0, 13.1))  # Model-labelled, from the torque trace.


@cache
def trained(shared: Path, name: str, has_file: bool = True, fields: bool = True) -> hil.Dynamics:
    recording = read(shared, name)
    dynamics = hil.Dynamics(recording.model if has_file else None, recording.joints, fields=fields)
    dynamics.learn(*recording.rows)
    return dynamics


def _compare(shared: Path, name: str, title: str, pairs: tuple[tuple[str, str], ...]) -> None:
    errors = []
    for train, test in pairs:
        recording = read(shared, test)
        models = (trained(shared, train, *variant) for variant in VARIANTS.values())
        ours = [rms_error(recording, model.predict(*recording.motion)) for model in models]
        errors.append([textbook_error(read(shared, train), recording), *ours])
    ratios = np.array(errors) / np.array(errors)[:, :1]
    labels = [
        *(f"{train} → {Path(test).name}" for train, test in pairs),
        "Over the textbook: geometric mean",
        "Worst",
    ]
    write_table(
        name,
        title,
        ["Learned → predicted", "Textbook", *VARIANTS],
        [
            [
                label,
                *(f"{value:.2f}" if value >= 1 or row >= len(pairs) else f"{value:.3f}" for value in values),
            ]
            for row, (label, values) in enumerate(
                zip(labels, [*errors, gmean(ratios), ratios.max(axis=0)], strict=True)
            )
        ],
    )


def run_errors(shared: Path) -> None:
    _compare(shared, "dynamics-errors", "RMS error on a motion that was not learned (N·m)", PAIRS)
    _compare(shared, "dynamics-swapped", "The same, with the two recordings swapped (N·m)", SWAPPED_PAIRS)


def run_coverage(shared: Path) -> None:
    rows = []
    for train, test in (*PAIRS, *SWAPPED_PAIRS):
        recording, cells = read(shared, test), []
        for model in (trained(shared, train), trained(shared, train, False)):
            answers = model.predict(*recording.motion), model.uncertainty(*recording.motion)
            cells += [f"{100 * coverage(recording, *answers, n):.0f}" for n in (1, 2, 3)]
        rows.append([f"{train} → {Path(test).name}", *cells])
    header = [f"{kind}, {n} σ" for kind in ("Model file", "No file") for n in (1, 2, 3)]
    write_table(
        "dynamics-coverage", "Errors within the stated uncertainty (%)", ["Recordings", *header], rows
    )


def run_payload(shared: Path) -> None:
    loaded, rows = read(shared, "ur10e/loaded"), []
    later = loaded.between(PAYLOAD_KNOWN_AFTER_S)
    for fields in (True, False):
        model = trained(shared, "ur10e/train", True, fields).copy()
        before = rms_error(later, model.predict(*later.motion))
        model.learn(*loaded.between(0, PAYLOAD_KNOWN_AFTER_S).rows)
        mass_kg, _, deviation_kg, _ = model.payload
        after = rms_error(later, model.predict(*later.motion))
        mass = f"{mass_kg:.2f} ± {deviation_kg:.2f}", f"{100 * (mass_kg / PAYLOAD_KG - 1):+.0f}"
        rows.append(["With" if fields else "Without", *mass, f"{before:.2f}", f"{after:.2f}"])
    write_table(
        "dynamics-payload",
        f"{PAYLOAD_KG} kg on the UR10e, after {PAYLOAD_KNOWN_AFTER_S} s of ur10e/loaded, and the error on the rest",
        ["Fields", "Mass (kg)", "Off by (%)", "Error before (N·m)", "Error after (N·m)"],
        rows,
    )


def run_contacts(shared: Path) -> None:
    rows = []
    for train, test in (
        ("ur10e/train", "ur10e/pushed"),
        ("ur10e/train", "ur10e/loaded"),
        *PAIRS,
        *SWAPPED_PAIRS,
    ):
        found = [
            trained(shared, train, has_file).contacts(*read(shared, test).rows) for has_file in (True, False)
        ]
        known = PUSHES_S if test == "ur10e/pushed" else ()
        cells = [
            ", ".join(f"{start:.1f}–{end:.1f}" for start, end in spans) or "none"
            if len(spans) < 6
            else len(spans)
            for spans in (known, *found)
        ]
        rows.append([f"{train} → {Path(test).name}", *cells])
    write_table(
        "dynamics-contacts",
        "Contacts (s), or their number",
        ["Recordings", "Known", "Model file", "No file"],
        rows,
    )


def run_streams(shared: Path) -> None:
    rows = []
    for name in streams.FILES:
        ours = (streams.score_dynamics(shared, name, fields=fields) for fields in (True, False))
        rows.append(
            [name, *(f"{s.stream:.3f} / {s.frozen:.3f}" for s in (streams.score_lwpr(shared, name), *ours))]
        )
    header = ["Recording", "lwpr_c, defaults", "No file", "No file, no fields"]
    write_table("dynamics-streams", "nMSE without a model file: stream / frozen", header, rows)
