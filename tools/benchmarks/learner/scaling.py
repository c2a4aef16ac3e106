"""The cost of one predict and update against inputs, outputs and fields, for each instruction set."""

import time

import numpy as np

import lwpr_c
from benchmarks.learner.options import Options
from benchmarks.results import plot, write_table
from hil_tools.scoring import Floats

BASE = {"inputs": 21, "outputs": 7, "fields": 300}
SWEEPS = {"inputs": (2, 5, 10, 21, 50, 100, 200), "outputs": (1, 3, 7, 26), "fields": (100, 300, 1000, 3000)}
MOST_RLS_INPUTS = 100  # its cost is quadratic: beyond these it would take most of the run
N_TIMED = 1000
REPEATS = 3
AREA_PER_FIELD = 6.0  # at a unit metric, a little more than a field covers: the table fills and must replace
SAMPLES_PER_FIELD = 25


def _full_model(local: str, inputs: int, outputs: int, fields: int) -> tuple[bytes, Floats, Floats]:
    """Samples lie on a plane, so that about as many fields are active whatever the sizes."""
    rng = np.random.default_rng(0)
    plane = rng.uniform(0, np.sqrt(AREA_PER_FIELD * fields), (SAMPLES_PER_FIELD * fields + N_TIMED, 2))
    x = plane @ np.linalg.qr(rng.normal(size=(inputs, 2)))[0].T + rng.normal(
        scale=0.01, size=(len(plane), inputs)
    )
    y = np.sin(plane @ rng.normal(scale=0.5, size=(2, outputs))) + rng.normal(
        scale=0.05, size=(len(plane), outputs)
    )
    model = lwpr_c.LWPR(inputs, outputs, local=local, input_scale=1.0, metric=1.0, max_fields=fields)
    model.update(x[N_TIMED:], y[N_TIMED:])
    if len(model.fields().centres) < fields:
        raise RuntimeError(f"the table did not fill: {model}")
    return model.to_bytes(), x[:N_TIMED], y[:N_TIMED]


def sample_costs_us(saved: bytes, x: Floats, y: Floats, isa: str) -> tuple[float, float]:
    """Mean and worst over the samples. Each counts at its fastest of several replays, free of host stalls."""
    spans_ns = np.empty((REPEATS, len(x)))
    for replay in spans_ns:
        model = lwpr_c.from_bytes(saved, isa=isa)
        for row, (sample, target) in enumerate(zip(x, y, strict=True)):
            began_ns = time.thread_time_ns()
            model.predict(sample)
            model.update(sample, target)
            replay[row] = time.thread_time_ns() - began_ns
    fastest_us = spans_ns.min(axis=0) / 1000
    return fastest_us.mean(), fastest_us.max()


def _costs_by_isa(local: str, sizes: dict[str, int], isas: list[str]) -> list[tuple[float, float]]:
    if local == "rls" and sizes["inputs"] > MOST_RLS_INPUTS:
        return [(np.nan, np.nan)] * len(isas)
    model = _full_model(local, **sizes)
    return [sample_costs_us(*model, isa) for isa in isas]


def run(options: Options) -> None:
    isas = list(lwpr_c.instruction_sets())
    costs: dict[tuple[str, int], list[tuple[float, float]]] = {}
    for local in ("rls", "pls"):
        with plot(f"learner-scaling-{local}", len(SWEEPS)) as panels:
            for (varied, sizes), panel in zip(SWEEPS.items(), panels, strict=True):
                sweep = [_costs_by_isa(local, BASE | {varied: size}, isas) for size in sizes]
                for size, by_isa in zip(sizes, sweep, strict=True):
                    costs.setdefault((varied, size), []).extend(by_isa)
                for index, (isa, (means, worsts)) in enumerate(
                    zip(isas, np.transpose(sweep, (1, 2, 0)), strict=True)
                ):
                    panel.loglog(sizes, means, "o-", color=f"C{index}", label=f"{isa}, mean")
                    panel.loglog(sizes, worsts, ":", color=f"C{index}", label=f"{isa}, worst")
                panel.set(title=f'local="{local}"', xlabel=varied, ylabel="predict + update (µs)")
            panels[0].legend(fontsize="small")
    write_table(
        "learner-scaling",
        "Predict + update with a full table, mean / worst (µs). Unless varied: "
        + ", ".join(f"{size} {name}" for name, size in BASE.items()),
        ["Varied", *(f"{local}, {isa}" for local in ("rls", "pls") for isa in isas)],
        [
            [f"{varied}: {size}", *(f"{mean:.1f} / {worst:.1f}" if mean > 0 else "" for mean, worst in cells)]
            for (varied, size), cells in costs.items()
        ],
    )
