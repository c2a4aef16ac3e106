import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recorded_motion import (
    ARRIVALS_NS,
    JOINTS,
    POSITIONS,
    STAMPS_NS,
    TIMES_S,
    TORQUES,
    UNITS,
    VELOCITIES,
    as_text,
    assert_motion,
    messages,
    read,
    wide_columns,
)

from hil.recordings import recorded_joints
from hil_tools.data import read_recording

WIDE = {"time": TIMES_S} | wide_columns()
CLEAN = as_text(WIDE)
UR = [
    "shoulder_pan_joint",
    "shoulder_lift_joint",
    "elbow_joint",
    "wrist_1_joint",
    "wrist_2_joint",
    "wrist_3_joint",
]
SIX = np.c_[POSITIONS, VELOCITIES]


@pytest.fixture(params=[150, 30_000], ids=["many chunks", "one chunk"])
def chunks(request, monkeypatch):
    """The first chunk is read cell by cell, and the later ones by faster parsers."""
    monkeypatch.setattr("hil.recordings.text_columns.CHUNK_CELLS", request.param)
    monkeypatch.setattr("hil.recordings.text_messages.CHUNK_LINES", request.param // 15)


def write(folder, text):
    (folder / "a.csv").write_bytes(text.encode())
    return folder / "a.csv"


def rows_as_text(rows, **options):
    csv.writer(text := io.StringIO(), lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def rostopic(contents):
    contents = list(contents)
    fields = zip(["name", "position", "velocity", "effort"], contents[0][2:], strict=True)
    header = ["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id"]
    header += [f"field.{field}{n}" for field, values in fields for n in range(len(values))]
    rows = [[m[1], n, m[0], "", *m[2], *m[3], *m[4], *m[5]] for n, m in enumerate(contents)]
    return rows_as_text([header, *rows])


def ros2_echo(contents):
    return "".join(
        ",".join([*map(str, divmod(stamp, 10**9)), "base", *(",".join(map(str, each)) for each in arrays)])
        + "\n"
        for stamp, _, *arrays in contents
    )


def plotjuggler():
    stamps = dict(zip(["sec", "nanosec"], divmod(STAMPS_NS, 10**9), strict=True))
    columns = {f"/joint_states/header/stamp/{key}": values for key, values in stamps.items()}
    columns |= wide_columns("/joint_states/{joint}/{quantity}")
    header, *rows = as_text(dict(sorted(columns.items()))).splitlines()
    lines = [f"__time,/imu/header/stamp,/imu/x,{header}"]
    for arrival, row in zip(ARRIVALS_NS / 1e9, rows, strict=True):
        lines += [f"{arrival:.6f},,,{row}", f"{arrival + 1e-4:.6f},{arrival},9.8" + "," * len(columns)]
    return "\n".join(lines) + "\n"


def numbered(**matrices):
    return {f"{name}_{n}": values for name, matrix in matrices.items() for n, values in enumerate(matrix.T)}


def in_units(row):
    sizes = [1e3, *[180 / np.pi, 1, 1e3] * 2, 1e3, 100, 1e-3]
    columns = {name: values * size for (name, values), size in zip(WIDE.items(), sizes, strict=True)}
    return as_text(
        {row.format(name, unit): columns[name] for name, unit in zip(columns, UNIT_ROW, strict=True)}
    )


UNIT_ROW = ["ms", "deg", "rad", "mm", "deg/s", "rad/s", "mm/s", "mNm", "N·cm", "kN"]
FORMS = {
    "clean": CLEAN,
    "no last line break": CLEAN.rstrip(),
    "quantity first": as_text({"t": TIMES_S} | wide_columns("{quantity}.{joint}")),
    "capitals and spaces": CLEAN.upper().replace("_", " "),
    "a prefix": as_text({"timestamp": STAMPS_NS} | wide_columns("left_{joint}_{quantity}")),
    "bare positions": CLEAN.replace("_position", ""),
    "a spreadsheet": "\ufeffArm 3;;\r\n\r\n"
    + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "quoted": rows_as_text(csv.reader(CLEAN.splitlines()), quoting=csv.QUOTE_ALL),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "words, comments and a total": as_text(WIDE | {"state": ["run"] * 60})
    + "# the end\nTotal"
    + ",1" * 10
    + "\n",
    "dates": as_text(WIDE | {"time": np.datetime_as_string(STAMPS_NS.astype("M8[ns]"), "us")}),
    "units in brackets": in_units("{} [{}]"),
    "units as suffixes": in_units("{}_{}"),
    "a row of units": in_units("{}").replace("\n", f"\n{','.join(UNIT_ROW)}\n", 1),
    "desired columns first": as_text(
        {
            f"{name}_{kind}": values + 1
            for name, values in wide_columns().items()
            for kind in ("desired", "error")
        }
        | WIDE
    ),
    "rostopic": rostopic(list(messages())[1:]),
    "rostopic under the gripper's header": rostopic(messages()),
    "rostopic from a spreadsheet": rostopic(messages()).replace(",", ";"),
    "ros2 topic echo": "WARNING: topic does not appear to be published yet\n"
    + ros2_echo(messages()).replace("\n", "\nA message was lost!!!\n\ttotal count change:1\n", 1),
    "PlotJuggler": plotjuggler(),
    "lists in cells": rows_as_text(
        [["header.stamp", "time", "name", "position", "velocity", "effort"], *messages()]
    ),
    "a row for each joint": as_text(
        {"time": TIMES_S.repeat(3), "joint": JOINTS * 60}
        | {"pos": POSITIONS.ravel(), "vel": VELOCITIES.ravel(), "torque": TORQUES.ravel()}
    ),
}


@pytest.mark.usefixtures("chunks")
@pytest.mark.parametrize("form", FORMS)
def test_text_as_people_save_it_gives_the_same_motion(tmp_path, form):
    assert_motion(read(write(tmp_path, FORMS[form])))


@pytest.mark.parametrize(
    "form", ["clean", "bare positions", "quantity first", "rostopic", "ros2 topic echo", "PlotJuggler"]
)
def test_a_file_s_own_names_are_listed(tmp_path, form):
    assert set(recorded_joints(write(tmp_path, FORMS[form]))) - {"finger"} == set(JOINTS)


@pytest.mark.usefixtures("chunks")
@pytest.mark.parametrize("printed", [rostopic, ros2_echo])
def test_efforts_are_not_taken_for_the_velocities_that_a_message_lacks(tmp_path, printed):
    path = write(tmp_path, printed(list(messages(has_velocities=False))[1:]))
    assert_motion(read(path), has_velocities=False)


@pytest.mark.usefixtures("chunks")
def test_an_empty_cell_in_a_message_shifts_nothing(tmp_path):
    path = write(tmp_path, FORMS["rostopic"].replace(f",{POSITIONS[40, 1]},", ",,"))
    assert_motion(read(path), np.arange(60) != 40)


def test_the_model_file_may_have_the_prefix_but_the_other_arm_is_not_taken(tmp_path):
    left = {f"left_{joint}": unit for joint, unit in UNITS.items()}
    assert_motion(read(write(tmp_path, rostopic(messages())), left))
    with pytest.raises(ValueError, match="no position of left_base_yaw"):
        read(write(tmp_path, rostopic(messages("right_"))), left)


def test_of_two_robots_in_one_file_the_user_chooses(tmp_path):
    right = {name: values + 1 for name, values in wide_columns("/right/{joint}/{quantity}").items()}
    path = write(tmp_path, as_text({"__time": TIMES_S} | right | wide_columns("/left/{joint}/{quantity}")))
    assert_motion(read(path, topic="/left"))
    with pytest.raises(ValueError, match=r"2 columns for the position of base_yaw.*--topic"):
        read(path)


@pytest.mark.parametrize("form", ["{quantity}{n}", "joint_{n}_{quantity}", "{quantity}[{n}]"])
def test_numbered_columns_are_taken_in_order_with_a_note(tmp_path, form):
    recording = read(write(tmp_path, as_text({"time": TIMES_S} | wide_columns(form))))
    assert_motion(recording)
    assert "taken to be base_yaw, elbow, lift" in recording.notes[0]


@pytest.mark.parametrize(
    ("qd", "has_velocities"), [(VELOCITIES, True), (POSITIONS + 0.01, False), (0 * VELOCITIES, False)]
)
def test_qd_is_a_velocity_unless_it_is_a_desired_position_or_zero(tmp_path, qd, has_velocities):
    path = write(tmp_path, as_text({"t": TIMES_S} | numbered(q=POSITIONS, qd=qd, tau=TORQUES)))
    assert_motion(read(path), has_velocities=has_velocities)


def rtde(**changes):
    signals = {"target_q": SIX + 1, "target_qd": SIX, "target_current": SIX + 2, "target_moment": 9 * SIX}
    signals |= {"actual_q": SIX, "actual_qd": 2 * SIX, "actual_current": 3 * SIX, "actual_TCP_force": 4 * SIX}
    signals = {name: matrix for name, matrix in (signals | changes).items() if matrix is not None}
    return as_text({"timestamp": 8185 + TIMES_S} | numbered(**signals), " ").replace("\n", "\r\r\n")


@pytest.mark.usefixtures("chunks")
def test_rtde_s_currents_need_scales_and_its_order_is_known(tmp_path):
    path, units = write(tmp_path, rtde()), {"ur_elbow_joint": "rad", "ur_shoulder_pan_joint": "rad"}
    with pytest.raises(ValueError, match=r"'actual_current_2' is a motor current.*--torque-scale"):
        read(path, units)
    recording = read(path, units, torque_scales=[10, -20])
    np.testing.assert_array_equal(np.c_[recording.positions, recording.velocities / 2], SIX[:, [2, 0, 2, 0]])
    np.testing.assert_allclose(recording.torques, 3 * SIX[:, [2, 0]] * [10, -20])


def test_rtde_s_modelled_moment_is_no_measurement_but_its_torque_is(tmp_path):
    units = dict.fromkeys(UR, "rad")
    with pytest.raises(ValueError, match="maker's model"):
        read(write(tmp_path, rtde(actual_current=None)), units, torque_scales=[1])
    recording = read(write(tmp_path, rtde(actual_current_as_torque=5 * SIX)), units)
    np.testing.assert_array_equal(recording.torques, 5 * SIX)


def test_a_ur_s_small_efforts_may_be_amperes(tmp_path):
    def save(efforts):
        stamps = STAMPS_NS.tolist()
        return write(
            tmp_path, rostopic((t, t, UR, q, [], e) for t, q, e in zip(stamps, SIX, efforts, strict=True))
        )

    units = dict.fromkeys(UR, "rad")
    with pytest.raises(ValueError, match=r"may be amperes.*--torque-scale"):
        read(save(SIX), units)
    np.testing.assert_array_equal(read(save(SIX), units, torque_scales=[12]).torques, 12 * SIX)
    np.testing.assert_array_equal(read(save(50 * SIX), units).torques, 50 * SIX)


def test_scales_apply_to_amperes_whatever_unit_the_current_is_in(tmp_path):
    columns = {name: values for name, values in WIDE.items() if "effort" not in name}
    columns |= {f"{joint} current (mA)": 100 * TORQUES[:, n] for n, joint in enumerate(JOINTS)}
    assert_motion(read(write(tmp_path, as_text(columns)), torque_scales=[10, 10, 10]))


def with_cell(line, column, text):
    rows = [row.split(",") for row in CLEAN.splitlines()]
    rows[line - 1][column] = text
    return rows_as_text(rows)


@pytest.mark.usefixtures("chunks")
@pytest.mark.parametrize("gap", ["", "nan", "#N/A"])
def test_a_row_with_a_gap_is_left_out_and_reported(tmp_path, gap):
    recording = read(write(tmp_path, with_cell(42, 8, gap)))
    assert_motion(recording, np.arange(60) != 40)
    assert "the first is row 41" in recording.notes[0]


@pytest.mark.usefixtures("chunks")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_cell(42, 8, "oops"), "'elbow_effort': line 42 has 'oops'"),
        (with_cell(42, 8, "true"), "'elbow_effort': line 42 has 'true'"),
        (with_cell(42, 8, "1,234"), "line 42 has '1,234'"),
        (with_cell(42, 8, "1;2").replace(";", ","), "line 42 has 11 cells"),
        (CLEAN + CLEAN, "time goes back by .* at row 61"),
        (CLEAN.replace("time", "step"), "needs a column named time"),
        (as_text(WIDE | {"time": np.arange(60) * 2}), "2 s apart.*'time \\(ms\\)'"),
        (as_text(WIDE | {"time": ["1.7E+18"] * 60}), "digits lost"),
        (as_text(WIDE | {"lift_effort": [0] * 60}), "effort of lift is zero"),
        (as_text(WIDE | {"lift_effort": [""] * 60}), "effort of lift is empty"),
        (CLEAN.replace("lift_effort", "lift_heat"), "no effort of lift"),
        (CLEAN.replace("elbow_effort", "elbow_effort (A)"), "--torque-scale"),
        (CLEAN.replace("elbow_effort", "elbow_effort (%)"), "--torque-scale"),
        (CLEAN.replace("elbow_effort", "elbow_effort (N)"), "effort of elbow is in N·m"),
        (CLEAN.replace("_position", "_position_ticks"), "is in 'ticks'"),
        ("# Efforts in mA\n" + CLEAN, "line 1 mentions 'mA'"),
        (as_text({"t": TIMES_S} | wide_columns("panda_joint{n}_{quantity}")), "no position of base_yaw"),
        (rostopic(messages(has_velocities=False)), "no effort"),
        (FORMS["rostopic"].replace("lift,base_yaw,", "lift,,", 1), "line 2 does not have one number"),
        (FORMS["a row for each joint"].replace(f",{TORQUES[0, 0]}", ",(1.5)"), r"line 2 has '\(1.5\)'"),
        (
            FORMS["rostopic"]
            .replace(",,lift,", ",,,")
            .replace(",,elbow,", ",,,")
            .replace(",,base_yaw,", ",,,"),
            "line 2",
        ),
        (CLEAN.splitlines()[0], "fewer than two rows"),
        ("", "empty"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_bad_text_gets_a_message_that_names_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(write(tmp_path, text))


@pytest.mark.parametrize("scales", [[1, 2], [1, 0, 1], [np.nan]])
def test_bad_scales_are_refused(tmp_path, scales):
    with pytest.raises(ValueError, match="--torque-scale needs"):
        read(write(tmp_path, CLEAN), torque_scales=scales)


@pytest.mark.parametrize("digits", ["%.6f", "%.8e"])
@given(n_lost=st.integers(2, 80))
def test_a_last_row_that_was_cut_anywhere_is_dropped_and_reported(tmp_path_factory, digits, n_lost):
    np.savetxt(text := io.StringIO(), np.c_[*WIDE.values()], digits, ",", header=",".join(WIDE), comments="")
    path = write(tmp_path_factory.getbasetemp(), text.getvalue()[:-n_lost])
    assert_motion(recording := read(path), slice(-1))
    assert recording.notes == ("The last row, on line 61, was cut off and is left out.",)
    plain = read_recording(path, outputs="*effort")
    assert (len(plain.outputs), plain.cut_off_line) == (59, 61)


@pytest.mark.parametrize("n_lost", [4, 9, 30, 70, 100])
@pytest.mark.parametrize("printed", [rostopic, ros2_echo])
def test_a_last_message_that_was_cut_is_dropped_and_reported(tmp_path, printed, n_lost):
    recording = read(write(tmp_path, printed(messages())[:-n_lost]))
    assert_motion(recording, slice(-1))
    assert "was cut off" in recording.notes[0]


def test_a_number_that_lost_only_its_exponent_is_noticed(tmp_path):
    text = as_text(WIDE | {"lift_effort": np.r_[np.linspace(-0.01, -1e-3, 59) / 7, -1e-4 / 7]})
    assert len(read(write(tmp_path, text.removesuffix("e-05\n"))).torques) == 59


@pytest.mark.parametrize(
    "clocks",
    [
        {"%time": ARRIVALS_NS, "field.header.seq": range(60), "field.header.stamp": STAMPS_NS},
        {"__time": ARRIVALS_NS / 1e9, "/arm/header/seq": range(60), "/arm/header/stamp": STAMPS_NS / 1e9},
        {"/arm/header/stamp/nanosec": STAMPS_NS % 10**9, "/arm/header/stamp/sec": STAMPS_NS // 10**9},
        {"timestamp": 8185 + TIMES_S, "actual_execution_time": TIMES_S % 0.1},
    ],
)
def test_plain_fit_takes_stamps_and_counters_for_time(tmp_path, clocks):
    recording = read_recording(write(tmp_path, as_text(clocks | numbered(q=POSITIONS, tau=TORQUES))))
    assert recording.input_names == ["q_0", "q_1", "q_2"]
    assert recording.rate_hz == pytest.approx(1 / np.median(np.diff(TIMES_S)), rel=1e-4)


def test_plain_fit_keeps_inputs_that_only_look_like_time(tmp_path):
    columns = dict(zip(["T (K)", "t (mm)", "us"], POSITIONS.T, strict=True))
    assert read_recording(write(tmp_path, as_text(columns | {"tau": TORQUES[:, 0]}))).input_names == list(
        columns
    )


def test_plain_fit_says_that_a_row_was_cut_off(tmp_path, command):
    code, printed = command("fit", write(tmp_path, CLEAN[:-20]), "--outputs", "*effort")
    assert code == 0
    assert "line 61, was cut off" in printed
