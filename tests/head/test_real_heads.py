"""Heads as their models describe them, with Pinocchio's kinematics as the truth."""

import itertools
import re
import tomllib
from pathlib import Path

import numpy as np
import pinocchio
import pytest
from scipy.spatial.transform import Rotation

import hil
from benchmarks.made_heads import EYES, NECKS, head_rig, head_tables, make_head
from benchmarks.real_heads import ICUB, published
from hil.calibrate import find_zero, measure_gyro
from hil.head.geometry import ModelledHead, find_head
from hil.log.tape import Tape
from hil.rig.calibrated import calibrated
from hil.rig_files import parse_rig
from hil.tasks.gaze.eyes import eye_joints
from hil_tools.calibration_files import Destination

pytestmark = pytest.mark.filterwarnings("ignore:Joints that the rig does not list")


def frames(rig):
    """A function from the rig's positions to its links' placements in the base frame."""
    model = pinocchio.buildModelFromUrdf(str(rig.model))
    data = model.createData()

    def place(positions, *links):
        angles = dict(zip(rig.joint_names, positions, strict=True))
        if "left_tilt_joint" in angles:
            angles.setdefault("right_tilt_joint", -angles["left_tilt_joint"])  # Where it mimics.
        pinocchio.framesForwardKinematics(
            model, data, np.array([angles.get(name, 0.0) for name in model.names[1:]])
        )
        return [data.oMf[model.getFrameId(link)].copy() for link in links]

    return place


def calibrate(rig, folder):
    destination = Destination(rig, folder / "calibration.json")
    zero = find_zero(rig, fast=True, n_samples=50)
    destination.save_zero(zero, is_pan_stated=False)
    return zero, rig.model_copy(update={"calibration": destination.path})


def slips_rad(rig, rows, cameras, target_m, sight):
    """Each camera's RMS angle from the target."""
    place = frames(rig)
    seen = np.array(
        [[each.actInv(target_m) for each in place(row, *cameras)] for row in rows["position_true"][::8]]
    )
    return np.sqrt(np.mean(np.arccos(seen @ sight / np.linalg.norm(seen, axis=2)) ** 2, axis=0))


@pytest.mark.parametrize(("neck", "eyes"), list(itertools.product(NECKS, EYES)))
def test_the_geometry_is_the_models_in_any_frames(tmp_path, neck, eyes, seed):
    rng = np.random.default_rng([seed, *(neck + eyes).encode()])
    rig = head_rig(make_head(tmp_path, neck, eyes, rng))
    modelled, place = ModelledHead(rig.head, rig.axes, rig.model_file), frames(rig)
    positions = rng.uniform(-0.3, 0.3, len(rig.joints))
    (body,), (level, imu) = place(0 * positions, "level"), place(positions, "level", "imu")
    np.testing.assert_allclose(modelled.head.rotation(positions), body.actInv(level).rotation, atol=1e-7)
    np.testing.assert_allclose(modelled.sensor_axes("imu", "key"), level.actInv(imu).rotation, atol=1e-7)
    for mount, side in zip(modelled.eye_mounts(), ("left", "right"), strict=True):
        link, camera = place(positions, mount.body, f"{side}_camera")
        np.testing.assert_allclose(link.rotation @ mount.axes, camera.rotation, atol=1e-7)

    joints, moved = eye_joints(modelled.head), 0 * positions
    moved[joints.joints] = joints.per_slip @ [0.002, 0.001, -0.003, 0.001]  # Left and down are positive.
    sights = [body.rotation.T @ each.rotation[:, 0] for each in place(moved, "left_camera", "right_camera")]
    np.testing.assert_allclose(sights, [[1, 0.002, -0.001], [1, -0.003, -0.001]], atol=1e-5)


def test_a_pan_first_head_that_takes_positions_is_calibrated_and_steadies_both_eyes(tmp_path):
    head = make_head(tmp_path, "zy", "shared tilt", np.random.default_rng(0))
    tables = head_tables(head, {"tilt_joint": 0.25}, takes_positions=True)
    place = frames(parse_rig(tables))
    target_m = place(np.zeros(5), "level")[0].act(np.array([0.7, 0, 0]))
    tables["sensors"][2]["mock"] = {"eyes": ["left_camera", "right_camera"], "target_m": target_m.tolist()}
    tables["task"]["motion"] = "irregular"
    zero, rig = calibrate(parse_rig(tables), tmp_path)
    assert zero.unmeasured == ("pan_joint",)
    offsets_rad = {joint.name: joint.drive.position_offset for joint in calibrated(rig).joints}
    assert (offsets_rad["pan_joint"], offsets_rad["tilt_joint"]) == (0, pytest.approx(0.25, abs=0.008))

    result = hil.run_task(rig, 10, fast=True)
    late = result.summary.late
    assert result.is_clean
    assert (slips_rad(rig, late, ["left_camera", "right_camera"], target_m, [1, 0, 0]) < 0.015).all()
    body = place(np.zeros(5), "level")[0]
    heads = [body.actInv(place(row, "level")[0]).rotation for row in late["position_true"][::8]]
    angles = Rotation.from_matrix(heads).as_euler("YXZ")
    assert (np.ptp(angles, axis=0)[::2] > 0.1).all()
    np.testing.assert_allclose(late["head_motion"][::8, :3], angles, atol=0.03)


def test_a_joint_under_the_neck_counts_where_it_stands(tmp_path):
    """The swing is a waist that leans, and the tilt's range lies to one side of its zero."""
    head = make_head(tmp_path, "xyz", "tilt first", np.random.default_rng(1))._replace(eyes=())
    tables = head_tables(head, {"tilt_joint": 0.1, "pan_joint": -0.3}, takes_positions=True)
    joints = {joint["name"]: joint for joint in tables["joints"]}
    joints["swing_joint"]["home"] = 0.3
    joints["tilt_joint"] |= {"position_limits": [0.05, 0.38], "home": 0.1}
    tables["head"]["neck"] = ["pan_joint", "tilt_joint"]
    zero, rig = calibrate(parse_rig(tables), tmp_path)
    assert (np.abs(zero.offsets_rad - [0.1, -0.3]) < 4 * zero.offsets_std_rad).all()
    gyro = measure_gyro(rig, fast=True)
    (imu,) = frames(rig)(np.zeros(3), "imu")  # Without eyes, forward is the model's x.
    true_axes = imu.rotation @ Rotation.from_rotvec([0.02, -0.015, 0.03]).as_matrix()
    assert not gyro.problems
    np.testing.assert_allclose(gyro.axes, true_axes.T, atol=0.03)


def test_the_unedited_icub_calibrates_and_steadies_both_eyes_with_the_manuals_lines(shared, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/gaze.md").read_text()
    lines = tomllib.loads(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[0])
    offsets_rad = {"neck_pitch": -0.4, "neck_roll": 0.2, "neck_yaw": 0.5}
    tables = head_tables(ICUB._replace(model=shared / "robots/icub.urdf"), offsets_rad) | lines
    zero, rig = calibrate(parse_rig(tables), tmp_path)
    assert (np.abs(zero.offsets_rad - list(offsets_rad.values())) < 4 * zero.offsets_std_rad).all()
    result = hil.run_task(rig, 10, fast=True)
    assert result.is_clean
    # The file's Gazebo cameras look along each eye's z, and the head faces -x.
    centre_m = np.mean([eye.translation for eye in frames(rig)(np.zeros(6), "l_eye", "r_eye")], axis=0)
    slips = slips_rad(rig, result.summary.late, ["l_eye", "r_eye"], centre_m - [1, 0, 0], [0, 0, 1])
    assert (slips < 0.015).all()


def test_romeos_heavy_head_is_calibrated_though_it_sags_and_starts_with_its_chin_on_its_chest(tmp_path):
    offsets_rad = {"NeckPitch": 0.456, "HeadRoll": -0.143}
    zero, rig = calibrate(head_rig(dict(published())["romeo.urdf"], offsets_rad), tmp_path)
    assert zero.offsets_rad[1:] == pytest.approx(list(offsets_rad.values()), abs=0.01)
    assert not measure_gyro(rig, fast=True).problems


def test_the_heads_motion_keeps_clear_of_a_post_beside_its_nose(tmp_path):
    """The nose is a ball 0.3 m ahead of the pan axis. It touches the post at a pan of -0.2 rad."""
    model = hil.load_rig("gaze").model.read_text()
    post = '<geom type="capsule" size="0.015 1" pos="0.2866 -0.0887 0"/>'
    model = model.replace("<worldbody>", f"<worldbody>{post}")
    model = re.sub('(<body name="head".*?>)', r'\1<geom size="0.015" pos="0.3 0 0" mass="0"/>', model)
    (tmp_path / "head.xml").write_text(model)
    rig = hil.load_rig("gaze").model_copy(update={"model": tmp_path / "head.xml"})
    tape = Tape("position_desired")
    assert hil.run_task(rig, 8, fast=True, listeners=[tape]).fault is None
    pans_rad = tape.rows()["position_desired"][-4 * 480 :, 2]
    assert -0.2 < pans_rad.min() < -0.05


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"neck": ["nod"]}, "head.neck: 'nod' must be one of this rig's hinges"),
        ({"neck": ["pan_joint", "left_pan_joint", "right_pan_joint"], "eyes": []}, "different branches"),
        ({"neck": ["pan_joint", "tilt_joint"]}, "must be the two joints between the neck and an eye"),
        ({"eyes": [["left_pan_joint", "right_pan_joint"]]}, "must be the two joints between"),
        ({"eyes": [["left_pan_joint", "eyes_tilt_joint"]] * 2}, "both pairs are the same"),
        (
            {"eyes": [["right_pan_joint", "eyes_tilt_joint"], ["left_pan_joint", "eyes_tilt_joint"]]},
            "left eye first",
        ),
        ({"neck": ["pan_joint"], "eyes": [["pan_joint", "tilt_joint"]]}, "named once"),
        ({"forward": [0, 0, 1]}, "a level direction"),
    ],
)
def test_a_mistake_in_the_heads_table_is_named(tmp_path, changes, message):
    tables = head_tables(make_head(tmp_path, "zyx", "shared tilt", np.random.default_rng(0)))
    tables["head"] |= changes

    def read():
        rig = parse_rig(tables)
        find_head(rig.head, rig.axes, rig.model_file)

    with pytest.raises(ValueError, match=message):
        read()


@pytest.mark.parametrize(
    ("body", "message"), [("left_camera", "fixed in the head"), ("imo", "nearest are imu")]
)
def test_a_sensor_that_is_not_in_the_head_is_refused(tmp_path, body, message):
    head = make_head(tmp_path, "zyx", "shared tilt", np.random.default_rng(0))
    with pytest.raises(ValueError, match=rf"sensors\.gyro\.body: .*{message}"):
        calibrated(head_rig(head._replace(imu=body)))


def test_a_rig_without_a_model_has_the_built_in_heads_axes():
    rig = hil.load_rig("gaze")
    modelled, plain = (
        find_head(rig.head, rig.axes, each.model_file)
        for each in (rig, rig.model_copy(update={"model": None}))
    )
    np.testing.assert_allclose(modelled.chain.axes, plain.chain.axes, atol=1e-12)
    np.testing.assert_allclose(eye_joints(modelled).per_slip, eye_joints(plain).per_slip, atol=1e-12)
    np.testing.assert_allclose(eye_joints(plain).per_slip, np.eye(4), atol=1e-12)
