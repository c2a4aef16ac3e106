import sys

import numpy as np
import pytest
from mcap_ros2.writer import Writer as McapWriter
from recorded_motion import ARRIVALS_NS, JOINTS, POSITIONS, STAMPS_NS, TIMES_S, assert_motion, messages, read
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from hil.recordings import recorded_joints

JOINT_STATE = "sensor_msgs/msg/JointState"
STORES = {True: get_typestore(Stores.ROS1_NOETIC), False: get_typestore(Stores.ROS2_HUMBLE)}


def write_bag(path, topics, storage="SQLITE3", little_endian=True):
    is_ros1 = path.suffix == ".bag"
    store = STORES[is_ros1]
    plugin = rosbag2.StoragePlugin[storage]
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin) as bag:
        for topic, contents in topics.items():
            connection = bag.add_connection(topic, JOINT_STATE, typestore=store)
            for count, (stamp, arrival, names, *arrays) in enumerate(contents):
                time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
                header = store.types["std_msgs/msg/Header"](*[count] * is_ros1, time, "base"[: count % 5])
                message = store.types[JOINT_STATE](header, names, *(np.array(each, float) for each in arrays))
                if is_ros1:
                    raw = store.serialize_ros1(message, JOINT_STATE)
                else:
                    raw = store.serialize_cdr(message, JOINT_STATE, little_endian=little_endian)
                bag.write(connection, arrival, raw)
    return path


def arm_alone(**options):
    return [each for each in messages(**options) if len(each[2]) == 3]


@pytest.mark.parametrize("has_velocities", [True, False])
@pytest.mark.parametrize(
    ("name", "storage", "inner"),
    [
        ("a.bag", "MCAP", ""),
        ("a", "SQLITE3", ""),
        ("a", "MCAP", ""),
        ("a", "SQLITE3", "a.db3"),
        ("a", "MCAP", "a.mcap"),
    ],
)
def test_an_arm_is_read_by_its_stamps_from_among_other_messages(
    tmp_path, name, storage, inner, has_velocities
):
    path = write_bag(tmp_path / name, {"/joint_states": messages("left/", has_velocities)}, storage) / inner
    recording = read(path)
    assert_motion(recording, has_velocities=has_velocities)
    assert recording.notes == ()
    assert set(recorded_joints(path)) == {"finger", *(f"left/{joint}" for joint in JOINTS)}


def test_big_endian_messages_are_read(tmp_path):
    assert_motion(read(write_bag(tmp_path / "a", {"/arm": messages()}, little_endian=False)))


def test_a_second_library_s_bag_is_read(tmp_path):
    definition = STORES[False].generate_msgdef(JOINT_STATE, ros_version=2)[0]
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = McapWriter(file)
        schema = writer.register_msgdef(JOINT_STATE, definition)
        for stamp, arrival, *fields in messages():
            header = {"stamp": {"sec": stamp // 10**9, "nanosec": stamp % 10**9}, "frame_id": "x"}
            message = dict(zip(["name", "position", "velocity", "effort"], fields, strict=True))
            writer.write_message("/joint_states", schema, message | {"header": header}, arrival, arrival)
        writer.finish()
    assert_motion(read(tmp_path / "a.mcap"))


def test_stamps_left_at_zero_give_way_to_the_time_of_arrival(tmp_path):
    recording = read(write_bag(tmp_path / "a.bag", {"/arm": [(0, *rest) for _, *rest in messages()]}))
    np.testing.assert_allclose(recording.times_s, (ARRIVALS_NS - ARRIVALS_NS[0]) / 1e9, rtol=0, atol=1e-12)
    assert "arrival" in recording.notes[0]


def test_a_message_that_is_not_stamped_yet_is_left_out(tmp_path):
    first, *others = arm_alone()
    recording = read(write_bag(tmp_path / "a.bag", {"/arm": [(0, *first[1:]), *others]}))
    assert_motion(recording, slice(1, None))
    assert "left out: 1," in recording.notes[0]


def test_a_message_that_was_overtaken_is_sorted_in(tmp_path):
    contents = arm_alone()
    contents[5] = (contents[5][0], contents[7][1] + 1, *contents[5][2:])
    assert_motion(read(write_bag(tmp_path / "a.bag", {"/arm": contents})))


def test_the_topic_that_measures_efforts_is_found_and_a_tie_is_the_user_s(tmp_path):
    doubled = [(*each[:5], [2 * effort for effort in each[5]]) for each in arm_alone()]
    topics = {
        "/joint_states": [(*each[:5], []) for each in arm_alone()],
        "/left/joint_states": messages(),
        "/left/joint_states_desired": doubled,
    }
    recording = read(write_bag(tmp_path / "a.bag", topics))
    assert_motion(recording)
    assert recording.notes[0].endswith("from /left/joint_states.")
    path = write_bag(tmp_path / "b.bag", {"/left": messages(), "/right": doubled})
    assert_motion(read(path, topic="left"))
    with pytest.raises(ValueError, match="/left, /right; choose one with --topic"):
        read(path)
    with pytest.raises(ValueError, match="no JointState on /arm, but on /left, /right"):
        read(path, topic="/arm")


@pytest.mark.parametrize("lift_topic", ["/arm", "/torso"])
def test_a_joint_with_its_own_publisher_is_interpolated_but_not_across_a_silence(tmp_path, lift_topic):
    topics = {"/arm": [], "/torso": []}
    for stamp, position in zip(STAMPS_NS.tolist(), POSITIONS[:, :2], strict=True):
        topics["/arm"].append((stamp, stamp, JOINTS[:2], position, [], [1, 2]))
    for offset_ms in [*range(-10, 200, 20), *range(400, 700, 20)]:
        stamp = int(STAMPS_NS[0]) + offset_ms * 10**6
        topics[lift_topic].append((stamp, stamp, ["lift"], [offset_ms / 1e3], [], [3]))
    recording = read(
        write_bag(
            tmp_path / "a.bag", {name: sorted(each, key=lambda m: m[0]) for name, each in topics.items()}
        )
    )
    known = (TIMES_S <= 0.19) | (TIMES_S >= 0.4)
    np.testing.assert_allclose(recording.positions, np.c_[POSITIONS[known, :2], TIMES_S[known]], atol=1e-12)
    assert any("lift come in rows of their own" in note for note in recording.notes)


@pytest.mark.parametrize(
    ("efforts", "message"),
    [([], "no effort of base_yaw"), ([0, 0, 0], "zero in every row"), ([np.nan] * 3, "empty")],
)
def test_efforts_that_were_not_measured_are_refused(tmp_path, efforts, message):
    with pytest.raises(ValueError, match=message):
        read(write_bag(tmp_path / "a.bag", {"/arm": [(*each[:5], efforts) for each in arm_alone()]}))


def test_another_robot_s_joints_are_never_taken_by_their_count(tmp_path):
    path = write_bag(
        tmp_path / "a.bag", {"/arm": [(*m[:2], ["joint1", "joint2", "joint3"], *m[3:]) for m in arm_alone()]}
    )
    with pytest.raises(ValueError, match=r"no position of base_yaw.*names are joint1, joint2, joint3"):
        read(path)


@pytest.mark.parametrize(
    ("name", "inner", "cure"), [("a.bag", "", "rosbag reindex"), ("a", "a.mcap", "mcap recover")]
)
def test_a_bag_that_was_cut_off_names_the_repair(tmp_path, name, inner, cure):
    path = write_bag(tmp_path / name, {"/arm": messages()}, "MCAP") / inner
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(ValueError, match=cure):
        read(path)


def test_without_rosbags_the_error_names_the_extra(tmp_path, monkeypatch):
    path = write_bag(tmp_path / "a.bag", {"/arm": messages()})
    monkeypatch.setitem(sys.modules, "rosbags.rosbag1", None)
    with pytest.raises(ValueError, match=r"pip install 'lwpr-hil\[ros\]'$"):
        read(path)
