"""Files of the reference LWPR library, against its own answers."""

import struct

import numpy as np
import pytest
from learner.problems import cross, nmse, noisy_cross

import lwpr_c


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "reference-models"


@pytest.mark.parametrize("isa", lwpr_c.instruction_sets())
@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("cross_diagonal.bin", 1e-9),
        ("full_metric_bisquare.bin", 1e-9),
        ("sarcos_two_joints.bin", 1e-9),
        ("cross_diagonal.xml", 1e-4),
        ("full_metric_bisquare.xml", 1e-4),
    ],
)
def test_answers_are_the_librarys(folder, isa, name, tolerance):
    model = lwpr_c.from_bytes(lwpr_c.load(folder / name).to_bytes(), isa=isa)
    expected = np.load((folder / name).with_suffix(".expected.npz"))
    x = expected["x"]
    activations = np.column_stack([model.support(x, output).activation for output in range(model.n_outputs)])
    answers = {"y": model.predict(x), "conf": model.confidence(x), "jacobian": model.jacobian(x)}
    for key, answer in (answers | {"max_w": activations}).items():
        np.testing.assert_allclose(answer, expected[key], rtol=tolerance, atol=tolerance, err_msg=key)


@pytest.mark.parametrize("suffix", ["bin", "xml"])
def test_a_loaded_model_goes_on_learning(folder, suffix):
    model = lwpr_c.load(folder / f"cross_diagonal.{suffix}")
    x, y = noisy_cross(30_000)
    before = nmse(model, x, cross(x))
    model.update(x, y)
    assert nmse(model, x, cross(x)) < 0.8 * before
    model.update(x + 3, y)
    assert nmse(model, x + 3, cross(x)) < 0.1


def test_capacity_can_be_chosen(folder):
    path = folder / "cross_diagonal.bin"
    assert lwpr_c.load(path, max_fields=59).settings["max_fields"] == 59
    with pytest.raises(ValueError, match="has 59 fields"):
        lwpr_c.load(path, max_fields=58)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"\n" + text,
        lambda text: text.replace(b"'", b'"'),
        lambda text: text.replace(b"name='model'", b"name='Ann's R&D <arm>'"),
    ],
)
def test_xml_as_editors_and_the_library_leave_it(folder, resave):
    text = (folder / "cross_diagonal.xml").read_bytes()
    assert lwpr_c.from_bytes(resave(text)).to_bytes() == lwpr_c.from_bytes(text).to_bytes()


@pytest.mark.parametrize("sizes", [(2**31 - 1, 1), (4096, 4096), (-5, 1), (2, 0)])
def test_absurd_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match=r"possible|cut short"):
        lwpr_c.from_bytes(b"LWPR" + struct.pack("<5i", -1, *sizes, 0, 0) + bytes(1000))
    with pytest.raises(ValueError, match=r"possible|needs n_data"):
        lwpr_c.from_bytes(b"<LWPR nIn='%d' nOut='%d'/>" % sizes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("suffix", "n_trials"), [("bin", 400), ("xml", 150)])
def test_fuzzed_files_are_refused_or_usable(folder, suffix, n_trials):
    data = (folder / f"cross_diagonal.{suffix}").read_bytes()
    patches = [b"\xff\xff\xff\x7f", b"\xff" * 8, bytes(8), b"nan ", b"-", b"e999", b"9", b"<", b"'"]
    rng = np.random.default_rng(0)
    x, y = noisy_cross(50)
    n_refused = 0
    for _ in range(n_trials):
        at = int(np.exp(rng.uniform(1, np.log(len(data) - 10))))  # most often in the header
        with pytest.raises(ValueError, match=r"cut short|not a model"):
            lwpr_c.from_bytes(data[:at])
        patch = patches[rng.integers(len(patches))] if rng.random() < 0.7 else rng.bytes(2)
        try:
            model = lwpr_c.from_bytes(data[:at] + patch + data[at + len(patch) :])
        except ValueError:
            n_refused += 1
            continue
        assert np.isfinite(model.predict(x)).all()
        model.update(x, y)
    assert 0 < n_refused < n_trials
