"""The static comparison of Vijayakumar et al. (2001), §3.1.1, on SARCOS, with two later online peers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import lwpr_c
from benchmarks.learner.options import Options, Settings, grid
from benchmarks.peers import BatchSVR, RandomFeatureGP, RiverRegressor
from benchmarks.results import plot, write_table
from hil_tools.scoring import Floats, Learner, spread

STRETCH_ROWS = 45  # five seconds: held-out rows lie mostly far from any training row
N_PASSES = 5


@dataclass(frozen=True)
class Method:
    make: Callable[..., Learner]  # from the numbers of inputs and outputs, and a setting
    grid: list[Settings]
    best: Settings | None  # of the grid, on the first joint; None where searching is quick
    n_passes: int = 1  # exact least squares and batch methods gain nothing from seeing a row again


def _lwpr(**fixed: Any) -> Callable[..., Learner]:
    return lambda n_inputs, n_outputs, **settings: lwpr_c.LWPR(
        n_inputs, n_outputs, input_scale=1.0, max_fields=2000, adaptive=False, **fixed, **settings
    )


LWPR_GRID = grid(metric=(0.15, 0.3, 0.6, 1.2), learn_metric=("off", "diagonal"))
METHODS = {
    "LWPR-1": Method(_lwpr(local="pls", max_projections=1), LWPR_GRID, None, N_PASSES),
    "Full LWPR": Method(
        _lwpr(local="pls", max_projections=21, add_threshold=0.99), LWPR_GRID, None, N_PASSES
    ),
    "RFWR": Method(_lwpr(local="rls"), LWPR_GRID, None, N_PASSES),
    "SVR (scikit-learn)": Method(
        BatchSVR,
        grid(C=(3, 30, 300), gamma=(0.003, 0.01, 0.03), epsilon=(0.03, 0.1)),
        {"C": 30, "gamma": 0.01, "epsilon": 0.03},
    ),
    "River's best": Method(
        RiverRegressor,
        grid(name=list(RiverRegressor.CANDIDATES)),
        {"name": "random forest with Bayesian linear leaves"},
        N_PASSES,
    ),
    "Random-feature GP": Method(
        RandomFeatureGP,
        grid(length_scale=(3, 5, 10, 20), noise=(0.01, 0.03, 0.1, 0.3)),
        {"length_scale": 20, "noise": 0.01},
    ),
}


@dataclass(frozen=True)
class Curve:
    n_seen: list[int]
    errors: Floats  # checkpoint × output
    learn_us: float
    predict_us: float


def _curve(learner: Learner, x: Floats, y: Floats, n_passes: int) -> Curve:
    held_out = np.arange(len(x)) // STRETCH_ROWS % 10 == 5
    rng = np.random.default_rng(0)
    passes = [rng.permutation(np.flatnonzero(~held_out)) for _ in range(n_passes)]
    pieces = [*np.split(passes[0], [250, 500, 1000, 2000]), *passes[1:]]
    errors, learn_s = [], []
    for rows in pieces:
        began_s = time.thread_time()
        learner.update(x[rows], y[rows])
        learned_s = time.thread_time()
        predictions = learner.predict(x[held_out])
        predict_s = time.thread_time() - learned_s
        learn_s.append(learned_s - began_s)
        errors.append(np.mean((predictions - y[held_out]) ** 2, axis=0))
    n_seen = np.cumsum([len(rows) for rows in pieces]).tolist()
    # A batch method's earlier fits serve only the curve.
    total_s = learn_s[-1] if isinstance(learner, BatchSVR) else sum(learn_s)
    return Curve(n_seen, np.array(errors), 1e6 * total_s / n_seen[-1], 1e6 * predict_s / held_out.sum())


def _search(name: str, method: Method, x: Floats, y: Floats) -> Settings:
    errors = []
    for settings in method.grid:
        errors.append(
            _curve(method.make(x.shape[1], 1, **settings), x, y[:, :1], method.n_passes).errors[-1, 0]
        )
        if method.best:
            print(f"{name} {settings}: {errors[-1]:.4f}", flush=True)
    return method.grid[int(np.nanargmin(errors))]


def run(options: Options) -> None:
    sarcos = options.recording("sarcos_slow")
    x, y = ((each - each.mean(axis=0)) / spread(each) for each in (sarcos.inputs, sarcos.outputs))
    rows = []
    with plot("learner-static", 2) as (first_joint, all_joints):
        for name, method in METHODS.items():
            settings = method.best if method.best and not options.search else _search(name, method, x, y)
            curve = _curve(method.make(x.shape[1], y.shape[1], **settings), x, y, method.n_passes)
            rows.append(
                [
                    name,
                    ", ".join(f"{key} {value}".removeprefix("name ") for key, value in settings.items()),
                    f"{curve.errors[-1, 0]:.4f}",
                    f"{curve.errors[-1].mean():.4f}",
                    method.n_passes,
                    f"{curve.learn_us:,.1f}",
                    f"{curve.predict_us:,.1f}",
                ]
            )
            first_joint.loglog(curve.n_seen, curve.errors[:, 0], ".-", label=name)
            all_joints.loglog(curve.n_seen, curve.errors.mean(axis=1), ".-")
        first_joint.set(title="Shoulder", xlabel="rows presented", ylabel="held-out nMSE")
        all_joints.set(title="Mean of seven joints", xlabel="rows presented")
        first_joint.figure.legend(loc="outside lower center", ncols=3)
    write_table(
        "learner-static",
        "Static comparison on SARCOS: held-out nMSE, and cost per row for all seven joints",
        ["Method", "Setting", "Shoulder", "Mean of joints", "Passes", "Learn (µs)", "Predict (µs)"],
        rows,
    )
