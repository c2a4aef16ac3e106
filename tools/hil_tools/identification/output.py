"""How `hil fit --robot` shows its result."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hil.core.axes import TORQUE_UNITS
from hil.tasks.picture import ACTUAL, DESIRED
from hil_tools.identification.fitting import Identification
from hil_tools.identification.scoring import CUTOFF_HZ, Floats
from lwpr_c.files import atomic_write

SHOWN_S = 20  # More would blur a motion's detail.


def _overall(values: Floats | None) -> float | None:
    return None if values is None else float(np.sqrt(np.mean(values**2)))


def as_json(result: Identification, units: Mapping[str, str]) -> dict[str, object]:
    textbook = result.textbook_errors
    return {
        "joints": list(units),
        "error_rms": _overall(result.errors),
        "textbook_error_rms": _overall(textbook),
        "error_rms_per_joint": result.errors.tolist(),
        "textbook_error_rms_per_joint": None if textbook is None else textbook.tolist(),
        "torque_std_per_joint": result.spreads.tolist(),
    }


def as_text(result: Identification, units: Mapping[str, str], tested_on: str) -> str:
    columns = {
        "torque's spread": result.spreads,
        "textbook fit": result.textbook_errors,
        "this model": result.errors,
    }
    shown = {
        title: np.append(each, _overall(each) or 0) for title, each in columns.items() if each is not None
    }
    labels = [*(f"{name} ({TORQUE_UNITS[unit]})" for name, unit in units.items()), "all joints"]
    width = max(map(len, labels))
    lines = [
        f"RMS error below {CUTOFF_HZ} Hz on {tested_on}",
        " " * width + "".join(f"{title:>18}" for title in shown),
    ]
    for row, label in enumerate(labels):
        lines.append(f"{label:<{width}}" + "".join(f"{values[row]:>18.3f}" for values in shown.values()))
    return "\n".join(lines)


def save_picture(result: Identification, units: Mapping[str, str], path: Path) -> None:
    times_s, torques, predicted = (
        each[result.shown[0] < result.shown[0][0] + SHOWN_S] for each in result.shown
    )
    figure = Figure(figsize=(11, 0.8 + 1.3 * len(units)), layout="constrained")
    panels = figure.subplots(len(units), sharex=True, squeeze=False)[:, 0]
    for j, (panel, (name, unit)) in enumerate(zip(panels, units.items(), strict=True)):
        panel.plot(times_s, torques[:, j], color=DESIRED, linewidth=3, label="measured")
        panel.plot(
            times_s, predicted[:, j], color=ACTUAL, linewidth=1, label="predicted, without having learned it"
        )
        title = f"{name}: RMS error {result.errors[j]:.3g} {TORQUE_UNITS[unit]}"
        panel.set_title(title, loc="left", fontsize=10, parse_math=False)
        panel.set_ylabel(TORQUE_UNITS[unit])
    panels[-1].set_xlabel("time (s)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
