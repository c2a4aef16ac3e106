import io
import pickle
import zipfile

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from hil_tools.data import read_recording

VALUES = np.random.default_rng(0).normal(scale=50, size=(30, 4)).round(3)
HEADER = "time,q,qd,tau1,tau2"
ROWS = [f"{row / 50:.2f}," + ",".join(f"{value:.3f}" for value in VALUES[row]) for row in range(30)]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def write(folder, text, name="log.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def quoted(text):
    return "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in text.splitlines())


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "    "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": quoted(CLEAN).replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title rows": "Arm 3, run 12,,,\nRate,50,,,\n,,,,\n" + CLEAN,
    "a title full of numbers": "Date,2024,1,5\n" + CLEAN,
    "distinct units": "\n".join([HEADER, "s,rad,rad/s,Nm,N", *ROWS]),
    "a totals row": CLEAN + "Total,1,2,3,4\n",
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "capitals": CLEAN.upper(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units under the names": "\n".join([HEADER, "s,rad,rad/s,Nm,Nm", *ROWS]),
    "units in words": "\n".join([HEADER, "seconds,radians,rad/s,Nm,N", *ROWS]),
    "milliseconds in a row of units": "\n".join(
        [HEADER, "ms,rad,rad/s,Nm,Nm", *(f"{20 * n},{row.partition(',')[2]}" for n, row in enumerate(ROWS))]
    ),
    "numpy.savetxt": "# " + CLEAN,
    "two files joined": "\n".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "pandas index": "\n".join(["," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))]),
    "a text column": "\n".join([HEADER + ",mode", *(row + ',"run, slow"' for row in ROWS)]),
    "notes of two lines": "\n".join([HEADER + ",note", *(row + ',"run\nslow"' for row in ROWS)]),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_text_as_people_save_it_gives_the_same_numbers(tmp_path, form):
    recording = read_recording(write(tmp_path, SAVED_FORMS[form]))
    np.testing.assert_array_equal(recording.inputs, VALUES[:, :2])
    np.testing.assert_array_equal(recording.outputs, VALUES[:, 2:])
    assert recording.rate_hz == pytest.approx(50)


@pytest.mark.parametrize(
    ("inputs", "outputs", "expected"),
    [
        ("QD, q", "tau2", (["qd", "q"], ["tau2"])),
        ("2-3", "4,5", (["q", "qd"], ["tau1", "tau2"])),
        ("time..qd", "tau*", (["time", "q", "qd"], ["tau1", "tau2"])),
        (None, "tau1", (["q", "qd"], ["tau1"])),
        (None, "qd", (["q", "tau1", "tau2"], ["qd"])),
        ("q", None, (["q"], ["tau1", "tau2"])),
    ],
)
def test_columns_are_chosen_by_name_number_range_or_pattern(tmp_path, inputs, outputs, expected):
    recording = read_recording(write(tmp_path, CLEAN), inputs, outputs)
    assert (recording.input_names, recording.output_names) == expected


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (CLEAN, ("0-2", "5"), "numbered 1 to 5"),
        (CLEAN, ("1:3", "5"), "1-21"),
        (CLEAN, ("q", "torque"), "no column matches 'torque'.*tau1"),
        (CLEAN, ("2-4", "4-5"), "tau1: both"),
        (CLEAN.replace("qd", "q"), ("q", "5"), "columns 2 and 3"),
        ("\n".join(ROWS), (), "cannot tell inputs from outputs"),
        (CLEAN + "0.6,1,2,oops,4\n", (), "'tau1': line 32 has 'oops'"),
        (CLEAN + "0.6,1,2,,4\n", (), "line 32 has an empty cell"),
        (CLEAN + "0.6,1,2,3,4,5\n", (), "line 32 has 6 cells"),
        (CLEAN + '0.6,1,2,"1,234",4\n', (), "'1,234'"),
        (SAVED_FORMS["semicolons and decimal commas"] + "0,6;1;2;1.234;4\n", (), "'1.234'.*decimal comma"),
        ("\n".join([HEADER, *ROWS[:3]]), (), "at least 10"),
        (
            "\n".join([HEADER + ",note", *(f"{row},ok" for row in ROWS)]).replace("ok\n0.4", '"ok\n0.4', 1),
            (),
            "left open",
        ),
        ("", (), "empty"),
        ("1," * 20_000, (), "limit is 10,000"),
    ],
    ids=lambda value: value[-16:] if isinstance(value, str) else "",
)
def test_bad_text_gets_a_message_that_names_the_cause(tmp_path, text, columns, message):
    with pytest.raises(ValueError, match=message):
        read_recording(write(tmp_path, text), *columns)


def test_incomplete_rows_are_dropped_on_request_and_counted(tmp_path):
    recording = read_recording(write(tmp_path, CLEAN + "0.6,nan,2,3,4\n0.62,1"), drop_incomplete=True)
    np.testing.assert_array_equal(recording.inputs, VALUES[:, :2])
    assert recording.dropped_rows == 2


@pytest.mark.parametrize("name", ["arrays.npz", "ARRAYS.MAT"])
def test_arrays_are_read_in_either_orientation(tmp_path, name):
    arrays = {"x": VALUES[:, :3].T, "Y": VALUES[:, 3], "rate_hz": 25, "note": "left arm"}
    with (tmp_path / name).open("wb") as file:
        np.savez(file, **arrays) if name.endswith("npz") else scipy.io.savemat(file, arrays)
    recording = read_recording(tmp_path / name)
    np.testing.assert_array_equal(np.hstack([recording.inputs, recording.outputs]), VALUES)
    assert (recording.input_names, recording.rate_hz) == (["x_1", "x_2", "x_3"], 25)


def test_the_published_sarcos_matrix_is_recognised_but_not_any_28_columns(shared, tmp_path):
    recording = read_recording(shared / "data" / "sarcos_inv_test.mat")
    np.testing.assert_array_equal(recording.outputs, np.load(shared / "data" / "sarcos_slow.npz")["Y"])
    np.savez(tmp_path / "other.npz", data=np.hstack([recording.outputs, recording.inputs]))
    with pytest.raises(ValueError, match="cannot tell"):
        read_recording(tmp_path / "other.npz")


def test_object_arrays_are_never_unpickled(tmp_path, monkeypatch):
    np.savez(tmp_path / "log.npz", X=VALUES[:, :2], Y=VALUES[:, 2:], notes=np.array([{"arm": 3}]))
    for function in ("load", "loads"):
        monkeypatch.setattr(pickle, function, lambda *args, **kwargs: pytest.fail("unpickled"))
    assert read_recording(tmp_path / "log.npz").unused_names == []


def test_an_array_past_the_limit_is_refused_by_its_header(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 4)}
    )
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with pytest.raises(ValueError, match="limit"):
        read_recording(tmp_path / "huge.npz")


@pytest.mark.parametrize("suffix", [".csv", ".npz", ".mat"])
@given(place=st.floats(0, 1), junk=st.binary(max_size=4), truncate=st.booleans())
def test_a_damaged_file_is_read_or_refused_cleanly(tmp_path_factory, suffix, place, junk, truncate):
    file = io.BytesIO(CLEAN.encode())
    if suffix == ".npz":
        np.savez_compressed(file := io.BytesIO(), X=VALUES[:, :2], Y=VALUES[:, 2:])
    if suffix == ".mat":
        scipy.io.savemat(file := io.BytesIO(), {"X": VALUES[:, :2], "Y": VALUES[:, 2:]}, do_compression=True)
    whole = file.getvalue()
    cut = int(place * len(whole))
    path = tmp_path_factory.getbasetemp() / f"damaged{suffix}"
    path.write_bytes(whole[:cut] + junk + (b"" if truncate else whole[cut + len(junk) :]))
    try:
        recording = read_recording(path)
    except ValueError:
        return
    assert np.isfinite(recording.inputs).all()
    assert len(recording.inputs) == len(recording.outputs)


def test_a_fault_deep_in_a_long_file_is_placed_on_its_line(tmp_path):
    lines = ["A title", "", HEADER, *ROWS * 800, "", "9,1,2,3,n/a", *ROWS]
    with pytest.raises(ValueError, match="line 24005 has 'n/a'"):
        read_recording(write(tmp_path, "\n".join(lines)))
    recording = read_recording(tmp_path / "log.csv", drop_incomplete=True)
    np.testing.assert_array_equal(recording.outputs, np.tile(VALUES[:, 2:], (801, 1)))


def test_a_quoted_cell_may_straddle_two_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("hil.tables.text.CHUNK_VALUES", 6 * 7)
    text = SAVED_FORMS["notes of two lines"]
    np.testing.assert_array_equal(read_recording(write(tmp_path, text)).outputs, VALUES[:, 2:])
    with pytest.raises(ValueError, match="line 62 has 'oops'"):
        read_recording(write(tmp_path, text + "\n0.6,1,2,oops,4,"))
