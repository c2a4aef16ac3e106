"""`hil init` on models of our own. benchmarks.init runs it on published ones."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import uuid
from pathlib import Path

import mujoco
import numpy as np
import pinocchio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig_samples import PATIENT
from scipy.linalg import expm

import hil
from hil.init.buses import presets
from hil.init.text import RigText
from hil.log.tape import Tape
from hil.rig_files import BUILT_IN

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")

ARM, DESK_ARM = Path(__file__).with_name("arm.urdf"), BUILT_IN / "desk_arm.urdf"
MANUAL = Path(__file__).parents[2] / "docs" / "your-robot.md"


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return hil.init_rig(ARM, tmp_path_factory.mktemp("init") / "arm.toml")


@pytest.fixture
def init(tmp_path):
    def write(text, name="robot.xml", **options):
        (tmp_path / name).write_text(text)
        return hil.init_rig(tmp_path / name, tmp_path / "rig.toml", force=True, **options)

    return write


def test_the_models_values_are_taken_and_only_the_others_are_marked(arm):
    joints = {joint.name: joint for joint in arm.rig.joints}
    shoulder, finger, roll = joints["shoulder"], joints["left_finger"], joints["wrist_roll"]
    assert list(joints) == [
        "pan",
        "shoulder",
        "elbow",
        "wrist_roll",
        "wrist_pitch",
        "wrist_yaw",
        "left_finger",
    ]
    assert (shoulder.position_limits, shoulder.speed_limit, shoulder.torque_limit) == ((-2, 2), 2, 80)
    assert (shoulder.rotor_inertia, shoulder.dry_friction, shoulder.viscous_friction) == (0.3, 1.5, 0.7)
    assert (finger.kind, finger.viscous_friction, joints["pan"].torque_limit) == ("slide", 4, 80)
    assert (roll.position_limits, roll.speed_limit, arm.rig.hand) == ((-3.14, 3.14), 3, "tcp")
    assert 1 < roll.torque_limit < 40
    limits = {key for key in arm.guesses if "limit" in key}
    assert limits == {
        "joints.pan.position_limits",
        *(f"joints.wrist_roll.{key}" for key in ("position_limits", "speed_limit", "torque_limit")),
    }
    assert "joints.elbow.rotor_inertia" in arm.guesses
    assert "joints.shoulder.rotor_inertia" not in arm.guesses
    assert arm.path.read_text().count("# GUESS") == len(arm.guesses)
    assert not any(joint.holds_when_disabled or joint.mock for joint in arm.rig.joints)
    assert not {"guard", "learner", "mock"} & tomllib.loads(arm.path.read_text()).keys()


def test_the_rig_runs_and_learns_unedited(arm, seed):
    alone, learning = (
        hil.run_task(hil.load_rig(arm.path, learner={"name": name}), 10, fast=True, seed=seed)
        for name in ("none", "auto")
    )
    assert (alone.fault, alone.shortfalls, learning.fault, learning.shortfalls) == (None, (), None, ())
    assert learning.error_rms < alone.error_rms / 5


def growth_per_cycle(inertia, kp, kd):
    """The sampled loop's largest pole at 500 Hz, with a reply a cycle old, a filter and a lagging current."""
    n, period_s, lag_s, filter_s = len(kp), 1 / 500, 0.002, 0.002
    position, velocity, torque, command, seen, seen_before, estimate = np.eye(7 * n).reshape(7, n, -1)
    rates = np.vstack(
        [velocity, np.linalg.solve(inertia, torque), (command - torque) / lag_s, np.zeros((4 * n, 7 * n))]
    )
    filtered = estimate + period_s / (period_s + filter_s) * ((seen - seen_before) / period_s - estimate)
    feedback = -kp[:, None] * seen - kd[:, None] * filtered
    sampled = np.vstack([position, velocity, torque, feedback, position, seen, filtered])
    return np.abs(np.linalg.eigvals(expm(rates * period_s) @ sampled)).max()


def test_the_gains_are_stable_with_half_the_inertia_also_where_axes_line_up(arm, seed):
    model = pinocchio.buildModelFromUrdf(str(ARM))
    joints, data = arm.rig.joints, model.createData()
    kp, kd, rotors = np.array([(joint.kp, joint.kd, joint.rotor_inertia) for joint in joints]).T
    low, high = np.array([joint.position_limits for joint in joints]).T
    linkage = np.vstack([np.eye(7), -np.eye(7)[-1]])

    def inertia(pose):
        whole = pinocchio.crba(
            model, data, pinocchio.integrate(model, pinocchio.neutral(model), linkage @ pose)
        )
        return linkage.T @ whole @ linkage + np.diag(rotors)

    for pose in (np.zeros(7), *np.random.default_rng(seed).uniform(low, high, (20, 7))):
        assert growth_per_cycle(inertia(pose) / 2, kp, kd) < 1
    assert growth_per_cycle(inertia(np.zeros(7)) / 8, kp, kd) > 1  # Nor are they needlessly soft.


FOLDING_ARM = """<mujoco><compiler angle="radian"/>
<default><joint axis="0 1 0"/><geom type="capsule" size="0.03"/></default>
<worldbody><geom fromto="0 0 0.03 0 0 0.45"/><body pos="0 0 0.5">
  <joint name="shoulder" range="-0.5 {shoulder}"/><geom fromto="0 0 0 0.4 0 0"/>
  <body pos="0.4 0 0"><joint name="elbow" range="0 {elbow}"/><geom fromto="0 0 0 0.55 0 0"/></body>
</body></worldbody></mujoco>"""


@pytest.mark.parametrize(("shoulder", "elbow"), [(0.9, 5), (2.5, 1)], ids=["post", "floor"])
def test_home_is_clear_where_the_middle_of_the_ranges_is_not(init, shoulder, elbow):
    text = FOLDING_ARM.format(shoulder=shoulder, elbow=elbow)
    written = init(text)
    model = mujoco.MjModel.from_xml_string(
        text.replace("<worldbody>", '<worldbody><geom type="plane" size="0 0 1"/>')
    )
    data = mujoco.MjData(model)

    def gap_m(pose):
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        return min(mujoco.mj_geomDistance(model, data, fixed, 3, 1, None) for fixed in (0, 1))

    middle = model.jnt_range.mean(axis=1)
    assert gap_m(middle) < 0
    assert gap_m(written.rig.home) > 0.02
    assert (np.abs(written.rig.home - middle) < 0.36 * np.ptp(model.jnt_range, axis=1)).all()
    assert written.remarks == ()


# An offset wrist whose links are thicker than they are long, so that the first and the last are always close.
STUBBY_WRIST = """<mujoco><compiler angle="radian"/>
<default><joint axis="0 0 1" range="-3 3"/><geom type="capsule" size="0.05" density="300"/></default>
<worldbody><body pos="0 0 1"><joint name="elbow"/><geom fromto="0 0 0 0.6 0 0"/>
  <body pos="0.6 0 0"><joint name="pitch"/><geom fromto="0 0 0 0 0 0.07"/>
    <body pos="0 0 0.07"><joint name="yaw" axis="0 1 0"/><geom type="sphere" pos="0 0.08 0"/></body>
</body></body></worldbody></mujoco>"""


def test_home_leaves_room_for_the_sweep_between_parts_that_are_always_close(init, seed):
    rig = init(STUBBY_WRIST).rig
    hil.run_task(rig, 8, fast=True, seed=seed, listeners=[tape := Tape()])
    assert np.ptp(tape.rows()["position_desired"][:, 1]) > 0.65


PENDULUM = """<mujoco><compiler angle="radian"/><worldbody><body pos="0 0 1">
<joint name="swing" axis="0 1 0" range="-2 2" {joint}/><geom pos="0.5 0 0" size="0.05" mass="2"/>
</body></worldbody>{rest}</mujoco>"""


def test_mjcf_is_read_in_the_encoding_that_it_declares(tmp_path):
    text = '<?xml version="1.0" encoding="ISO-8859-1"?>' + PENDULUM.format(joint="", rest="")
    (tmp_path / "robot.xml").write_bytes(text.replace("swing", "épaule").encode("latin-1"))
    assert hil.init_rig(tmp_path / "robot.xml", tmp_path / "rig.toml").rig.joint_names == ["épaule"]


def test_a_weak_joint_gets_a_home_that_it_can_carry_and_keeps_its_limit(init, seed):
    written = init(PENDULUM.format(joint='actuatorfrcrange="-7 7"', rest=""))  # Held level, it takes 9.8 N·m.
    assert written.rig.joints[0].torque_limit == 7
    assert 9.81 * np.cos(written.rig.home[0]) < 3.5
    assert hil.run_task(written.rig, 5, fast=True, seed=seed).is_clean
    assert "too weak" in init(PENDULUM.format(joint='actuatorfrcrange="-1 1"', rest="")).remarks[0]


def test_home_is_not_beyond_a_pose_that_the_fallen_robot_cannot_pass(init, seed):
    """The middle of its range is almost upright, and it sinks through level, which takes 9.8 N·m."""
    text = PENDULUM.format(joint='actuatorfrcrange="-9 9"', rest="").replace("-2 2", "-4.6 2")
    written = init(text)
    rig = hil.load_rig(written.path, mock={"rested_s": 3})
    assert (written.remarks, 9.81 * np.cos(np.linspace(np.pi / 2, rig.home[0])).max() < 8) == ((), True)
    assert hil.run_task(rig, 5, fast=True, seed=seed).is_clean


def test_a_robot_that_cannot_rise_to_any_home_is_said_to_need_a_support(init):
    written = init(PENDULUM.format(joint='actuatorfrcrange="-9 9"', rest="").replace("-2 2", "-2.8 0.2"))
    assert "cannot lift the robot home" in written.remarks[0]


SPRUNG_WHEEL = """<mujoco><worldbody><body pos="0 0 1">
<joint name="spring" type="slide" range="-0.01 0.01" actuatorfrcrange="-{0} {0}"/><geom size="0.05" mass="10"/>
<body><joint name="wheel" axis="0 1 0"/><geom size="0.1" mass="2"/></body></body></worldbody></mujoco>"""


def test_a_joint_that_can_never_carry_its_weight_is_left_out_unless_it_is_named(init):
    written = init(SPRUNG_WHEEL.format(110))  # It weighs 118 N.
    assert written.rig.joint_names == ["wheel"]
    assert written.remarks == ("Left out, because in no pose can they carry their weight: spring.",)
    assert init(SPRUNG_WHEEL.format(110), joints=["*"]).rig.joint_names == ["spring", "wheel"]
    assert init(SPRUNG_WHEEL.format(125)).rig.joint_names == ["spring", "wheel"]


STICKY_ANKLE = """<robot name="leg"><link name="shin"/>
<link name="foot"><inertial><origin xyz="0.03 0 0"/><mass value="0.3"/>
  <inertia ixx="2e-4" iyy="2e-4" izz="2e-4" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="left:ankle.roll" type="revolute"><parent link="shin"/><child link="foot"/><origin xyz="0 0 1"/>
  <axis xyz="0 0 1"/><limit lower="-0.25" upper="0.25" effort="35" velocity="30"/></joint></robot>"""


def test_a_joint_that_friction_would_hold_swings_further_whatever_its_name(init, tmp_path, seed):
    rig = init(STICKY_ANKLE, "leg.urdf").rig
    assert rig.task.range_factors == {"left:ankle.roll": 2}
    assert hil.run_task(rig, 5, fast=True, seed=seed, log=tmp_path / "run.mcap").is_clean


@pytest.mark.parametrize(
    "actuator",
    [
        '<motor joint="swing" gear="50" ctrlrange="-1 1"/>',
        '<position joint="swing" kp="300" ctrlrange="-2 2" forcerange="-50 60"/>',
        '<motor tendon="cable" ctrlrange="-100 100"/>',
    ],
)
def test_mjcf_gives_its_torque_limit_rotor_friction_and_home(init, actuator):
    rest = f"""<tendon><fixed name="cable"><joint joint="swing" coef="0.5"/></fixed></tendon>
        <actuator>{actuator}</actuator><keyframe><key name="home" qpos="0.7"/></keyframe>"""
    (joint,) = init(
        PENDULUM.format(joint='armature="0.1" frictionloss="0.4" damping="0.2"', rest=rest)
    ).rig.joints
    assert (joint.torque_limit, joint.home) == (50, 0.7)
    assert (joint.rotor_inertia, joint.dry_friction, joint.viscous_friction) == (0.1, 0.4, 0.2)


def test_friction_that_the_motor_could_not_overcome_is_replaced_or_sets_the_speed(init):
    written = init(PENDULUM.format(joint='actuatorfrcrange="-40 40" frictionloss="35" damping="20"', rest=""))
    assert (written.rig.joints[0].dry_friction, written.rig.joints[0].speed_limit) == (4, 2)
    assert "35" in written.guesses["joints.swing.dry_friction"]


def test_a_joint_without_a_motor_is_left_out_unless_it_is_named(init):
    text = ARM.read_text().replace('effort="10" velocity="3"', 'effort="0" velocity="0"')
    written = init(text, "arm.urdf")
    assert "wrist_pitch" not in written.rig.joint_names
    assert written.remarks == ("Left out, because the model gives them no motor: wrist_pitch.",)
    assert init(text, "arm.urdf", joints=["wrist_pitch"]).rig.joint_names == ["wrist_pitch"]


def test_a_planar_base_is_left_out(init):
    written = init(
        DESK_ARM.read_text().replace('name="turn" type="revolute"', 'name="turn" type="planar"'), "a.urdf"
    )
    assert written.rig.joint_names == ["lift", "bend"]


def test_joints_picks_a_limb_by_names_and_patterns(command):
    status, result = command("init", ARM, "--joints", "elbow, wrist_*", "--joints", "right_finger", "--json")
    assert (status, result["rig"], result["hand"]) == (0, "arm.toml", "tcp")
    assert result["joints"] == ["elbow", "wrist_roll", "wrist_pitch", "wrist_yaw", "right_finger"]
    assert hil.run_task(hil.load_rig("arm.toml"), 2, fast=True).is_clean


@pytest.mark.parametrize("drive", presets())
def test_each_preset_gets_as_few_buses_as_carry_it_and_runs(drive, tmp_path):
    rig = hil.init_rig(ARM, tmp_path / "rig.toml", drive=drive).rig
    counts = [len(plan.joints) for plan in rig.plans()]
    assert rig.rate_hz == (500 if drive.startswith("cia402") else 480)  # Those want whole milliseconds.
    assert counts == {"odrive": [3, 2, 2], "moteus": [7]}.get(drive, [4, 3])
    assert {joint.drive.profile for joint in rig.joints} == {drive}
    assert hil.run_task(rig, 1.5, fast=True).is_clean


def test_xacro_is_named_as_it_is_and_the_pair_can_be_moved(tmp_path):
    text = DESK_ARM.read_text().replace('effort="18"', 'effort="${2 * strength}"')
    text = text.replace(
        '<robot name="desk_arm">',
        '<robot name="a" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:property name="strength" value="8"/>',
    )
    (folder := tmp_path / "old").mkdir()
    (folder / "arm.urdf.xacro").write_text(text)
    hil.init_rig(folder / "arm.urdf.xacro", folder / "rig.toml")
    rig = hil.load_rig(folder.rename(tmp_path / "new") / "rig.toml")
    assert (rig.model.name, rig.joints[0].torque_limit) == ("arm.urdf.xacro", 16)


@given(st.text("a \n\r\t\0\x1b\x7f\x85\u2028\"'\\#=[]é𝄞"))
def test_any_text_stays_text(text):
    rig = RigText()
    rig.comment(text)
    rig.key("model", text, remark=text)
    assert tomllib.loads(str(rig)) == {"model": text}


def test_names_from_the_model_and_the_file_add_no_keys(init):
    attack = "x\n[guard]\nstop_on_contact = false #'\\"
    text = DESK_ARM.read_text().replace('"tool"', f'"{attack}&quot;"'.replace("\n", "&#10;"))
    written = init(text, f"~{attack}.urdf")
    assert (written.rig.hand, written.rig.model.name) == (f'{attack}"', f"~{attack}.urdf")
    assert written.rig.guard.stop_on_contact


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.urdf"], "no such model file"),
        (["./"], "it is a folder"),
        (["empty.urdf"], "nothing to drive"),
        (["arm.urdf", "--joints", "knee"], "'knee' matches no joint that moves; the model has pan, shoulder"),
        (["arm.urdf", "--joints", ","], "name at least one"),
        (["arm.urdf", "--joints", "left_finger,right_finger"], "a mimic or equality"),
        (["arm.urdf", "--drive", "dbc"], "must be one of cia402-position, cia402-torque, cubemars"),
        (["arm.urdf", "--out", "arm.urdf", "--force"], "ends in .toml"),
        (["arm.urdf", "--out", "mine.toml"], "--force"),
        (["arm.urdf", "--out", "nowhere/rig.toml"], "folder is missing"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(command, tmp_path, arguments, cause):
    shutil.copy(ARM, tmp_path)
    (tmp_path / "empty.urdf").write_text('<robot name="a"><link name="base"/></robot>')
    (tmp_path / "mine.toml").write_text("# My own")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, result = command("init", *arguments, "--json")
    assert status == 2
    assert cause in result["error"]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_name_in_robot_descriptions_is_taken_from_its_cache(command, tmp_path, monkeypatch):
    """The repository there has no remote, so nothing can be downloaded."""
    pytest.importorskip("robot_descriptions")
    repository = tmp_path / "cache" / "SO-ARM100-ours" / "SO-ARM100"
    (folder := repository / "Simulation" / "SO101").mkdir(parents=True)
    shutil.copy(DESK_ARM, folder / "so101_new_calib.urdf")
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-b", "other"], ["add", "."], ["commit", "-m", "Add an arm"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    monkeypatch.setenv("ROBOT_DESCRIPTIONS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ROBOT_DESCRIPTION_COMMIT", "ours")

    assert "could not fetch so_arm101" in command("init", "so_arm101", "--json")[1]["error"]
    assert "did you mean so_arm101" in command("init", "so_arm_101", "--json")[1]["error"]
    subprocess.run([*git, "tag", "ours"], check=True)
    status, result = command("init", "so_arm101", "--json")
    del sys.modules["robot_descriptions.so_arm101_description"]
    assert (status, result["rig"], result["joints"]) == (0, "so_arm101.toml", ["turn", "lift", "bend"])

    monkeypatch.setitem(sys.modules, "robot_descriptions", None)
    assert "install robot_descriptions" in command("init", "ur5e", "--json")[1]["error"]


def test_the_commands_of_your_own_robot_run(command, tmp_path):
    """On the mock, and briefly. Only `ip` and the long measurement of `hil jitter` are left out."""
    (tmp_path / "arm.urdf").write_text(DESK_ARM.read_text().replace('"revolute"', '"fixed"', 2))
    lines = re.findall(r"^hil (?!jitter).*", MANUAL.read_text(), re.MULTILINE)
    assert lines[0].startswith("hil init")
    for line in lines:
        words = shlex.split(line, comments=True)[1:]
        if words[0] == "sim":  # The manual has named the real links by now.
            rig = Path("arm.toml")
            rig.write_text(
                rig.read_text().replace('= "mock"', f'= "virtual"\nchannel = "{uuid.uuid4().hex}"')
            )
        elif words[0] != "init" and len(words) > 1 and not hil.load_rig("arm.toml").is_mock:
            words += ["--mock", "--fast"] if words[0] == "run" else ["--mock"]
        if words[0] in ("run", "sim"):
            words += ["--seconds", 1 if "--fast" in words else 0.2]
        status, output = command(*words)
        # This computer may be unfit for real time.
        assert status == 0 or words == ["doctor"], f"{line}: {output}"
        if words[0] == "init":
            with Path("arm.toml").open("a") as file:
                file.write(
                    "[guard]\n" + "".join(f"{key} = {value}\n" for key, value in PATIENT["guard"].items())
                )
    assert hil.load_model("arm.dynamics").n_samples > 0
