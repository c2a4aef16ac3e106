"""Searches the learner's settings for the lowest stream error on a recording."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike

from hil_tools.fit_settings import new_model, overlay
from hil_tools.scoring import Floats, Score, score

MIN_GAIN = 0.005  # a smaller share of the error is not worth leaving a default for

Settings = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    settings: Settings  # keywords for `lwpr_c.LWPR`, beside the sizes and `input_scale`
    score: Score
    n_fields: int


@dataclass(frozen=True)
class Tuning:
    best: Trial
    trials: list[Trial]  # in the order tried; the first is the starting point

    @property
    def settings(self) -> Settings:
        return self.best.settings


def tune(
    inputs: ArrayLike,
    outputs: ArrayLike,
    block_rows: int,
    *,
    start: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    max_trials: int = 60,
    n_jobs: int = -1,
    on_trial: Callable[[Trial], object] | None = None,
) -> Tuning:
    """Search from `start` or the defaults, leaving the settings in `fixed` as they are.

    Each round tries, in parallel, every single change to the best settings so far, and then all the
    changes that helped at once. The result does not depend on `n_jobs`. Trials run on threads, since the
    learner releases the GIL, unless `joblib.parallel_config` names another backend.
    """
    x, y = (np.ascontiguousarray(each, dtype=np.float64) for each in (inputs, outputs))
    if x.ndim != 2 or y.ndim != 2 or len(x) != len(y):
        raise ValueError(f"inputs and outputs must be matrices of equal length, not {x.shape} and {y.shape}")
    if max_trials < 1:
        raise ValueError("max_trials must be at least 1")
    fixed = dict(fixed or {})
    trials: list[Trial] = []

    def is_new_and_legal(settings: Settings) -> bool:
        try:
            new_model(x, y, settings)
        except ValueError:
            return False
        return all(settings != trial.settings for trial in trials)

    def run(candidates: list[Settings]) -> list[Trial]:
        first = len(trials)
        jobs = [joblib.delayed(_try)(x, y, block_rows, each) for each in candidates[: max_trials - first]]
        for trial in joblib.Parallel(n_jobs, prefer="threads", return_as="generator")(jobs):
            trials.append(trial)
            if on_trial:
                on_trial(trial)
        return trials[first:]

    (best,) = run([overlay(start or {}, fixed)])
    while len(trials) < max_trials:
        changes = _changes(new_model(x, y, best.settings).settings, fixed)
        candidates = [each for change in changes if is_new_and_legal(each := best.settings | change)]
        better = [each for each in run(candidates) if _error(each) < (1 - MIN_GAIN) * _error(best)]
        if not better:
            break
        together = dict(best.settings)
        for trial in sorted(better, key=_error, reverse=True):
            together |= {
                name: value for name, value in trial.settings.items() if best.settings.get(name) != value
            }
        best = min(better + run([together] if is_new_and_legal(together) else []), key=_error)
    return Tuning(best, trials)


def _error(trial: Trial) -> float:
    return trial.score.stream


def _try(inputs: Floats, outputs: Floats, block_rows: int, settings: Settings) -> Trial:
    model = new_model(inputs, outputs, settings)
    return Trial(settings, score(model, inputs, outputs, block_rows), model.n_fields)


def _changes(current: Settings, fixed: Settings) -> Iterator[Settings]:
    """One step either way in each setting that matters, the most important first."""

    def scaled(value: float, *factors: float) -> list[float]:
        return [float(f"{value * factor:.3g}") for factor in factors]

    def memory_scaled(name: str, *factors: float) -> list[float]:
        return [round(1 - loss, 10) for loss in scaled(1 - current[name], *factors)]

    def metric_scaled(factor: float) -> Any:
        metric = np.array(current["metric"])
        return scaled(metric.flat[0], factor)[0] if np.ptp(metric) == 0 else (factor * metric).tolist()

    is_pls = current["local"] == "pls"
    follows_gradient = current["learn_metric"] in ("diagonal", "full")
    options: dict[str, list[Any]] = {
        "metric": [] if "width" in fixed else [metric_scaled(0.5), metric_scaled(2)],
        "forgetting_start": memory_scaled("forgetting_start", 5, 0.2),
        "w_gen": scaled(current["w_gen"], 1 / math.sqrt(3), math.sqrt(3)),
        "forgetting_end": memory_scaled("forgetting_end", 30),
        "learn_metric": ["off", "narrow", "diagonal"],
        "adaptive": [not current["adaptive"]],
        "ridge": [] if is_pls else scaled(current["ridge"], 0.25, 4) if current["ridge"] else [0.03, 1.0],
        "add_threshold": [0.5, 0.9, 0.99] if is_pls else [],
        "metric_rate": scaled(current["metric_rate"], 0.25, 4) if follows_gradient else [],
        "local": ["rls" if is_pls else "pls"],
    }
    for name, values in options.items():
        if name not in fixed:
            yield from ({name: value} for value in values if value != current[name])
