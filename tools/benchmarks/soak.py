"""Ten million updates at full capacity: python -m benchmarks.soak. Fails if anything grows or slows."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import lwpr_c
from benchmarks.results import write_table
from hil_tools.scoring import Floats

N_BLOCKS = 100  # Ten million samples in all, which is nearly six hours of the loop.
BLOCK = 100_000  # Made and learned at once, which bounds the memory.
RATE_HZ = 480
SETTINGS = {
    "defaults": {},
    "pls, learned metrics": {"local": "pls", "learn_metric": "diagonal", "max_fields": 30},
}


def _blocks() -> Iterator[tuple[Floats, Floats]]:
    """21 inputs that never repeat, a nonlinear plant that changes now and then, and noise."""
    rng = np.random.default_rng(0)
    omega, mixing = rng.uniform(0.5, 6, 21), rng.normal(size=(21, 7)) / 4
    for block in range(N_BLOCKS):
        x = np.sin(np.arange(block * BLOCK, (block + 1) * BLOCK)[:, None] / RATE_HZ * omega)
        yield x, np.sin(x @ mixing) + block // 7 % 2 + 0.02 * rng.normal(size=(BLOCK, 7))


def _resident_kb() -> int:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0])


def _soak(name: str, model: lwpr_c.LWPR) -> list[str]:
    cost_us, errors = [], []
    growth_kb = 0  # during the updates alone, since making the data allocates
    for x, y in _blocks():
        before_kb, start = _resident_kb(), time.thread_time()
        model.update(x[:-RATE_HZ], y[:-RATE_HZ])
        cost_us.append(1e6 * (time.thread_time() - start) / (BLOCK - RATE_HZ))
        growth_kb += _resident_kb() - before_kb
        errors.append(np.mean((model.predict(x[-RATE_HZ:]) - y[-RATE_HZ:]) ** 2 / y.var(axis=0)))
        model.update(x[-RATE_HZ:], y[-RATE_HZ:])
    lwpr_c.from_bytes(model.to_bytes())  # refuses any number that is not finite
    early, late = slice(5, 15), slice(-10, None)
    if np.median(cost_us[late]) > 1.5 * np.median(cost_us[early]) or growth_kb > 1024:
        raise SystemExit(f"{name}: grew by {growth_kb} kB, at {np.round(cost_us, 1)} µs per update")
    return [
        name,
        f"{model.n_fields}, {model.n_replaced:,} replaced",
        f"{np.median(cost_us[early]):.1f} → {np.median(cost_us[late]):.1f}",
        f"{np.median(errors[early]):.3f} → {np.median(errors[late]):.3f}",
        str(growth_kb),
    ]


if __name__ == "__main__":
    write_table(
        "soak",
        "Ten million updates, 21 → 7: early → late",
        ["Model", "Fields", "Update (µs)", "nMSE", "Memory growth (kB)"],
        [_soak(name, lwpr_c.LWPR(21, 7, **settings)) for name, settings in SETTINGS.items()],
    )
