"""Cost beside the reference library: each with its own model, and then on identical models."""

import ctypes
import functools
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

import lwpr_c
from benchmarks.learner import cross
from benchmarks.learner.accuracy import FILES
from benchmarks.learner.options import Options, Settings
from benchmarks.learner.scaling import sample_costs_us
from benchmarks.reference import ReferenceLWPR
from benchmarks.results import write_table
from hil_tools.scoring import Floats, Score, score, spread

REPEATS = 5
RECORDING_REPEATS = 3  # a whole recording takes the reference many seconds
# Within a few per cent of the reference's lowest stream error on sarcos_slow, at a fraction of that setting's cost.
CHEAP_REFERENCE: Settings = {"init_D": 0.3, "w_gen": 0.2, "add_threshold": 0.95}
# Both give about 270 fields per output on sarcos_slow.
SARCOS_MODELS: dict[str, Settings] = {
    "learned metrics": {"init_D": 0.1, "learning_rate": 50.0, "w_gen": 0.2},
    "fixed metrics": {"init_D": 0.4, "w_gen": 0.115},
}

ISAS = lwpr_c.instruction_sets()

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


def _us_per_row(works: Sequence[Callable[[], object]], n_rows: int, repeats: int = REPEATS) -> Floats:
    """A row of times for each work. They take turns, so that a slow spell of the host falls on all."""
    seconds = np.empty((len(works), repeats))
    for repeat in range(repeats):
        for index, work in enumerate(works):
            began_s = time.thread_time()
            work()
            seconds[index, repeat] = time.thread_time() - began_s
    return 1e6 * seconds / n_rows


def _shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _timed_row(work: str, times_us: Floats) -> Row:
    """The reference's times come first, and then those of each instruction set."""
    cells = [work, f"{_shown(np.median(times_us[0]))} µs"]
    for ours_us in times_us[1:]:
        ratios = times_us[0] / ours_us
        extremes = f"{ratios.min():.1f} to {ratios.max():.1f}"
        cells.append(f"{_shown(np.median(ours_us))} µs, {np.median(ratios):.1f}× ({extremes})")
    return cells


def _own_models(library: Path, x: Floats, y: Floats, block_rows: int) -> Iterator[Row]:
    """Predict and learn each row of a recording, from an empty model."""
    sizes = x.shape[1], y.shape[1]
    samples = list(zip(x, y, strict=True))

    def run_ours(isa: str) -> None:
        model = lwpr_c.LWPR(*sizes, input_scale=1, isa=isa)
        for sample, target in samples:
            model.predict(sample)
            model.update(sample, target)

    their_scores: list[Score] = []

    def run_theirs(learning_rate: float) -> None:
        model = ReferenceLWPR(library, *sizes, learning_rate=learning_rate, **CHEAP_REFERENCE)
        their_scores.append(score(model, x, y, block_rows))

    our_error = score(lwpr_c.LWPR(*sizes, input_scale=1), x, y, block_rows).stream
    for metrics, learning_rate in (("learning its metrics", 50.0), ("with fixed metrics", 0.0)):
        works = [functools.partial(run_theirs, learning_rate)]
        works += [functools.partial(run_ours, isa) for isa in ISAS]
        times_us = _us_per_row(works, len(x), RECORDING_REPEATS)
        # Its scores' own times leave out the extra predictions that the frozen error takes.
        times_us[0] = [each.predict_us + each.update_us for each in their_scores[-RECORDING_REPEATS:]]
        errors = f"stream nMSE {their_scores[-1].stream:.3f} and {our_error:.3f}"
        yield _timed_row(f"sarcos_slow, predict + update, the reference {metrics}; {errors}", times_us)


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
        ours = [lwpr_c.load(path, isa=isa) for isa in ISAS]
        fullest = max(len(ours[0].fields(output).centres) for output in range(y.shape[1]))
        our_bytes = lwpr_c.load(path, max_fields=fullest).nbytes
    x, y = x[:n_timed], y[:n_timed]
    for model in ours:
        np.testing.assert_allclose(
            model.predict(x), theirs.predict(x), atol=1e-8, err_msg="the models differ"
        )

    label = f"{label}, {theirs.n_fields // y.shape[1]} fields per output"
    models: list[ReferenceLWPR | lwpr_c.LWPR] = [theirs, *ours]
    predictions = _us_per_row([functools.partial(model.predict, x) for model in models], n_timed)
    yield _timed_row(f"{label}: predict", predictions)
    updates = _us_per_row([functools.partial(model.update, x, y) for model in models], n_timed)
    yield _timed_row("The same: update", updates)
    if x.shape[1] > 2:
        our_cell = f"{_shown(our_bytes / 1e6)} MB, {their_bytes / our_bytes:.1f}×"
        yield [
            "The same: memory at equal capacity",
            f"{_shown(their_bytes / 1e6)} MB",
            *[our_cell] * len(ISAS),
        ]


def _worst_samples(options: Options) -> Iterator[Row]:
    for name in FILES:
        recording = options.recording(name)
        x, y = recording.inputs, recording.outputs
        empty = lwpr_c.LWPR(x.shape[1], y.shape[1], input_scale=spread(x)).to_bytes()
        yield [name, *("{:.1f} / {:.1f}".format(*sample_costs_us(empty, x, y, isa)) for isa in ISAS)]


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
        batch_us, single_us = np.median(_us_per_row([batch, each], len(x)), axis=1)
        yield [name, f"{batch_us:.2f}", f"{single_us:.2f}", f"{single_us - batch_us:.2f}"]


def run(options: Options) -> None:
    isa = lwpr_c.LWPR(1, 1).isa
    if library := options.reference:
        sarcos = options.recording("sarcos_slow")
        x, y = ((each - each.mean(axis=0)) / spread(each) for each in (sarcos.inputs, sarcos.outputs))
        problem = cross.make_problem(2)
        rows = list(_own_models(library, x, y, sarcos.block_rows))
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
        write_table(
            "learner-speed",
            "Cost per row: medians of the runs, the reference's over ours, and the range of that ratio",
            ["Work", "Reference LWPR", *(f"lwpr_c, {each}" for each in ISAS)],
            rows,
        )
    write_table(
        "learner-worst",
        "One predict and update with the defaults, from an empty model: mean / worst sample (µs)",
        ["Recording", *ISAS],
        _worst_samples(options),
    )
    write_table(
        "learner-calls",
        f"A call from Python with {isa}, on the 2-D cross model (µs per row)",
        ["Method", "In a batch", "One call each", "Difference"],
        _single_calls(),
    )
