"""A calibration as tables, JSON and a picture."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from hil.calibrate.orientation import Progress
from hil.head.calibration import GyroValues, NeckZero
from hil_calib import GyroCalibration, HeadAlignment, Pose
from lwpr_c.files import atomic_write

N_STAGES = 6  # Enough rows to show whether the error still falls.


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [
        header,
        *([f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)


def iteration_table(history: Sequence[Pose], names: Sequence[str]) -> str:
    """Encoder angles, then the last row of the head's orientation, which is (0, 0, 1) when it is level."""
    return _table(
        ("move", "stage", *names, "r31", "r32", "r33", "lean"),
        ((move, p.stage, *p.encoders_rad, *p.rotation[2], p.lean_rad) for move, p in enumerate(history)),
    )


def zero_as_text(zero: NeckZero, result: HeadAlignment) -> str:
    rows = [*zip(zero.joints, zero.offsets_rad, zero.offsets_std_rad, strict=True)]
    table = _table(("", "offset (rad)", "± 1σ"), [*rows, ("heading", zero.heading_rad, zero.heading_std_rad)])
    lines = [f"One pose has {result.noise_rad:.4f} rad of noise; the fit leaves {result.misfit_rad:.4f} rad."]
    for name in result.unmeasured:
        instead = "Its offset comes from --start-pan."
        if name not in zero.joints:
            instead = "It keeps its drive's own zero. If that is not true, state its angle with --start-pan."
        lines.append(
            f"NOT MEASURED: {name}, which turns about the vertical, so gravity cannot show it. {instead}"
        )
    return "\n\n".join([table, *lines])


def zero_as_json(zero: NeckZero, result: HeadAlignment) -> dict[str, object]:
    poses = [
        {"stage": pose.stage, "encoders_rad": pose.encoders_rad.tolist(), "lean_rad": pose.lean_rad}
        for pose in result.history
    ]
    extra = {"noise_rad": result.noise_rad, "misfit_rad": result.misfit_rad, "n_moves": result.n_moves}
    return {**zero.model_dump(), **extra, "unmeasured": result.unmeasured, "poses": poses}


def save_convergence(result: HeadAlignment, path: Path) -> str | None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 4), layout="constrained")
    angles, lean = figure.subplots(1, 2)
    poses = result.history
    angles.plot([pose.encoders_rad + result.offsets_rad for pose in poses], "o-", label=result.names)
    angles.set(title="True joint angles", ylabel="rad")
    lean.semilogy([max(pose.lean_rad, 1e-6) for pose in poses], "o-", color="black", label="from level")
    lean.axhline(max(result.noise_rad, 1e-6), color="grey", linestyle="--", label="noise of one pose")
    lean.set(title="Lean of the head", ylabel="rad")
    for axes in (angles, lean):
        axes.set_xticks(
            range(len(poses)), [f"{pose.stage} {move}" for move, pose in enumerate(poses)], rotation=90
        )
        axes.grid(alpha=0.25)
        axes.legend(framealpha=1)
    try:
        with atomic_write(path) as file:
            figure.savefig(file, format="png", dpi=100)
    except OSError as error:
        print(f"warning: cannot save the picture: {error.strerror}", file=sys.stderr)
        return None
    return str(path)


def gyro_as_text(values: GyroValues, result: GyroCalibration) -> str:
    scale_std = np.radians(result.scale_std_per_rad_s)
    columns = (
        values.null_mv,
        result.null_std,
        result.noise_std,
        values.mv_per_deg_s,
        scale_std,
        *result.axes.T,
    )
    header = (
        "channel",
        "null (mV)",
        "± 1σ",
        "noise (mV)",
        "mV per °/s",
        "± 1σ",
        "axis x",
        "axis y",
        "axis z",
    )
    table = _table(header, zip(("first", "second", "third"), *columns, strict=True))
    return f"{table}\n\nThe gyro is {1e3 * result.delay_s:.0f} ms behind the encoders."


def gyro_as_json(values: GyroValues, result: GyroCalibration) -> dict[str, object]:
    return {
        **values.model_dump(),
        "null_std_mv": result.null_std.tolist(),
        "noise_mv": result.noise_std.tolist(),
        "mv_per_deg_s_std": np.radians(result.scale_std_per_rad_s).tolist(),
        "delay_s": result.delay_s,
    }


def stages(progress: Sequence[Progress]) -> list[dict[str, float]]:
    """The sweep in a few parts, each with the samples learned by its end and its mean error."""
    parts = np.array_split([(step.n_samples, step.mse) for step in progress], min(N_STAGES, len(progress)))
    return [{"n_samples": int(part[-1, 0]), "mse": float(part[:, 1].mean())} for part in parts]


def stages_as_text(parts: Sequence[dict[str, float]]) -> str:
    table = _table(("samples", "error"), ((part["n_samples"], f"{part['mse']:.2e}") for part in parts))
    return f"{table}\n\nThe error is the mean square for each entry, on new samples, with the IMU's own noise in it."
