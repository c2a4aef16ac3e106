"""The state of one cycle in words. It is HTML in which every name is escaped, never Markdown, which viser runs."""

from html import escape
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hil.faults import report_fault
from hil.log.rows import Rows
from hil_drivers.cycle import Mode
from hil_tools.output import in_units
from hil_tools.view.about import About

LEAST_PAYLOAD_KG = 0.02  # Lighter ones are the model's own errors.
MODES = {float(mode): mode.name.lower() for mode in Mode}


def payload_kg(now: Rows) -> float:
    """Zero unless it stands out from its doubt."""
    if "payload_mass" not in now.signals:
        return 0
    mass_kg = float(now["payload_mass"])
    return (
        mass_kg if max(2 * float(now["payload_mass_deviation"]), LEAST_PAYLOAD_KG) < abs(mass_kg) < 1e6 else 0
    )


def touched(now: Rows) -> NDArray[np.bool_]:
    """The joints that feel a contact. The one that is nearest its threshold stands in as the contact fades."""
    if "contact" not in now.signals or not now["contact"]:
        return np.zeros(len(now["position"]), bool)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(np.abs(now["torque_external"]) / now["contact_threshold"])
    return np.asarray(shares >= min(shares.max(), 1))


def fault_text(now: Rows, about: About, *, is_brief: bool = False) -> str:
    try:
        fault = report_fault(Rows(now.table[None], now.signals), about.devices)
    except (ValueError, LookupError, OverflowError):  # Of a later release, or of none.
        return f"number {now['fault']:g}"
    return f"{fault.name} ({fault.device})" if is_brief else str(fault)


def paragraph(text: str, style: str = "color:#777") -> str:
    return f'<p style="margin:4px 10px;font-size:12px;overflow-wrap:anywhere;{style}">{escape(text)}</p>'


def status_html(window: Rows, about: About, start_s: float) -> str:
    now = Rows(window.table[-1], window.signals)
    lines = {"Time": f"{now['time_s'] - start_s:.2f} s", "Mode": MODES.get(now["mode"].item(), "unknown")}
    if "task_error" in now.signals:
        with np.errstate(all="ignore"):
            rms = float(np.sqrt(np.mean(window["task_error"][-round(about.rate_hz) :] ** 2)))
        lines["Error"] = f"{in_units(rms, now.signals['task_error'].units[0])} RMS in the last second"
    if "payload_mass" in now.signals:
        mass_kg = payload_kg(now)
        lines["Payload"] = f"{mass_kg:.2f} ± {now['payload_mass_deviation']:.2f} kg" if mass_kg else "none"
    if "contact" in now.signals:
        lines["Contact"] = ", ".join(compress(now.signals["position"].labels, touched(now))) or "none"
    if "avoiding" in now.signals:
        lines["Keeping clear"] = "held back" if now["avoiding"] else "free"
    for name in ("fields", "missed_deadlines"):
        if name in now.signals:
            lines[name.capitalize().replace("_", " ")] = f"{now[name]:.0f}"
    cells = "".join(
        f'<tr><td style="color:#777;width:110px">{label}</td><td>{escape(text)}</td></tr>'
        for label, text in lines.items()
    )
    banner = "padding:6px;border-radius:4px;color:white;background:#c92a2a"
    fault = paragraph(fault_text(now, about), banner) if now["fault"] else ""
    return (
        f'<div class="hil-status">{fault}<table style="margin:2px 8px;font-size:12px">{cells}</table></div>'
    )
