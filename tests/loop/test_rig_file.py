import pytest
from rig_samples import edited, load, path_of

import hil
from hil.rig_files import built_in_rigs, copy_rig


def change(path, value):
    def edit(data):
        *tables, key = path
        for table in tables:
            data = data[table] if isinstance(data, list) else data.setdefault(table, {})
        if value is None:
            del data[key]
        else:
            data[key] = value

    return edit


def one_bus(data):
    for joint in data["joints"]:
        joint["drive"]["link"] = "shoulder"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            change(["joints", 3, "torque_limt"], 5),
            "joints.elbow.torque_limt: unknown key; did you mean torque_limit",
        ),
        (change(["Rate_Hz"], 100), "Rate_Hz: unknown key; did you mean rate_hz"),
        (change(["joints", 3, "drive", "nod"], 5), "joints.elbow.drive.nod: unknown key; did you mean node"),
        (change(["guard", "kp"], 5), "guard.kp: this key does not belong here"),
        (change(["joints", 3, "kp"], None), "joints.elbow.kp: missing; add it"),
        (change(["joints", 3, "kp"], float("nan")), "joints.elbow.kp: must be a finite number"),
        (change(["joints", 3, "speed_limit"], -1), "joints.elbow.speed_limit: must be greater than 0"),
        (change(["joints", 3, "position_limits"], [1, 0]), r"joints.elbow: position_limits must be \[lowest"),
        (change(["joints", 3, "drive", "profile"], "cia407"), "joints.elbow.drive: 'profile' must be one of"),
        (
            change(["joints", 3, "drive", "link"], "leg"),
            "joints.elbow.drive.link: choose one of shoulder, wrist",
        ),
        (change(["joints", 3, "drive", "node"], 1), "shoulder_flexion and elbow both use identifier 0x201"),
        (
            change(["joints", 3, "drive", "torque_scale"], 1e-9),
            "joints.elbow.torque_limit: the drive's frames reach",
        ),
        (change(["joints", 3, "drive", "encoder_period"], 1), "would be ambiguous"),
        (change(["joints", 3, "name"], "wrist"), "'wrist' is used twice"),
        (change(["links", "wrist", "interface"], "pcan"), "some are mocks and some are real"),
        (change(["links", "wrist", "interface"], "udp_multicast"), "whole local network"),
        (change(["model"], "absent.xml"), "model: there is no file"),
        (change(["format"], 3), "upgrade lwpr-hil"),
        (change(["format"], None), "format = 2"),
        (one_bus, "7 drives at 480 Hz need 112% of the bus.* lower rate_hz to 341"),
    ],
)
def test_errors_name_the_key_and_the_cure(edit, message):
    with pytest.raises(ValueError, match=message):
        edited("arm", edit)


def test_bus_load_matches_a_count_of_bits():
    bits_per_cycle = 4 * ((55 + 60) + (55 + 80) + (55 + 20)) + 55
    assert load("arm").plans()[0].load == pytest.approx((bits_per_cycle * 480 + 4 * 65 * 4) / 1e6)


def test_slcan_at_loop_rates_is_refused():
    with pytest.raises(ValueError, match="slcan needs a serial line of"):
        load("desk_arm", links={"motors": {"interface": "slcan", "channel": "/dev/null"}})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            change(["joint_defaults", "drive", "command"], "Cmd"),
            "has no message 'Cmd'; it has Command, Reply",
        ),
        (change(["joint_defaults", "drive", "constants"], {"kq": 1}), "has no signal 'kq'"),
        (lambda data: data["joint_defaults"]["drive"].pop("watchdog_s"), r"turn.drive.watchdog_s: missing"),
        (change(["joint_defaults", "drive", "dbc"], "desk_arm.urdf"), "not a valid DBC file"),
        (
            change(
                ["joint_defaults", "drive", "constants"],
                {"position": 12.5, "velocity": 50, "kp": 500, "kd": 5},
            ),
            "could equal the special frame",
        ),
    ],
)
def test_dbc_mistakes_are_found_at_start_up(edit, message):
    with pytest.raises(ValueError, match=message):
        edited("desk_arm", edit)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (change(["joints", 3, "name"], "knee"), "joints.knee: the model has no joint of this name"),
        (change(["joints", 3, "kind"], "slide"), "joints.elbow.kind: in the model it is a hinge"),
        (change(["hand"], "foot"), "no site or body named 'foot'"),
        (change(["model"], "arm.toml"), "not a valid MJCF or URDF"),
        (change(["learner", "options"], {"w_gne": 1}), "learner.options: .* did you mean 'w_gen'"),
        (change(["joints", 3, "speed_limit"], 0.3), "task: elbow .* beyond its speed_limit"),
    ],
)
def test_the_model_and_task_are_checked_against_the_joints(edit, message):
    with pytest.raises(ValueError, match=message):
        hil.run_task(edited("arm", edit), 3, fast=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"rate_hz = 4,5", "not valid TOML.*line 1"),
        ("format = 1".encode("utf-16"), "not UTF-8"),
        (b"#" * 2**21, "1 MiB"),
    ],
    ids=["syntax", "encoding", "size"],
)
def test_unreadable_files_are_explained(tmp_path, content, message):
    (tmp_path / "rig.toml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        hil.load_rig(tmp_path / "rig.toml")


@pytest.mark.parametrize("name", built_in_rigs())
def test_a_copied_rig_stands_alone_even_when_saved_by_windows(tmp_path, name):
    rig_file = copy_rig(name, tmp_path)[0]
    rig_file.write_text(path_of(name).read_text(), encoding="utf-8-sig", newline="\r\n")
    copied = hil.load_rig(rig_file)
    assert copied.model.parent == tmp_path
    assert copied.model_dump_json().replace(str(tmp_path), "") == load(name).model_dump_json().replace(
        str(path_of(name).parent), ""
    )
    with pytest.raises(FileExistsError):
        copy_rig(name, tmp_path)
