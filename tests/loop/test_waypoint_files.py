"""Waypoint files are read as they are meant, or refused with the cause."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig_samples import load

import hil
from hil.waypoints.file import read_waypoints
from hil_tools.export import choose_signals, cycles_between, write_csv

JOINTS = {"a": "rad", "left_b": "rad"}
TIMES_S, POSITIONS = [0, 0.25], [[0.5, -1], [0.5, 2]]
RADIANS = "0,0.5,-1\n0.25,0.5,2\n"
DEGREES = "0,28.64788976,-57.29577951\n0.25,28.64788976,114.591559\n"
HEADER = "time,a,left_b\n"
JOINT_STATE = (
    "%time,field.header.stamp,field.header.frame_id,field.name0,field.name1,field.position0,field.position1\n"
)
TRAJECTORY = "%time,field.header.stamp,field.joint_names0,field.joint_names1," + ",".join(
    f"field.points{n}.{field}" for n in range(2) for field in ("positions0", "positions1", "time_from_start")
)
MESSAGE = "\n9,0,left_b,a,-1,0.5,0,2,0.5,250000000"


def read(folder, text, joints=JOINTS):
    (folder / "motion.csv").write_bytes(text.encode())
    return read_waypoints(folder / "motion.csv", joints)


def stamped(heading, first, second):
    return f"{heading},a,left_b\n{first},0.5,-1\n{second},0.5,2\n"


SAME = {
    "clean": HEADER + RADIANS,
    "a spreadsheet": "\ufeffMy motion\r\n\r\nLeft B;Time (ms);A\r\n-1;0;0,5\r\n\r\n2;250;0,5\r\n",
    "tabs and a note": "t\tnote\ta [deg]\tleft_b_rad\n3\tx\t28.64788976\t-1\n3.25\ty\t28.64788976\t2\n",
    "spaces": "# time (s)  a (deg)  left_b (deg)\n" + DEGREES.replace(",", "   "),
    "a row of units": HEADER + "s,deg,deg\n" + DEGREES,
    "units in brackets": HEADER + "[sec],(°),[Degrees]\n" + DEGREES,
    "units above": "s,deg,deg\n" + HEADER + DEGREES,
    "units in a comment": HEADER + "# units: s, deg, deg\n" + DEGREES,
    "units in a title": "Joint angles in degrees\n" + HEADER + DEGREES,
    "units as a setting": "Units,deg,\n" + HEADER + DEGREES,
    "units at the end": HEADER + DEGREES + "# all angles are in degrees\n",
    "a column of units": "time,a,left_b,unit\n" + DEGREES.replace("\n", ",deg\n"),
    "time in a comment": "# time in ms, angles in rad\n" + stamped("time", 0, 250),
    "harmless titles": "7 degrees of freedom, 21 °C\nSampled every 250 ms\n" + HEADER + RADIANS,
    "spelled units": "Time in seconds,a_degrees,leftB°\n" + DEGREES,
    "more spellings": "t/s,a / deg,leftBDeg\n" + DEGREES,
    "a row commented out": HEADER + "# 0,9,9\n" + RADIANS,
    "numbered labels": "point,time,a,left_b\n#1,0,0.5,-1\n#2,0.25,0.5,2\n",
    "epoch s": stamped("timestamp", "1700000000.000000001", "1700000000.250000001"),
    "epoch ms": stamped("timestamp", 1700000000000, 1700000000250),
    "epoch us": stamped("timestamp", 1700000000000000, 1700000000250000),
    "epoch ns": stamped("timestamp", 1700000000000000127, 1700000000250000127),
    "ISO": stamped("time", "2024-03-31T01:59:59.9+01:00", "2024-03-31T03:00:00.15+02:00"),
    "time of day": stamped("time", "12:59:59.9", "13:00:00.15"),
    "sec and nanosec": stamped("header.stamp.sec,header.stamp.nanosec", "17,900000000", "18,150000000"),
    "secs and nsecs": stamped("secs,nsecs", "17,900000000", "18,150000000"),
    "time_from_start": stamped("timestamp,time_from_start", "5,1", "6,1.25"),
    "pandas' index": stamped(",time", "0,0", "1,0.25"),
    "pandas' dates": stamped("", "2024-01-01 00:00:00.000", "2024-01-01 00:00:00.250"),
    "pandas' durations": stamped("", "0 days 00:00:00", "0 days 00:00:00.250000"),
    "JointState": JOINT_STATE + "5,1000000000,,left_b,a,-1,0.5\n7,1250000000,,left_b,a,2,0.5\n",
    "JointState with no stamps": JOINT_STATE + "0,0,,left_b,a,-1,0.5\n250000000,0,,left_b,a,2,0.5\n",
    "JointTrajectory": TRAJECTORY + MESSAGE,
    "PlotJuggler": "__time,/imu/x,/joint_states/a/effort,/joint_states/a/position,/joint_states/left_b/position\n"
    "9.9,1,,,\n10,,7,0.5,-1\n10.1,1,,,\n10.25,,7,0.5,2\n",
    "MoveIt": "time_from_start,a_pos,a_vel,left_b_pos,left_b_vel,\n0,0.5,0,-1,0,\n0.25,0.5,0,2,0,\n",
}


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_same_motion(tmp_path, form):
    waypoints = read(tmp_path, SAME[form])
    np.testing.assert_allclose(waypoints.times_s, TIMES_S, rtol=0, atol=1e-12)
    np.testing.assert_allclose(waypoints.positions, POSITIONS)


REFUSED = [
    ("time,a,c\n0,1,2\n", "one column named left_b"),
    ("time,a,left_b_mm\n0,1,2\n", "the unit must be one of rad, deg"),
    ("time,a,left_b (turns)\n0,1,2\n", "the unit must be"),
    (HEADER + "s,deg,counts\n" + DEGREES, "'counts': the unit must be"),
    (HEADER + "s,deg,\n" + DEGREES, "line 2 mentions 'deg'.*'left_b'"),
    ("time,a (rad),left_b\ns,deg,deg\n" + DEGREES, "another unit"),
    ("Angles in degrees\ntime,a (rad),left_b (rad)\n" + DEGREES, "line 1 says 'degrees'"),
    ("# angles converted from degrees to radians\n" + HEADER + RADIANS, "line 1 mentions"),
    ("# left_b angle in degrees\n" + HEADER + RADIANS, "line 1 mentions"),
    ("A step of 1.5 deg\n" + HEADER + RADIANS, "line 1 mentions"),
    (HEADER + "0,1,2\n1,,2\n", "line 3 has an empty cell"),
    (HEADER + "0,,\n" + RADIANS, "line 2 has an empty cell"),
    (HEADER + "0,x,y\n" + RADIANS, "line 2 has 'x'"),
    (HEADER + "0,1\n" + RADIANS, "line 2 has 2 cells"),
    (HEADER + RADIANS + "#REF!,1,2\n", "line 4 has '#REF!'"),
    (HEADER + RADIANS + "Total,1,2\n", "line 4 has 'Total'"),
    (HEADER + RADIANS + HEADER + RADIANS, "goes back at line 5"),
    (HEADER + RADIANS + "time,left_b,a\n1,2,3\n", "line 4"),
    ("0,1,2\n" + HEADER + RADIANS, "line 1 is a row of numbers above the header"),
    ("time\ta\tleft_b\n0\t1\t2\n1,000\t1\t2\n", "may group thousands"),
    ("time;a;left_b\n0;0,5;2\n1.000;1;2\n", "one decimal mark"),
    (stamped("time", 0, 2000), "milliseconds"),
    (stamped("time", 1700000000000, 1700010000000), "nanoseconds"),
    (stamped("time (s)", 1700000000000000000, 1700000000250000000), "check its unit"),
    (stamped("time", "1.7E+18", "1.7E+18"), "digits lost"),
    (stamped("time", 45352.5, 45352.500012), "count of days"),
    (stamped("time", "01/02/2024 10:00:00", "01/02/2024 10:00:01"), "ambiguous"),
    (stamped("time_s,time_ms", "0,0", "1,1000"), "has 2: time_s, time_ms"),
    (stamped("", 0, 0.25), "index_label"),
    ("time,a_desired,a_actual,left_b\n0,1,2,3\n", "'a_desired', 'a_actual'; keep one"),
    ("time,a_desired,left_b_actual\n0,1,2\n", "different kinds"),
    ("timestamp target_q_0 target_q_1 actual_q_0 actual_q_1\n5 1 2 1 2\n", "order is never guessed"),
    ("__time,/joint_states/position.0,/joint_states/position.1\n5,1,2\n", "order is never guessed"),
    (JOINT_STATE + "1,1,,a,left_b,1,2\n2,2,,left_b,a,2,1\n", "line 3 names the joints left_b, a"),
    (TRAJECTORY + 2 * MESSAGE, "exactly one JointTrajectory"),
    (RADIANS, "no header such as 'time,a,left_b'"),
    (HEADER, "no waypoints"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_bad_or_ambiguous_file_names_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_a_slide_is_in_metres(tmp_path):
    assert read(tmp_path, "time,a\ns,mm\n0,20\n", {"a": "m"}).positions == 0.02
    with pytest.raises(ValueError, match="the unit must be one of m, mm"):
        read(tmp_path, "time,a (deg)\n0,1\n", {"a": "m"})


def test_similar_names_are_kept_apart(tmp_path):
    joints = dict.fromkeys(["j1", "j11", "j1_1", "j1_pos"], "rad")
    waypoints = read(tmp_path, "time,J1_pos,J1 1,J11,J 1\n0,4,3,2,1\n", joints)
    np.testing.assert_array_equal(waypoints.positions, [[1, 2, 3, 4]])


def test_derivatives_take_their_own_unit_or_their_positions(tmp_path):
    text = "t,a_deg,a_vel,left_b,left_b (rpm),left_b_acc_deg_s2\n0,0,90,0,60,180\n1,0,,0,0,0\n2,0,5,0,5,5\n"
    waypoints = read(tmp_path, text)
    np.testing.assert_allclose(waypoints.velocities.filled(-1), [[np.pi / 2, 2 * np.pi], [-1, 0], [0, 0]])
    np.testing.assert_allclose(waypoints.accelerations.filled(-1), [[-1, np.pi], [-1, 0], [0, 0]])


def test_a_recorded_joint_state_is_read_whole(shared):
    path = shared / "cases" / "files" / "rostopic-stamps-as-inputs" / "joint_states.csv"
    waypoints = read_waypoints(path, {"pitch": "rad", "yaw": "rad"})
    np.testing.assert_allclose(waypoints.times_s, np.arange(2400) / 50, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(
        waypoints.positions, np.loadtxt(path, delimiter=",", skiprows=1, usecols=(7, 6))
    )


def test_an_exported_log_is_read_once_the_cures_are_followed(tmp_path):
    rig, path = load("desk_arm"), tmp_path / "run.csv"
    hil.run_task(rig, 0.5, fast=True, log=tmp_path / "run.mcap")
    log = hil.Log(tmp_path / "run.mcap")

    def exported(signals, start_s):
        write_csv(path, log, choose_signals(log, signals), cycles_between(log.blocks(), start_s, np.inf))
        return read_waypoints(path, rig.units)

    with pytest.raises(ValueError, match="--signals position_desired"):
        exported("*", 0)
    with pytest.raises(ValueError, match="--start") as refusal:
        exported("position_desired", 0)
    start_s = float(str(refusal.value).split()[-1])
    expected = log["position_desired"][log["time_s"] >= start_s]
    np.testing.assert_array_equal(exported("position_desired", start_s).positions, expected)


@given(
    form=st.sampled_from(list(SAME)), place=st.floats(0, 1), junk=st.text(',;"#\n\t :.0e(-/\0', max_size=3)
)
def test_a_damaged_file_is_read_or_refused_cleanly(tmp_path_factory, form, place, junk):
    cut = int(place * len(SAME[form]))
    try:
        waypoints = read(tmp_path_factory.getbasetemp(), SAME[form][:cut] + junk + SAME[form][cut + 1 :])
    except ValueError as error:
        assert "motion.csv: " in str(error)  # noqa: PT017
        return
    assert np.isfinite(waypoints.positions).all()
    assert np.all(np.diff(waypoints.times_s) >= 0)
