import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hil.log.fault_watch import FaultWatch
from hil.log.rows import Rows
from hil.log.statistics import Histogram
from hil.log.timing import Timing
from hil_drivers.signal_info import Signal
from hil_tools.report.envelope import Envelope


def in_pieces(rows, cuts):
    return [Rows(part, rows.signals) for part in np.split(rows.table, sorted(cuts)) if len(part)]


@given(st.lists(st.floats(0, 1e6), min_size=1), st.sampled_from([50, 99, 99.9]))
def test_a_percentile_is_never_low_and_at_most_a_hundredth_high(values_us, percent):
    histogram = Histogram()
    histogram.add(np.array(values_us))
    exact = np.percentile(values_us, percent, method="inverted_cdf")
    assert exact <= histogram.percentile(percent) <= max(1.01001 * exact, 0.01)
    groups = np.digitize(values_us, [1, 20, 500], right=True)
    assert histogram.regrouped([1, 20, 500]) == np.bincount(groups, minlength=4).tolist()


@given(st.integers(1, 3000), st.sets(st.integers(0, 3000), max_size=6))
def test_an_envelope_keeps_every_extreme_however_the_cycles_arrive(n_cycles, cuts):
    rows = Rows(np.random.default_rng(0).normal(size=(n_cycles, 1)), {"x": Signal("x", 0, ("",), ())})
    envelope = Envelope(rows.signals, n_cycles)
    for piece in in_pieces(rows, cuts):
        envelope.add(piece.table)
    starts = np.arange(0, n_cycles, -(-n_cycles // 500))
    for found, combine in ((envelope.low, np.minimum), (envelope.high, np.maximum), (envelope.total, np.add)):
        np.testing.assert_allclose(found["x"], combine.reduceat(rows["x"], starts))


@given(st.sets(st.integers(0, 2000), max_size=8))
def test_each_fault_comes_once_with_the_cycles_before_it(cuts):
    signals = {"fault": Signal("fault", 0, ("",), ()), "number": Signal("number", 1, ("",), ())}
    rows = Rows(np.column_stack([np.zeros(2000), np.arange(2000)]), signals)
    rows["fault"][:600], rows["fault"][1000:1700] = 3, 20
    watch = FaultWatch()
    found = [cycles["number"].tolist() for piece in in_pieces(rows, cuts) for cycles in watch(piece)]
    assert found == [[0], list(range(521, 1001))]


def test_the_blame_goes_to_what_grew_and_not_to_what_is_always_largest(arm_run):
    rows = Rows(arm_run.rows.table.copy(), arm_run.rows.signals)
    rows["stage_us"][:] = [500, 1, 1, 1, 1, 1, 1]
    rows["stage_us"][700, 5], rows["wake_us"][2000] = 300, 5000
    rows["missed_deadlines"][2000:] = 2
    timing = Timing()
    for piece in in_pieces(rows, [100, 2000]):
        timing(piece)
    assert [(timing.blame(cycle), cycle.total_us, cycle.missed_deadlines) for cycle in timing.worst[:2]] == [
        ("waking", 5506, 2),
        ("learn", 805, 0),
    ]
    assert (timing.cycles, timing.missed_deadlines, len(timing.worst)) == (rows.n_cycles, 2, 10)
