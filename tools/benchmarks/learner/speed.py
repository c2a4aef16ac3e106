"""Cost beside the reference library: each at its best, and then on identical models."""

import ctypes
import functools
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import lwpr_c
from benchmarks.learner import accuracy, cross
from benchmarks.learner.options import Options, Settings
from benchmarks.reference import ReferenceLWPR
from benchmarks.results import write_table
from hil_tools.scoring import Floats, spread

REPEATS = 5
# Both give about 270 fields per output on sarcos_slow.
SARCOS_MODELS: dict[str, Settings] = {
    "learned metrics": {"init_D": 0.1, "learning_rate": 50.0, "w_gen": 0.2},
    "fixed metrics": {"init_D": 0.4, "w_gen": 0.115},
}

Row = list[str]


class _HeapUse(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()  # noqa: SIM905
    )


def _heap_bytes() -> int:
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = _HeapUse
    use = mallinfo2()
    return int(use.uordblks + use.hblkhd)


def _us_per_row(work: Callable[[], object], n_rows: int) -> float:
    return 1e6 * min(timeit.repeat(work, timer=time.thread_time, number=1, repeat=REPEATS)) / n_rows


def _row(work: str, theirs: float, ours: float, unit: str = "µs") -> Row:
    def shown(value: float) -> str:
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:#.3g} {unit}"

    return [work, shown(theirs), shown(ours), f"{theirs / ours:.1f}×"]


def _at_their_best(options: Options, library: Path) -> Iterator[Row]:
    for name in ("sarcos_slow", "sarcos_fast"):
        theirs = accuracy.score_reference(options, library, name)
        ours = accuracy.score_defaults(options.recording(name))
        yield _row(
            f"{name}, predict + update; stream nMSE {theirs.stream:.3f} and {ours.stream:.3f}",
            theirs.predict_us + theirs.update_us,
            ours.predict_us + ours.update_us,
        )


def _same_model(
    library: Path, label: str, settings: Settings, x: Floats, y: Floats, n_timed: int
) -> Iterator[Row]:
    """Train the reference library, load its file here, and give both the same rows."""
    theirs = ReferenceLWPR(library, x.shape[1], y.shape[1], **settings)
    empty_bytes = _heap_bytes()
    theirs.update(x, y)
    their_bytes = _heap_bytes() - empty_bytes
    with tempfile.TemporaryDirectory() as folder:
        theirs.save(path := Path(folder, "model.bin"))
        ours = lwpr_c.load(path)
        fullest = max(len(ours.fields(output).centres) for output in range(ours.n_outputs))
        our_bytes = lwpr_c.load(path, max_fields=fullest).nbytes
    x, y = x[:n_timed], y[:n_timed]
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-8, err_msg="the models differ")

    label = f"{label}, {theirs.n_fields // y.shape[1]} fields per output"
    models = (theirs, ours)
    predict_us = [_us_per_row(functools.partial(model.predict, x), n_timed) for model in models]
    update_us = [_us_per_row(functools.partial(model.update, x, y), n_timed) for model in models]
    yield _row(f"{label}: predict", predict_us[0], predict_us[1])
    yield _row("The same: update", update_us[0], update_us[1])
    if x.shape[1] > 2:
        yield _row("The same: memory at equal capacity", their_bytes / 1e6, our_bytes / 1e6, "MB")


def _single_calls() -> Iterator[Row]:
    """On a small model, so that the difference is not lost in the noise of the work itself."""
    problem = cross.make_problem(2)
    model = lwpr_c.LWPR(2, 1, **cross.SETTINGS)
    model.update(problem.inputs, problem.outputs)
    x, y = problem.inputs[:10_000], problem.outputs[:10_000]
    samples = list(zip(x, y, strict=True))

    def predict_each() -> None:
        for sample, _ in samples:
            model.predict(sample)

    def update_each() -> None:
        for sample, target in samples:
            model.update(sample, target)

    for name, batch, each in (
        ("predict", functools.partial(model.predict, x), predict_each),
        ("update", functools.partial(model.update, x, y), update_each),
    ):
        batch_us, single_us = _us_per_row(batch, len(x)), _us_per_row(each, len(x))
        yield [name, f"{batch_us:.2f}", f"{single_us:.2f}", f"{single_us - batch_us:.2f}"]


def run(options: Options) -> None:
    if library := options.reference:
        sarcos = options.recording("sarcos_slow")
        x, y = ((each - each.mean(axis=0)) / spread(each) for each in (sarcos.inputs, sarcos.outputs))
        problem = cross.make_problem(2)
        rows = list(_at_their_best(options, library))
        for name, settings in SARCOS_MODELS.items():
            rows += _same_model(library, f"One PLS model in both, 21 → 7, {name}", settings, x, y, 1000)
        rows += _same_model(
            library,
            "One PLS model in both, 2 → 1",
            cross.REFERENCE_SETTINGS,
            problem.inputs,
            problem.outputs,
            20_000,
        )
        write_table("learner-speed", "Cost per row", ["Work", "Reference LWPR", "lwpr_c", "Ratio"], rows)
    write_table(
        "learner-calls",
        "A call from Python, on the 2-D cross model (µs per row)",
        ["Method", "In a batch", "One call each", "Difference"],
        _single_calls(),
    )
