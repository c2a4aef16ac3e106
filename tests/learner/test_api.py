import copy
import json
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learner.problems import KINDS, trained, waves

import lwpr_c

QUESTIONS = {
    "predict": (2,),
    "confidence": (2,),
    "jacobian": (2, 3),
    "confidence_gradient": (2, 3),
    "hessian": (2, 3, 3),
}


@pytest.mark.parametrize("kind", KINDS)
def test_rows_equal_single_samples(kind):
    model = lwpr_c.LWPR(3, 2, **KINDS[kind])
    for x, y in zip(*waves(500), strict=True):
        model.predict(-x)
        model.update(x, y)
    assert model.to_bytes() == trained(500, **KINDS[kind]).to_bytes()


@pytest.mark.parametrize(("name", "shape"), QUESTIONS.items())
def test_shapes_and_out_buffers(name, shape):
    ask, x = getattr(trained(), name), waves(5)[0]
    out = np.empty((5, *shape))
    assert ask(x, out=out) is out
    np.testing.assert_array_equal(out, [ask(each) for each in x])
    assert ask(x[:0]).shape == (0, *shape)
    read_only = out.copy()
    read_only.flags.writeable = False
    for wrong in (out[1:], out.astype(np.float32), np.asfortranarray(out), read_only, out.tolist()):
        with pytest.raises(ValueError, match="out must be"):
            ask(x, out=wrong)


def test_out_may_not_overwrite_the_inputs():
    x = np.zeros((4, 3))
    with pytest.raises(ValueError, match="share memory"):
        trained().predict(x, out=x.ravel()[4:].reshape(4, 2))


@pytest.mark.parametrize(
    "recast",
    [
        np.ndarray.tolist,
        np.float32,
        np.int64,
        np.asfortranarray,
        lambda array: array.astype(">f8"),
        lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    ],
)
def test_any_array_like_works(recast):
    x, y = (np.round(100 * part) + 0.0 for part in waves(200))
    plain, other = lwpr_c.LWPR(3, 2), lwpr_c.LWPR(3, 2)
    plain.update(x, y)
    other.update(recast(x), recast(y))
    np.testing.assert_array_equal(other.predict(recast(x)), plain.predict(x))


def test_one_input_or_output_needs_no_axis():
    model = lwpr_c.LWPR(1, 1)
    model.update(0.5, 2.0)
    model.update([[0.5], [0.5]], [2.0, 2.0])
    assert model.predict(0.5) == [2.0]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[0, 0, 0], [0, np.nan, 0]], [[0, 0]] * 2, "x has nan in row 1, column 1"),
        ([[0, 0, 0]] * 2, [[0, 0], [-np.inf, 0]], "y has -inf in row 1, column 0"),
        ([0, 0, 1e200], [0, 0], "at most 1e30"),
        ([0, 0, 10**400], [0, 0], "array of numbers"),
        ([0, 0], [0, 0], r"x must have shape \(3,\)"),
        ([[[0, 0, 0]]], [0, 0], "x must have shape"),
        ([0, 0, 0], 0, r"y must have shape \(2,\)"),
        ([[0, 0, 0]] * 2, [[0, 0]] * 3, r"y must have shape \(2, 2\)"),
        ([[0, 0, 0], [0]], [0, 0], "array of numbers"),
        (["a", "b", "c"], [0, 0], "real numbers"),
        ([1j, 0, 0], [0, 0], "real numbers"),
        ([0, 0, 0], [None, 0], "y has nan"),
        (np.ma.array([0.0, 0, 0], mask=[0, 1, 0]), [0, 0], "x has nan"),
    ],
)
def test_bad_samples_change_nothing(x, y, message):
    model = trained(50)
    before = model.to_bytes()
    with pytest.raises(ValueError, match=message):
        model.update(x, y)
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_field": 5}, "did you mean 'max_fields'"),
        ({"max_fields": 0}, "max_fields must be a whole number"),
        ({"n_inputs": 40, "n_outputs": 4000, "max_fields": 10**6}, "GiB"),
        ({"n_inputs": 2.5}, "n_inputs"),
        ({"local": "gp"}, "one of auto, rls, pls"),
        ({"w_gen": np.nan}, "w_gen must be a number"),
        ({"cutoff": 0.5}, "below w_gen"),
        ({"w_prune": 0.2}, "above w_gen"),
        ({"input_scale": [1, 2]}, "one for each of 3"),
        ({"input_scale": -1}, "positive"),
        ({"width": 1, "metric": 1}, "not both"),
        ({"step_width": 0.1}, "needs an input_scale"),
        ({"width": 0}, "positive"),
        ({"metric": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}, "positive definite"),
        ({"metric": [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]}, "symmetric"),
        ({"blend": "reference"}, "needs local"),
        ({"isa": "sse9"}, "baseline"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        lwpr_c.LWPR(**{"n_inputs": 3, "n_outputs": 2} | settings)


@pytest.mark.parametrize("kind", KINDS)
def test_settings_rebuild_the_model(kind):
    model = trained(200, **KINDS[kind])
    twin = lwpr_c.LWPR(**json.loads(json.dumps(model.settings)))
    twin.update(*waves(200))
    assert twin.to_bytes() == model.to_bytes()


def test_the_local_model_follows_the_size():
    assert [lwpr_c.LWPR(n, 1).settings["local"] for n in (29, 100)] == ["rls", "pls"]


def test_the_environment_picks_the_engine(monkeypatch):
    monkeypatch.setenv("LWPR_C_ISA", "baseline")
    assert lwpr_c.LWPR(1, 1).isa == "baseline"


@pytest.mark.parametrize("input_scale", [None, 7.0])
def test_widths_are_in_input_units(input_scale):
    fields = trained(width=[0.5, 0.25, np.inf], input_scale=input_scale).fields()
    np.testing.assert_allclose(fields.metrics, [[4, 16, 0]] * len(fields.metrics))
    with pytest.raises(ValueError, match="read-only"):
        fields.centres[0] = 0


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_model_knows_nothing(kind):
    model, x = lwpr_c.LWPR(3, 2, **KINDS[kind]), [1, 2, 3]
    assert not np.any([*model.predict(x), *model.support(x), *model.hessian(x).ravel(), model.n_fields])
    assert model.confidence(x).min() == 1e20


def test_support_is_that_of_the_most_active_field():
    model, x = trained(local="pls", learn_metric="diagonal"), waves(40, seed=1)[0]
    for output in range(2):
        fields = model.fields(output)
        q = np.sum(fields.metrics * (x[:, None] - fields.centres) ** 2, axis=2)
        support = model.support(x, output)
        np.testing.assert_allclose(support.activation, np.exp(-q.min(axis=1) / 2))
        np.testing.assert_array_equal(support.n_samples, fields.counts[q.argmin(axis=1)])
    assert np.all(model.support(x).trust == np.minimum(model.support(x, 0).trust, support.trust))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_copies_are_equal_and_independent(duplicate):
    model = trained(300)
    before, twin = model.to_bytes(), duplicate(model)
    twin.update(*waves(100, seed=1))
    assert model.to_bytes() == before
    model.update(*waves(100, seed=1))
    assert model.to_bytes() == twin.to_bytes()


def test_threads_take_turns():
    x, y = waves(200)
    shared, alone = lwpr_c.LWPR(3, 2), lwpr_c.LWPR(3, 2)

    def work(_):
        shared.update(x, y)
        return lwpr_c.from_bytes(shared.to_bytes()).n_samples % 200, shared.predict(x).shape

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(24))) == {(0, (200, 2))}
    alone.update(np.tile(x, (24, 1)), np.tile(y, (24, 1)))
    assert shared.to_bytes() == alone.to_bytes()


def test_a_signal_handler_can_save_and_stop_a_long_batch():
    model, saved = lwpr_c.LWPR(3, 2), []
    x, y = waves(1_000_000)

    def save_and_stop(*_):
        if model.n_samples:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            saved.append(model.to_bytes())
            raise TimeoutError

    previous = signal.signal(signal.SIGVTALRM, save_and_stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    with pytest.raises(TimeoutError):
        model.update(x, y)
    signal.signal(signal.SIGVTALRM, previous)
    assert model.n_samples < len(x)
    assert saved == [model.to_bytes()]


def test_a_lent_model_can_be_read_but_not_updated():
    model = trained(50)
    with model.lent():
        assert model.copy().predict([0, 0, 0])[0] == model.predict([0, 0, 0])[0]
        with pytest.raises(RuntimeError, match="lent"):
            model.update([0, 0, 0], [0, 0])
        with pytest.raises(RuntimeError, match="already lent"), model.lent():
            pass
    model.update([0, 0, 0], [0, 0])
    assert model.n_samples == 51


@given(
    st.sampled_from(list(KINDS)),
    st.lists(st.tuples(*[st.floats(-1e30, 1e30)] * 5), max_size=40),
    st.booleans(),
)
def test_any_accepted_samples_leave_a_usable_model(kind, rows, seasoned):
    rows = np.repeat(np.reshape(rows, (-1, 5)), 3, axis=0)  # thrice, or they would be skipped as glitches
    model = trained(300 * seasoned, **KINDS[kind])
    model.update(rows[:, :3], rows[:, 3:])
    assert np.isfinite(lwpr_c.from_bytes(model.to_bytes()).predict(rows[:, :3])).all()


def test_numpy_is_the_only_dependency():
    blocked = "import sys; sys.modules.update(scipy=None, sklearn=None, hil=None, pydantic=None)"
    subprocess.run([sys.executable, "-c", f"{blocked}; import lwpr_c; lwpr_c.LWPR(2, 1)"], check=True)
