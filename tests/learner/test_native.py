"""The .pxd, through a module that is compiled against it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from learner.problems import waves

import lwpr_c


@pytest.fixture
def native(compile_cython):
    return compile_cython("learner/native_user.pyx")


def test_native_calls_equal_pythons_and_skip_bad_samples(native):
    x, y = waves(300)
    x[10, 1] = y[20, 0] = np.nan
    model, twin = lwpr_c.LWPR(3, 2), lwpr_c.LWPR(3, 2)
    predictions = np.zeros_like(y)
    n_refused, trust, n_fields = native.run(model, x, y, predictions)
    twin.update(np.delete(x, [10, 20, 299], axis=0), np.delete(y, [10, 20, 299], axis=0))
    assert (n_refused, trust, *predictions[-1]) == (2, twin.support(x[-1]).trust, *twin.predict(x[-1]))
    twin.update(x[-1], y[-1])
    assert (model.to_bytes(), n_fields) == (twin.to_bytes(), twin.n_fields)


def test_python_reads_whole_models_while_a_native_thread_learns(native):
    x, y = waves(300_000)
    model, twin = (lwpr_c.LWPR(3, 2, max_fields=60, lists_from=20) for _ in range(2))
    snapshots = []
    with model.lent(), ThreadPoolExecutor(1) as pool:
        work = pool.submit(native.run, model, x, y, np.zeros_like(y))
        while not work.done() and len(snapshots) < 100:
            snapshots.append(model.copy())
            model.predict(x[:10])
    assert any(0 < each.n_samples < len(x) for each in snapshots)
    for snapshot in [*snapshots, model]:
        rows = slice(twin.n_samples, snapshot.n_samples)
        twin.update(x[rows], y[rows])
        assert snapshot.to_bytes() == twin.to_bytes()
