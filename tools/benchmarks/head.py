"""Head alignment and the orientation map, beside the figures of Santos (2009)."""

import argparse
import math
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import hil_calib
import lwpr_c
from benchmarks.results import plot, write_table
from benchmarks.simulated_neck import ICUB_MOUNTING, NOISE_VARIANCE, SimulatedNeck, true_rotation
from hil_tools.scoring import Floats

N_STARTS = 1000
N_SEEDS = 5
SAMPLE_COUNTS = range(100, 1001, 100)
# The mean of each row of the report's Table 2, whose range of angles it does not state.
REPORTED_MAP_ERRORS = (0.2812, 0.1501, 0.1066, 0.0846, 0.0683, 0.0613, 0.0562, 0.0503, 0.0465, 0.0456)
# The first three are the report's.
INITIAL_METRICS = {"π/18": math.pi / 18, "π/9": math.pi / 9, "π": math.pi, "4π": 4 * math.pi}
RFWR: dict[str, Any] = {"local": "rls", "input_scale": 1.0, "ridge": 0.001}


def algorithm_1(neck: SimulatedNeck) -> Floats:
    """The report's ten Broyden steps, from the exact Jacobian of a level head, and its pan formula."""
    jacobian = np.diag([1.0, -1.0])
    angles = np.zeros(2)
    first = residual = neck(np.zeros(3))[2, :2]
    for _ in range(10):
        step = np.linalg.solve(jacobian, -residual)
        angles += step
        previous, residual = residual, neck(np.append(angles, 0))[2, :2]
        jacobian += np.outer(residual - previous - jacobian @ step, step) / (step @ step)
    tilt, swing = -angles
    return np.array([tilt, swing, hil_calib.pan_from_gravity(first[0], first[1], tilt, swing)])


def alignment() -> None:
    methods: dict[str, Callable[[SimulatedNeck], Floats]] = {
        "Algorithm 1 as printed": algorithm_1,
        "`align_head`": lambda neck: hil_calib.align_head(neck, mounting=ICUB_MOUNTING).offsets_rad,
    }
    rows = []
    with plot("head-alignment", len(methods)) as panels:
        for (name, method), panel in zip(methods.items(), panels, strict=True):
            starts = np.random.default_rng(0).uniform(-1, 1, (N_STARTS, 4)) * np.radians([45, 45, 45, 180])
            rng = np.random.default_rng(1)
            necks = [SimulatedNeck(start[:3], start[3], rng, mounting=ICUB_MOUNTING) for start in starts]
            misses = []
            for neck in necks:
                try:
                    misses.append(method(neck) - neck.offsets_rad)
                except hil_calib.AlignmentError:
                    continue
            errors = np.abs((np.array(misses) + np.pi) % (2 * np.pi) - np.pi)
            rows.append(
                [
                    name,
                    N_STARTS - len(errors),
                    max(len(neck.visited_rad) - 1 for neck in necks),
                    ", ".join(f"{rms:.4f}" for rms in np.sqrt(np.mean(errors**2, axis=0))),
                    f"{errors.max():.3f}",
                    int((errors.max(axis=1) > 0.025).sum()),
                    f"{max(np.abs(neck.visited_rad).max() for neck in necks):.2f}",
                ]
            )
            for neck in necks[:60]:
                leans = np.arccos(true_rotation(neck.visited_rad)[:, 2, 2])
                panel.semilogy(leans, color="C0", alpha=0.3)
            panel.set(title=name.strip("`"), xlabel="move", ylabel="true lean (rad)", ylim=(3e-4, 4))
    write_table(
        "head-alignment",
        f"Alignment from {N_STARTS:,} random starts within ±45°",
        [
            "Method",
            "Failures",
            "Most moves",
            "RMS error: tilt, swing, pan (rad)",
            "Worst (rad)",
            "Runs off by over 0.025",
            "Widest joint angle (rad)",
        ],
        rows,
    )
    pan_rad = hil_calib.pan_from_gravity(0.448124, -0.565588, 0.7561, 0.3047)
    write_table(
        "head-table-1",
        "Pan from the report's real iCub run (its Table 1)",
        ["Published", "Here"],
        [["0.5927", f"{pan_rad:.4f}"]],
    )


def map_errors(range_rad: float, seed: int) -> tuple[Floats, float]:
    """Each entry's mean squared error at each sample count, and any output's distance from a rotation."""
    rng = np.random.default_rng(seed)
    angles, queries = rng.uniform(-range_rad, range_rad, (2, 1000, 3))
    noisy = true_rotation(angles) + rng.normal(scale=NOISE_VARIANCE**0.5, size=(1000, 3, 3))
    chart = hil_calib.OrientationMap()
    errors, worst = [], 0.0
    for count in SAMPLE_COUNTS:
        chart.update(angles[count - 100 : count], noisy[count - 100 : count])
        predicted = chart.predict(queries)
        errors.append(np.mean((predicted - true_rotation(queries)) ** 2, axis=0))
        worst = max(worst, distance_from_rotations(predicted))
    return np.array(errors), worst


def distance_from_rotations(matrices: Floats) -> float:
    return float(
        max(np.abs(matrices @ matrices.mT - np.eye(3)).max(), np.abs(np.linalg.det(matrices) - 1).max())
    )


def orientation_map() -> None:
    runs = {
        degrees: [map_errors(math.radians(degrees), seed) for seed in range(N_SEEDS)] for degrees in (90, 180)
    }
    errors = {degrees: np.array([each[0] for each in seeds]) for degrees, seeds in runs.items()}
    means = {degrees: each.mean(axis=(0, 2, 3)) for degrees, each in errors.items()}
    write_table(
        "head-map",
        f"Orientation map on defaults: mean squared error per entry, mean of {N_SEEDS} seeds",
        ["Noisy samples", "Report's Table 2", "±90°", "±180°"],
        [
            [count, REPORTED_MAP_ERRORS[row], f"{means[90][row]:.5f}", f"{means[180][row]:.5f}"]
            for row, count in enumerate(SAMPLE_COUNTS)
        ],
    )
    write_table(
        "head-map-entries",
        "The same at 1,000 samples, entry by entry",
        [
            "Range",
            *(f"r{row}{column}" for row in "123" for column in "123"),
            "Worst seed's mean",
            "Off a rotation by",
        ],
        [
            [
                f"±{degrees}°",
                *(f"{error:.5f}" for error in each[:, -1].mean(axis=0).ravel()),
                f"{each[:, -1].mean(axis=(1, 2)).max():.5f}",
                f"{max(worst for _, worst in runs[degrees]):.0e}",
            ]
            for degrees, each in errors.items()
        ],
    )
    with plot("head-map") as (panel,):
        panel.semilogy(SAMPLE_COUNTS, REPORTED_MAP_ERRORS, "k--", label="report, range not stated")
        for degrees, mean in means.items():
            panel.semilogy(SAMPLE_COUNTS, mean, "o-", label=f"±{degrees}°")
        panel.set(xlabel="noisy samples", ylabel="mean squared error per entry", title="Orientation map")
        panel.legend()


def initial_metric() -> None:
    """The report's §5.3: one entry, cos(swing) cos(pan), learned from each initial metric."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(-np.pi, np.pi, (1000, 2))
    noisy = np.cos(angles).prod(axis=1, keepdims=True) + rng.normal(scale=NOISE_VARIANCE**0.5, size=(1000, 1))
    axis = np.linspace(-np.pi, np.pi, 41)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    rows = []
    with plot("head-initial-metric", len(INITIAL_METRICS)) as panels:
        for (name, diagonal), panel in zip(INITIAL_METRICS.items(), panels, strict=True):
            cells = [name]
            for learn_metric, count in (("off", 1000), ("full", 100), ("full", 500), ("full", 1000)):
                model = lwpr_c.LWPR(
                    2, 1, **RFWR, metric=[[diagonal, 0.01], [0.01, diagonal]], learn_metric=learn_metric
                )
                model.update(angles[:count], noisy[:count])
                predicted = model.predict(grid)[:, 0]
                cells.append(
                    f"{np.mean((predicted - np.cos(grid).prod(axis=1)) ** 2):.4f} ({model.n_fields})"
                )
            rows.append(cells)
            levels = np.linspace(-1.1, 1.1, 23)
            panel.contourf(axis, axis, predicted.reshape(41, 41), levels, cmap="RdBu", extend="both")
            panel.plot(*model.fields().centres.T, "k.")
            panel.set(title=f"Learned from a diagonal of {name}", xlabel="swing (rad)", ylabel="pan (rad)")
    write_table(
        "head-initial-metric",
        "Learning cos(swing) cos(pan) over ±180°: mean squared error (fields)",
        ["Diagonal of D₀", "Fixed metric, 1,000 samples", "Learned metric, 100", "500", "1,000"],
        rows,
    )


def projection() -> None:
    def by_numpy(matrices: Floats) -> Floats:
        left, _, right = np.linalg.svd(matrices)
        left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
        return np.asarray(left @ right)

    rng = np.random.default_rng(0)
    matrices = rng.normal(size=(10_000, 3, 3))  # half are reflections
    singular = matrices * rng.integers(0, 2, size=(10_000, 1, 3)) @ matrices[::-1]
    methods = {"NumPy's SVD": by_numpy, "`nearest_rotation`": hil_calib.nearest_rotation}

    def cost_us(method: Callable[[Floats], Floats], batch: Floats, calls: int) -> str:
        return (
            f"{1e6 * min(timeit.repeat(lambda: method(batch), number=calls)) / calls / (batch.size / 9):.2f}"
        )

    write_table(
        "head-projection",
        "Projection onto a rotation",
        [
            "Method",
            "One matrix (µs)",
            "In a stack (µs each)",
            "Off a rotation by, from singular and reflected input",
        ],
        [
            [
                name,
                cost_us(method, matrices[0], 1000),
                cost_us(method, matrices, 1),
                f"{distance_from_rotations(method(np.concatenate([matrices, singular]))):.0e}",
            ]
            for name, method in methods.items()
        ],
    )


def main() -> None:
    sections = {
        "alignment": alignment,
        "map": orientation_map,
        "metric": initial_metric,
        "projection": projection,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, action="append", help="run this section alone")
    for name in parser.parse_args().only or sections:
        sections[name]()


if __name__ == "__main__":
    main()
