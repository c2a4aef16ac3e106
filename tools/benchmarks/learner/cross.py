"""The cross function of Vijayakumar and Schaal, with redundant and irrelevant inputs."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import ortho_group

import lwpr_c
from benchmarks.learner.options import Options, Settings
from benchmarks.reference import ReferenceLWPR
from benchmarks.results import plot, write_table
from hil_tools.scoring import Floats

N_SAMPLES = 50_000
CHECKPOINTS = (500, 1000, 2000, 5000, 10_000, 20_000, N_SAMPLES)
SETTINGS: Settings = {"local": "pls", "input_scale": 1.0, "metric": 30.0, "learn_metric": "diagonal"}
REFERENCE_SETTINGS: Settings = {"init_D": 30.0, "learning_rate": 1000.0, "w_gen": 0.2}

Model = lwpr_c.LWPR | ReferenceLWPR


@dataclass(frozen=True)
class Problem:
    inputs: Floats
    outputs: Floats
    queries: Floats
    truth: Floats


def make_problem(n_inputs: int) -> Problem:
    rng = np.random.default_rng(0)
    axis = np.linspace(-1, 1, 41)
    plane = np.vstack(
        [rng.uniform(-1, 1, (N_SAMPLES, 2)), np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)]
    )
    a, b = plane.T
    values = np.max([np.exp(-10 * a**2), np.exp(-50 * b**2), 1.25 * np.exp(-5 * (a**2 + b**2))], axis=0)[
        :, None
    ]
    points = plane if n_inputs == 2 else plane @ ortho_group.rvs(10, random_state=rng)[:2]
    if n_inputs == 20:
        points = np.hstack([points, rng.normal(scale=0.05, size=points.shape)])
    noisy = values[:N_SAMPLES] + rng.normal(scale=0.1, size=(N_SAMPLES, 1))
    return Problem(points[:N_SAMPLES], noisy, points[N_SAMPLES:], values[N_SAMPLES:])


def _learning_curve(model: Model, problem: Problem) -> tuple[list[float], float]:
    """Return the nMSE at each checkpoint, and the microseconds per update."""
    errors, update_s = [], 0.0
    for start, stop in zip((0, *CHECKPOINTS), CHECKPOINTS, strict=False):
        began_s = time.thread_time()
        model.update(problem.inputs[start:stop], problem.outputs[start:stop])
        update_s += time.thread_time() - began_s
        errors.append(
            float(np.mean((model.predict(problem.queries) - problem.truth) ** 2) / problem.truth.var())
        )
    return errors, 1e6 * update_s / N_SAMPLES


def run(options: Options) -> None:
    makers: dict[str, Callable[[int], Model]] = {
        'lwpr_c, local="pls"': lambda n: lwpr_c.LWPR(n, 1, **SETTINGS)
    }
    if library := options.reference:
        makers["Reference LWPR"] = lambda n: ReferenceLWPR(library, n, 1, **REFERENCE_SETTINGS)
    rows = []
    with plot("learner-cross", 3) as panels:
        for n_inputs, panel in zip((2, 10, 20), panels, strict=True):
            problem = make_problem(n_inputs)
            for name, make in makers.items():
                model = make(n_inputs)
                errors, update_us = _learning_curve(model, problem)
                rows.append([n_inputs, name, f"{errors[-1]:.4f}", model.n_fields, f"{update_us:.2f}"])
                panel.loglog(CHECKPOINTS, errors, "o-", label=name)
            panel.set(
                title=f"Cross function, {n_inputs} inputs", xlabel="samples", ylabel="nMSE", ylim=(0.005, 1)
            )
        panels[0].legend()
    write_table(
        "learner-cross",
        f"The cross function after {N_SAMPLES:,} samples, from D = 30",
        ["Inputs", "Learner", "nMSE", "Fields", "Update (µs)"],
        rows,
    )
