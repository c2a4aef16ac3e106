"""Stream and frozen errors on five real robots."""

import functools
from pathlib import Path

import numpy as np

import lwpr_c
from benchmarks.learner.options import Options, Settings, grid
from benchmarks.peers import RandomFeatureGP
from benchmarks.reference import ReferenceLWPR
from benchmarks.results import plot, write_table
from hil_tools.baselines import LinearRLS, Standardised, best_of, linear_baseline
from hil_tools.data import Recording
from hil_tools.fit_settings import new_model
from hil_tools.scoring import Learner, Score, score

FILES = ("sarcos_slow", "sarcos_fast", "wam", "baxter", "ur10")

REFERENCE_GRID = grid(learning_rate=(0, 50), w_gen=(0.2, 0.35), add_threshold=(0.5, 0.95))
REFERENCE_METRICS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.2)
BEST_REFERENCE: dict[str, Settings] = {
    "sarcos_slow": {"init_D": 0.4, "w_gen": 0.35, "add_threshold": 0.95},
    "sarcos_fast": {"init_D": 0.8, "w_gen": 0.35, "add_threshold": 0.95},
    "wam": {"init_D": 0.05, "w_gen": 0.2, "add_threshold": 0.95},
    "baxter": {"init_D": 0.4, "w_gen": 0.2, "add_threshold": 0.95},
    "ur10": {"init_D": 0.8, "w_gen": 0.2, "add_threshold": 0.95},
}

GP_GRID = grid(length_scale=(2.5, 5, 10, 20, 40), noise=(0.03, 0.1, 0.3, 1, 3))
# (length scale, noise) for the best stream error and, where it differs, for the best frozen error.
BEST_GP: dict[str, list[tuple[float, float]]] = {
    "sarcos_slow": [(10, 0.03)],
    "sarcos_fast": [(10, 0.03), (10, 0.1)],
    "wam": [(10, 1)],
    "baxter": [(5, 1), (5, 3)],
    "ur10": [(2.5, 1), (20, 0.03)],
}


def _score(learner: Learner, recording: Recording) -> Score:
    return score(learner, recording.inputs, recording.outputs, recording.block_rows)


def _score_peer(learner: Learner, recording: Recording) -> Score:
    return _score(Standardised(learner, recording.inputs, recording.outputs), recording)


def _sizes(recording: Recording) -> tuple[int, int]:
    return recording.inputs.shape[1], recording.outputs.shape[1]


def score_defaults(recording: Recording, isa: str | None = None) -> Score:
    return _score(new_model(recording.inputs, recording.outputs, {"isa": isa}), recording)


@functools.cache
def score_reference(options: Options, library: Path, name: str) -> Score:
    """The reference library at the setting with its lowest stream error."""
    recording = options.recording(name)
    if not options.search:
        return _score_peer(ReferenceLWPR(library, *_sizes(recording), **BEST_REFERENCE[name]), recording)
    scores = []
    for settings in REFERENCE_GRID:
        previous = np.inf
        for init_D in REFERENCE_METRICS:
            result = _score_peer(ReferenceLWPR(library, *_sizes(recording), init_D, **settings), recording)
            print(f"reference {name} {init_D=} {settings}: {_cell(result)}", flush=True)
            scores.append(result)
            if result.stream > previous:
                break  # narrower fields only get worse from here, and far slower
            previous = result.stream
    return min(scores, key=lambda each: each.stream)


def _score_gp(options: Options, name: str) -> Score:
    recording = options.recording(name)
    scores = []
    for length_scale, noise in (each.values() for each in GP_GRID) if options.search else BEST_GP[name]:
        scores.append(_score_peer(RandomFeatureGP(*_sizes(recording), length_scale, noise), recording))
        if options.search:
            print(f"GP {name} {length_scale=} {noise=}: {_cell(scores[-1])}", flush=True)
    return best_of(scores)


def _cell(result: Score) -> str:
    return f"{result.stream:.3f} / {result.frozen:.3f}"


def _score_all(options: Options, name: str) -> dict[str, Score]:
    recording = options.recording(name)
    scores = {
        "Linear RLS": _score_peer(LinearRLS(*_sizes(recording)), recording),
        "Linear RLS, tuned": linear_baseline(recording.inputs, recording.outputs, recording.block_rows),
    }
    if options.reference:
        scores["Reference LWPR, tuned"] = score_reference(options, options.reference, name)
    return scores | {
        "Random-feature GP, tuned": _score_gp(options, name),
        "lwpr_c, defaults": score_defaults(recording),
        "lwpr_c, no input_scale": _score(lwpr_c.LWPR(*_sizes(recording)), recording),
    }


def run(options: Options) -> None:
    results = {name: _score_all(options, name) for name in FILES}
    methods = list(results[FILES[0]])
    write_table(
        "learner-accuracy",
        "nMSE on real robots: stream / frozen",
        ["Recording", *methods],
        [[name, *map(_cell, scores.values())] for name, scores in results.items()],
    )
    isas = lwpr_c.instruction_sets()
    write_table(
        "learner-accuracy-by-isa",
        "nMSE of the defaults with each instruction set: stream / frozen",
        ["Recording", *isas],
        [[name, *(_cell(score_defaults(options.recording(name), isa)) for isa in isas)] for name in FILES],
    )
    with plot("learner-accuracy", 2) as panels:
        for panel, kind in zip(panels, ("stream", "frozen"), strict=True):
            for index, method in enumerate(methods):
                places = np.arange(len(FILES)) + (index + 0.5) / (len(methods) + 1) - 0.45
                errors = [getattr(results[name][method], kind) for name in FILES]
                panel.bar(places, errors, 1 / (len(methods) + 1), label=method)
            panel.set_xticks(range(len(FILES)), FILES, rotation=20)
            panel.set(ylabel=f"{kind} nMSE")
        panels[0].legend(fontsize="small")
