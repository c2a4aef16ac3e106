import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from dynamics.twin import URDF, record, trained

import hil
from benchmarks.dynamics.recordings import rms_error

SAMPLES = Path(__file__).with_name("format-1")  # Never rewrite these: users' files are like them.


@pytest.mark.parametrize("has_file", [True, False])
def test_a_loaded_model_predicts_the_same_and_goes_on_learning(has_file, tmp_path):
    dynamics, test = trained(0, has_file), record(1, 8)
    dynamics.learn(*record(2, 4, payloads=[(1, 1.0)]).rows)
    dynamics.save(tmp_path / "arm")
    loaded = hil.Dynamics.load(tmp_path / "arm")
    assert loaded.robot == dynamics.robot
    np.testing.assert_equal(tuple(loaded.payload), tuple(dynamics.payload))
    np.testing.assert_array_equal(loaded.predict(*test.motion), dynamics.predict(*test.motion))
    np.testing.assert_array_equal(loaded.uncertainty(*test.motion), dynamics.uncertainty(*test.motion))
    for model in (loaded, dynamics):
        model.learn(*test.rows)
    errors = [rms_error(test, model.predict(*test.motion)) for model in (loaded, dynamics)]
    assert errors[0] == pytest.approx(errors[1], rel=0.1)  # Only the frames that were still held are lost.


def test_it_needs_no_model_file(tmp_path):
    model = Path(shutil.copy(URDF, tmp_path))
    hil.Dynamics(model).save(tmp_path / "arm")
    model.unlink()
    motion = record(1, 1).motion
    expected = hil.Dynamics(URDF).predict(*motion)
    np.testing.assert_array_equal(hil.Dynamics.load(tmp_path / "arm").predict(*motion), expected)


@pytest.mark.parametrize("name", ["with_file", "without_file"])
def test_stored_samples_answer_as_they_did(name):
    dynamics, expected = (
        hil.Dynamics.load(SAMPLES / f"{name}.dynamics"),
        json.loads((SAMPLES / "answers.json").read_text()),
    )
    motion = expected["times_s"], np.array(expected["positions"])[:, : dynamics.n_joints]
    assert dynamics.field_shares.max() > 0.1
    np.testing.assert_allclose(dynamics.predict(*motion), expected[name]["torques"], atol=1e-6)
    np.testing.assert_allclose(dynamics.uncertainty(*motion), expected[name]["deviations"], atol=1e-6)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_disk(file, **_):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "arm").write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", fill_disk)
    with pytest.raises(OSError, match="No space"):
        hil.Dynamics(n_joints=1).save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


def test_damage_is_noticed_or_harmless(tmp_path, seed):
    rng, path, whole = (
        np.random.default_rng(seed),
        tmp_path / "arm",
        (SAMPLES / "with_file.dynamics").read_bytes(),
    )
    motion = [0], np.zeros((1, 2))
    expected = hil.Dynamics.load(SAMPLES / "with_file.dynamics").predict(*motion)
    n_refused = 0
    for place in [*rng.integers(len(whole), size=30), *rng.integers(len(whole) - 700, len(whole), size=90)]:
        for data in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ rng.integers(1, 256)]) + whole[place + 1 :],
        ):
            path.write_bytes(data)
            try:
                np.testing.assert_array_equal(hil.Dynamics.load(path).predict(*motion), expected)
            except ValueError:
                n_refused += 1
    assert n_refused > 150


def set_link(key, value):
    return lambda header, _: header["robot"]["links"][1].update({key: value})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda header, _: header.update(version=2), "has format 2, and this release reads 1"),
        (lambda header, _: header.update(format="other"), "not a file that Dynamics.save wrote"),
        (set_link("parent", 1), "no such parent or joint"),
        (set_link("joint", 9), "no such parent or joint"),
        (set_link("joint", 0), "a joint moves no link"),
        (set_link("axis", [0, 1]), "links.1.axis"),
        (lambda header, _: header["robot"].update(payload_link=7), "no such link for the payload"),
        (lambda _, arrays: arrays.pop("noise"), "its noise must be numbers"),
        (lambda _, arrays: arrays.pop("lwpr"), "fields"),
        (lambda _, arrays: arrays.update(parameters=np.zeros(3)), "its parameters must be numbers of shape"),
        (lambda _, arrays: arrays["covariance"].fill(np.nan), "not a number"),
        (lambda _, arrays: arrays["noise"].fill(-1), "no learning leads to"),
        (lambda _, arrays: arrays.update(noise=np.array([print, print])), "Object arrays cannot be loaded"),
    ],
)
def test_files_that_make_no_sense_are_refused(edit, message, tmp_path):
    with np.load(SAMPLES / "with_file.dynamics") as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    edit(header, arrays)
    np.savez(tmp_path / "arm.npz", header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    with pytest.raises(ValueError, match=f"arm.npz: .*{message}"):
        hil.Dynamics.load(tmp_path / "arm.npz")


def test_other_files_are_named_as_such(tmp_path):
    np.savez(tmp_path / "recording.npz", time=np.zeros(3))
    (tmp_path / "empty").touch()
    for path in (URDF, tmp_path / "recording.npz", tmp_path / "empty"):
        with pytest.raises(ValueError, match=r"not a file that Dynamics\.save wrote"):
            hil.Dynamics.load(path)
