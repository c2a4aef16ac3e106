import hashlib
import itertools
import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learner.problems import KINDS, trained, waves

import lwpr_c
from lwpr_c.migrations import VERSION


def sealed(body):
    return body + hashlib.sha256(body).digest()


def parts(model):
    data = model.to_bytes()
    end = 16 + struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[16:end]), np.frombuffer(data[end:-32], "<f8").copy()


def assembled(header, numbers, version=VERSION):
    text = json.dumps(header).encode()
    return sealed(b"\x89LWPRHIL" + struct.pack("<II", version, len(text)) + text + numbers.tobytes())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_rows", [0, 1, 700])
def test_save_load_and_continue_equals_never_stopping(tmp_path, kind, n_rows):
    model = trained(n_rows, **KINDS[kind])
    model.save(tmp_path / "model.lwpr")
    loaded = lwpr_c.load(tmp_path / "model.lwpr")
    x, y = waves(700, seed=1)
    for each in (model, loaded):
        each.update(x, y + 1)  # a change of the plant
    assert loaded.to_bytes() == model.to_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_extreme_samples_is_never_taken_for_a_damaged_one(kind):
    x, y = waves(100)
    scales = [0, 1e-100, 1e-20, 1e28]
    for x_scale, y_scale in itertools.product(scales, scales):
        model = trained(0, **KINDS[kind] | {"max_fields": 8})
        model.update(x_scale * x, y_scale * y)
        model.update(x[:30], y[:30])
        assert lwpr_c.from_bytes(model.to_bytes()).n_samples == model.n_samples


def test_metadata_is_stored_and_changes_only_by_assignment():
    model = trained(5, metadata={"joints": ("é", "b")})
    model.metadata["joints"].append("c")
    assert model.copy().metadata == lwpr_c.from_bytes(model.to_bytes()).metadata == {"joints": ["é", "b"]}
    for bad in ([], {"a": np.nan}, {"a": object()}, {"a": "x" * 2_000_000}):
        with pytest.raises(ValueError, match="metadata must be a dictionary"):
            model.metadata = bad


def test_damage_is_reported(tmp_path):
    data, path = trained(50).to_bytes(), tmp_path / "model.lwpr"
    flipped = data[:3000] + bytes([data[3000] ^ 1]) + data[3001:]
    for contents, message in [
        (b"", "not a model file"),
        (b"a,b\n1,2\n", "not a model file"),
        (data[:20], "cut short"),
        (data[:-1], "checksum"),
        (flipped, "checksum"),
        (assembled(*parts(trained(50)), version=VERSION + 1), f"format {VERSION + 1}"),
        (assembled(*parts(trained(50)), version=0), "format 0"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(ValueError, match=rf"model\.lwpr: .*{message}"):
            lwpr_c.load(path)


def use_or_refuse(data, may_overflow=False):
    try:
        model = lwpr_c.from_bytes(data)
    except ValueError:
        return
    x, y = waves(60, model.n_inputs, model.n_outputs)
    model.update(2 * x, y)
    for answer in (
        model.predict(x),
        model.confidence(x),
        model.jacobian(x),
        model.hessian(x),
        *model.support(x),
    ):
        assert len(answer) == len(x)
        assert may_overflow or not np.isnan(answer).any()


@pytest.mark.parametrize("kind", ["full table", "pls, learned", "rls, full metric"])
@pytest.mark.parametrize("value", [-1, 0, 0.5, 1e9, -1e300, 1e300])
def test_no_stored_number_is_trusted(kind, value):
    """Even under a valid checksum."""
    header, numbers = parts(trained(150, **KINDS[kind] | {"max_fields": 8}))
    start = 0
    for name, shape in header["arrays"].items():
        changed, size = numbers.copy(), int(np.prod(shape))
        changed[start : start + size] = value
        # Real streams give such sums too, so the file cannot be refused for them.
        use_or_refuse(assembled(header, changed), may_overflow="projections" in name and abs(value) == 1e300)
        start += size


@settings(max_examples=150)
@given(st.data(), st.sampled_from([None, -1, 0, 3, 10**30, 1.5, "pls", [], [2, 2], [[1]], [-1], {}, True]))
def test_no_header_entry_is_trusted(data, value):
    header, numbers = parts(trained(30, max_fields=8))
    section = header[data.draw(st.sampled_from(sorted(header)))]
    section[data.draw(st.sampled_from(sorted(section)))] = value
    use_or_refuse(assembled(header, numbers))
