"""Stored models open whole, whatever becomes of the engines' structs and arrays. Never write the samples again."""

import json
from pathlib import Path

import numpy as np
import pytest
from learner.problems import waves

import lwpr_c
from lwpr_c import arrays, layout, migrations, model_file
from lwpr_c.arrays import Declared

SAMPLES = Path(__file__).parents[1] / "samples"
STORED = sorted(SAMPLES.rglob("*.lwpr"))
KINDS = ["rls", "pls", "trend"]
each_stored_model = pytest.mark.parametrize("path", STORED, ids=lambda path: str(path.relative_to(SAMPLES)))


def contents(data):
    unpacked = model_file.unpack(data)
    return unpacked.settings, unpacked.arrays


def saved_again(path):
    return contents(model_file.encode(model_file.decode(path.read_bytes())))


def test_every_format_has_a_sample():
    versions = {model_file.PREFIX.unpack_from(path.read_bytes())[1] for path in STORED}
    assert versions == set(range(1, migrations.VERSION + 1))


@each_stored_model
def test_a_stored_model_opens_whole(path):
    """If this fails after a change to the engines, their names no longer match the format's: add a migration."""
    np.testing.assert_equal(saved_again(path), contents(path.read_bytes()))


@pytest.mark.parametrize("kind", KINDS)
def test_format_2_migrates_to_what_format_3_stored_of_the_same_model(kind):
    old, new = (SAMPLES / f"format-{version}" / f"learner-{kind}.lwpr" for version in (2, 3))
    np.testing.assert_equal(contents(old.read_bytes()), contents(new.read_bytes()))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("learner-1-{}.lwpr", "learner-1.json"),
        ("format-2/learner-{}.lwpr", "learner-2.json"),
        ("format-3/learner-{}.lwpr", "learner-2.json"),
        ("format-4/learner-{}.lwpr", "learner-4.json"),
    ],
)
def test_a_stored_model_predicts_what_it_did_and_goes_on_learning(name, answers, kind):
    model = lwpr_c.load(SAMPLES / name.format(kind))
    expected = json.loads((SAMPLES / answers).read_text())
    np.testing.assert_allclose(model.predict(expected["x"]), expected[kind], atol=1e-9)
    x, y = waves(1000, model.n_inputs, model.n_outputs)
    error_before = np.mean((model.predict(x) + y) ** 2)
    model.update(x, -y)
    assert np.mean((model.predict(x) + y) ** 2) < error_before / 2


def change_arrays(monkeypatch, removed=()):
    """Turn every table round, behind a new array."""
    for name in ("FIELD", "REGION", "MODEL", "SCRATCH"):
        table = [array for array in getattr(arrays, name) if array.name not in removed]
        head = [table.pop(0)] if table[0].name == "head" else []
        monkeypatch.setattr(arrays, name, (*head, Declared("added", "n_inputs"), *reversed(table)))


@each_stored_model
def test_members_and_arrays_can_be_added_removed_and_reordered(path, monkeypatch):
    _, stored = contents(path.read_bytes())
    removed = {"spacing", "length", "n_pruned", "glitch_run", "is_settled", "error", "jitter", "covariance"}
    for struct, members in layout.MEMBERS.items():
        kept = [member for member in reversed(members) if member not in removed]
        monkeypatch.setitem(layout.MEMBERS, struct, ("added_member", *kept))
    change_arrays(monkeypatch, removed)

    _, again = saved_again(path)
    added = {name for name in again if "added" in name}
    assert {"added", "stream.added_member", "fields0.added", "fields0.added_member"} <= added
    assert not any(again.pop(name).any() for name in added)
    np.testing.assert_equal(
        again, {name: stored[name] for name in stored if name.split(".")[-1] not in removed}
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_engine_goes_on_the_same_with_its_arrays_elsewhere(kind, monkeypatch):
    def continued():
        model = lwpr_c.load(SAMPLES / "format-2" / f"learner-{kind}.lwpr")
        x, y = waves(300, seed=1)
        model.update(x, y)
        return model.predict(x), model.confidence(x), model.hessian(x)

    expected = continued()
    change_arrays(monkeypatch)
    np.testing.assert_equal(continued(), expected)


@pytest.mark.parametrize(
    "name", ["fields0.slope", "tables.n_fields", "regions.coefficients", "inputs.lowest"]
)
def test_a_file_without_what_predictions_need_is_refused(name):
    stored = model_file.unpack((SAMPLES / "format-3" / "learner-trend.lwpr").read_bytes())
    del stored.arrays[name]
    with pytest.raises(ValueError, match=f"lacks {name}"):
        lwpr_c.from_bytes(model_file.pack(stored))


def test_the_checks_of_a_file_name_arrays_that_exist():
    members = {name.split(".")[-1] for path in STORED for name in saved_again(path)[1]}
    checked = {*model_file.ESSENTIAL, *model_file.NEVER_NEGATIVE, *model_file.QUOTIENTS}
    assert checked <= members
