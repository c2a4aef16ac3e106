import sys

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded_motion import (
    JOINTS,
    POSITIONS,
    STAMPS_NS,
    TIMES_S,
    TORQUES,
    VELOCITIES,
    assert_motion,
    messages,
    read,
    wide_columns,
)

from hil.recordings import recorded_joints
from hil_tools.data import read_recording

# The files have the joints in another order than the robot.
NAMES = JOINTS[::-1]
ARRAYS = {
    "time": TIMES_S,
    "position": POSITIONS[:, ::-1],
    "velocity": VELOCITIES[:, ::-1],
    "effort": TORQUES[:, ::-1],
}


def parquet(path, columns, **options):
    pq.write_table(pa.table(columns, **options), path := path.with_suffix(".parquet"), row_group_size=25)
    return path


def hdf5(path, arrays, attributes=()):
    with h5py.File(path := path.with_suffix(".h5"), "w") as file:
        file.update(arrays)
        for (name, key), value in dict(attributes).items():
            file[name].attrs[key] = value
    return path


def npz(path, arrays):
    np.savez(path := path.with_suffix(".npz"), **arrays)
    return path


def matlab_7(path, variables):
    scipy.io.savemat(path := path.with_suffix(".mat"), variables, do_compression=True)
    return path


def matlab_7_3(path, variables):
    """As MATLAB lays it out: a header of its own, axes reversed, and a cell's contents under #refs#."""

    def put(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for field, each in value.items():
                put(item, field, each)
        elif value.dtype == object:
            cells = [put(file.require_group("#refs#"), each, np.array([each])).ref for each in value]
            item, kind = group.create_dataset(name, data=np.array([cells]).T, dtype=h5py.ref_dtype), "cell"
        elif value.dtype.kind == "U":
            codes = [[*map(ord, each.ljust(max(map(len, value))))] for each in value]
            item, kind = group.create_dataset(name, data=np.array(codes, "u2").T), "char"
        else:
            item, kind = group.create_dataset(name, data=np.atleast_2d(value.T)), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path := path.with_suffix(".mat"), "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")
    return path


def message_lists(path):
    stamps, arrivals, *fields = zip(*messages(), strict=True)
    headers = [{"stamp": {"sec": each // 10**9, "nanosec": each % 10**9}, "frame_id": ""} for each in stamps]
    lists = dict(zip(["name", "position", "velocity", "effort"], fields, strict=True))
    return parquet(path, {"timestamp": pa.array(arrivals, pa.timestamp("ns")), "header": headers, **lists})


TRANSPOSED = {name: array.T for name, array in ARRAYS.items()}
RECORDS = np.rec.fromarrays([TIMES_S, *wide_columns().values()], names=["t", *wide_columns()])
FORMS = {
    "npz": lambda path: npz(path, ARRAYS | {"name": NAMES}),
    "MATLAB beside an empty struct": lambda path: matlab_7(path, ARRAYS | {"name": NAMES, "options": {}}),
    "npz of records": lambda path: npz(path, {"log": RECORDS}),
    "wide Parquet": lambda path: parquet(path, {"timestamp": STAMPS_NS} | wide_columns()),
    "Parquet of messages": message_lists,
    "Parquet with names in its metadata": lambda path: parquet(
        path, {name: array.tolist() for name, array in ARRAYS.items()}, metadata={"joint_names": str(NAMES)}
    ),
    "Parquet of rostopic's columns": lambda path: parquet(
        path,
        {"field.header.stamp": STAMPS_NS}
        | {f"field.name{2 - n}": [joint] * 60 for n, joint in enumerate(JOINTS)}
        | {f"field.{key}{n}": ARRAYS[key][:, n] for key in list(ARRAYS)[1:] for n in range(3)},
    ),
    "long Parquet": lambda path: parquet(
        path,
        {key: array.ravel() for key, array in ARRAYS.items()}
        | {"time": TIMES_S.repeat(3), "joint": pa.array(NAMES * 60).dictionary_encode()},
    ),
    "HDF5 in a group, beside images": lambda path: hdf5(
        path,
        {f"arm/{key}": array for key, array in ARRAYS.items()}
        | {"meta/joint_names": NAMES, "camera/time": TIMES_S[::2], "camera/rgb": np.zeros((30, 4, 4, 3))},
    ),
    "HDF5 with units": lambda path: hdf5(
        path,
        {"timestamps": TIMES_S * 1e3, "obs/qpos": POSITIONS * [180 / np.pi, 1, 1e3], "obs/tau": TORQUES}
        | {"obs/qvel": VELOCITIES * [180 / np.pi, 1, 1e3], "action/qpos": POSITIONS + 1},
        {
            ("/", "joint_names"): JOINTS,
            ("timestamps", "unit"): "ms",
            ("obs/qpos", "units"): ["deg", "rad", "mm"],
        },
    ),
    "HDF5 of records": lambda path: hdf5(path, {"log": np.asarray(RECORDS)}),
    "HDF5 of one matrix": lambda path: hdf5(
        path, {"data": np.array(RECORDS.tolist())}, {("data", "columns"): RECORDS.dtype.names}
    ),
    **{
        f"{write.__name__} {form}": lambda path, write=write, variables=variables: write(path, variables)
        for write in (matlab_7, matlab_7_3)
        for form, variables in {
            "with a cell array": ARRAYS | {"names": np.array(NAMES, object)},
            "transposed, with a char array": TRANSPOSED | {"jointNames": np.array(NAMES)},
            "in a struct": {"log": ARRAYS | {"name": np.array(NAMES, object)}},
        }.items()
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_layout_gives_the_same_motion(tmp_path, form):
    path = FORMS[form](tmp_path / "a")
    assert_motion(read(path))
    assert set(recorded_joints(path)) - {"finger"} == set(JOINTS)


@pytest.mark.parametrize("write", [npz, hdf5, matlab_7, matlab_7_3])
def test_matrices_without_names_are_taken_in_the_robot_s_order_if_the_count_fits(tmp_path, write):
    path = write(tmp_path / "a", {"t": TIMES_S, "q": POSITIONS, "dq": VELOCITIES.T, "tau": TORQUES})
    assert_motion(recording := read(path))
    assert recording.notes == (
        "The file does not name its joints, so its columns are taken to be base_yaw, elbow, lift.",
    )
    assert recorded_joints(path) is None
    with pytest.raises(ValueError, match=r"numbers 3 joints.*robot has 2"):
        read(path, {"base_yaw": "rad", "elbow": "rad"})


def test_the_recordings_of_real_arms_are_read_unchanged(shared):
    paths = sorted((shared / "robots").glob("*/*.npz"))
    assert paths
    for path in paths:
        stored = np.load(path)
        assert recorded_joints(path) == stored["name"].tolist()
        recording = read(path, dict.fromkeys(stored["name"][::-1].tolist(), "rad"))
        np.testing.assert_array_equal(recording.torques, stored["effort"][:, ::-1])
        np.testing.assert_allclose(recording.times_s, stored["time"] - stored["time"][0], atol=1e-12)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": NAMES[:2]}, "'name' has 2 names, but 'position' has 3 columns"),
        ({"name": np.array(NAMES, object)}, "pickled objects"),
        ({"name": NAMES, "effort": TORQUES[:50]}, "has 60 rows, but 'effort/base_yaw' has 50"),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        read(npz(tmp_path / "a", ARRAYS | changes))


@pytest.mark.parametrize("way", ["link", "soft link to a link", "storage", "virtual"])
def test_hdf5_never_reads_another_file(tmp_path, way):
    other = hdf5(tmp_path / "other", {"effort": TORQUES})
    TORQUES.tofile(tmp_path / "raw")
    with h5py.File(path := hdf5(tmp_path / "a", {"time": TIMES_S, "position": POSITIONS}), "a") as file:
        if way == "link":
            file["effort"] = h5py.ExternalLink(other, "effort")
        elif way == "storage":
            file.create_dataset("effort", (60, 3), float, external=[(tmp_path / "raw", 0, TORQUES.nbytes)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((60, 3), float)
            layout[:] = h5py.VirtualSource(other, "effort", (60, 3))
            file.create_virtual_dataset("effort", layout)
        else:
            file.update(
                {"outside": h5py.ExternalLink(other, "/"), "effort": h5py.SoftLink("/outside/effort")}
            )
        file["loop"] = file["/"]
    with pytest.raises(ValueError, match=r"no effort.*Links to other files are not followed"):
        read(path)


def test_a_dataset_past_the_limit_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, shape in {"time": (10**10,), "position": (10**10, 3), "effort": (10**10, 3)}.items():
            file.create_dataset(name, shape, float, chunks=True)
    for reader in (read, read_recording):
        with pytest.raises(ValueError, match="limit"):
            reader(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("form", "module", "extra"),
    [("wide Parquet", "pyarrow.parquet", "parquet"), ("matlab_7_3 in a struct", "h5py", "hdf5")],
)
def test_a_missing_library_names_its_extra(tmp_path, monkeypatch, form, module, extra):
    path = FORMS[form](tmp_path / "a")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=rf"pip install 'lwpr-hil\[{extra}\]'$"):
        read(path)


@pytest.mark.parametrize("form", ["npz", "Parquet of messages", "HDF5 with units", "matlab_7 in a struct"])
@settings(max_examples=15)
@given(share=st.floats(0, 1, exclude_max=True))
def test_a_file_that_was_cut_off_is_refused_cleanly(tmp_path_factory, form, share):
    path = FORMS[form](tmp_path_factory.getbasetemp() / "cut")
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * (len(whole) - 8))])
    with pytest.raises(ValueError, match=path.name):
        read(path)


@pytest.mark.parametrize(
    "write",
    [hdf5, matlab_7_3, lambda path, arrays: parquet(path, {k: v.tolist() for k, v in arrays.items()})],
)
def test_plain_fit_reads_these_formats_too(tmp_path, write):
    recording = read_recording(write(tmp_path / "a", {"time": TIMES_S, "X": POSITIONS, "Y": TORQUES}))
    np.testing.assert_array_equal(np.c_[recording.inputs, recording.outputs], np.c_[POSITIONS, TORQUES])
    assert recording.rate_hz == pytest.approx(1 / np.median(np.diff(TIMES_S)))
