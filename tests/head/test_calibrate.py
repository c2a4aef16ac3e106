"""`hil calibrate` on the mock head, whose true errors are in its rig file."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from misdescribed_head import LIMITS_RAD, head, misdescribe, true_angles
from scipy.spatial.transform import Rotation

import hil
from hil.assembly import probe
from hil.calibrate import find_zero, learn_orientation, measure_gyro
from hil.calibrate.zero import _with_unknown_zero
from hil.head.calibration import load_calibration
from hil.log.tape import Tape
from hil.rig.calibrated import calibrated
from hil.rig_files import BUILT_IN, copy_rig
from hil_calib import AlignmentError, OrientationMap

SAMPLE = Path(__file__).parents[1] / "samples/calibration-v1.json"
OFFSETS_RAD = [0.3, -0.2, 0.4]


@pytest.fixture
def rig_file(tmp_path, command):
    return copy_rig("gaze", tmp_path)[0]


def edit(rig_file, old, new):
    assert old in rig_file.read_text()
    rig_file.write_text(rig_file.read_text().replace(old, new))


@pytest.fixture
def calibrate(command):
    def run(*words, exit_code=0):
        code, printed = command("calibrate", *words)
        assert code == exit_code, printed
        return printed

    return run


def test_the_rig_applies_the_zero_and_the_gyro_that_were_measured(calibrate, rig_file):
    edit(rig_file, "encoder_offset = 0.3", "encoder_offset = -0.7")
    Path("head.calibration.json").unlink()
    with pytest.raises(ValueError, match="make it with hil calibrate head"), hil.Robot(rig_file, fast=True):
        pass
    table = calibrate("head", rig_file, "--fast")
    assert all(word in table for word in ("start", "level", "zero", "r31", "heading", "applies from now on"))
    assert Path("head.calibration.png").read_bytes().startswith(b"\x89PNG")
    gyro = calibrate("gyro", rig_file, "--fast", "--json")
    np.testing.assert_allclose(gyro["null_mv"], [2590, 2360, 2560], atol=0.5)
    np.testing.assert_allclose(gyro["mv_per_deg_s"], [6.24, 5.82, 6.3], rtol=0.003)
    np.testing.assert_allclose(
        gyro["axes"], Rotation.from_rotvec([0.02, -0.015, 0.03]).as_matrix().T, atol=0.012
    )

    assert load_calibration(Path(gyro["file"])).neck.heading_rad == pytest.approx(1.1, abs=0.012)
    with hil.Robot(rig_file, fast=True) as robot:
        robot.wait(0.1)
        np.testing.assert_allclose(robot.read("position"), robot.read("position_true"), atol=0.012)
        np.testing.assert_allclose(robot.read("gyro_rate"), 0, atol=0.04)


@pytest.mark.parametrize(
    ("offsets", "encoders"), [((0, 0, 0), 0), ((0.756, 0.305, 0.593), 0), ((-1, 1, -1), 0.6)]
)
def test_any_start_is_found_within_the_true_limits(offsets, encoders):
    joints = [joint.model_dump() for joint in hil.load_rig("gaze").joints]
    for joint, offset in zip(joints, offsets, strict=False):
        joint["mock"]["encoder_offset"], joint["home"] = offset, -np.sign(offset) * encoders
    tape = Tape()
    result = find_zero(hil.load_rig("gaze", joints=joints), fast=True, listeners=[tape])
    assert (np.abs(result.offsets_rad - offsets) < 4 * result.offsets_std_rad).all()
    assert result.offsets_std_rad.max() < 0.005
    assert (np.abs(tape.rows()["position_true"][:, :3]) < [1, 1, 1.5]).all()


@pytest.mark.parametrize(
    ("part", "fault", "failure"),
    [
        ("head", 'kind = "frozen_imu"\ntarget = "imu"', "frozen_imu"),
        ("head", 'kind = "frozen_imu"\ntarget = "imu"\nat_s = 12', "frozen_imu"),
        ("head", 'kind = "unplugged_port"\ntarget = "imu"\nat_s = 2', "link_lost"),
        ("gyro", 'kind = "saturated_gyro"\ntarget = "gyro"', "saturated"),
    ],
)
def test_a_broken_sensor_gives_a_named_failure_and_leaves_the_file(calibrate, rig_file, part, fault, failure):
    rig_file.write_text(f"{rig_file.read_text()}\n[[mock.faults]]\n{fault}\n")
    assert calibrate(part, rig_file, "--fast", "--json", exit_code=1)["failure"] == failure
    assert Path("head.calibration.json").read_bytes() == (BUILT_IN / "head.calibration.json").read_bytes()


@pytest.mark.parametrize(
    ("mistake", "start_rad", "failure"),
    [
        ({"turn": Rotation.from_euler("z", 90, degrees=True).as_matrix()}, OFFSETS_RAD, "wrong_mounting"),
        ({"swapped": (1, 2)}, (-0.5, 0.94, 1.44), "swapped_joints"),
    ],
)
def test_a_mistake_in_the_rig_is_named_within_the_true_limits(monkeypatch, mistake, start_rad, failure):
    tape = Tape()
    with pytest.raises(AlignmentError) as caught:
        find_zero(misdescribe(monkeypatch, head(start_rad), **mistake), fast=True, listeners=[tape])
    assert caught.value.failure == failure
    assert (np.abs(true_angles(tape)) < LIMITS_RAD).all()


def test_the_loop_stops_a_joint_that_leaves_what_is_known_to_be_safe(monkeypatch):
    def stray(measure, set_limits, **_):
        set_limits(np.full(3, -0.04), np.full(3, 0.04))
        measure(np.array([0, 0, 0.5]))

    monkeypatch.setattr("hil.calibrate.zero.align_head", stray)
    tape = Tape()
    with pytest.raises(hil.FaultError, match=r"position_limit \(neck_pan\)"):
        find_zero(head(), fast=True, listeners=[tape])
    assert true_angles(tape)[:, 2].max() < OFFSETS_RAD[2] + 0.1


def test_a_stated_pan_that_the_imu_contradicts_saves_nothing(calibrate, rig_file):
    outcome = calibrate("head", rig_file, "--fast", "--json", "--start-pan", -1.2, -0.8, exit_code=1)
    assert outcome["failure"] == "wrong_mounting"
    assert Path("head.calibration.json").read_bytes() == (BUILT_IN / "head.calibration.json").read_bytes()


@pytest.mark.parametrize(
    "run", [measure_gyro, lambda rig, **options: learn_orientation(rig, OrientationMap(), 5, **options)]
)
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"turn": Rotation.from_euler("z", 0.3).as_matrix()}, "mounting is wrong"),
        ({"reversed_joint": 2}, "neck_pan is reversed"),
        ({"swapped": (0, 1)}, "run hil calibrate head"),
    ],
)
def test_a_mistake_that_gravity_does_not_show_stops_the_swings(monkeypatch, run, mistake, message):
    tape = Tape()
    with pytest.raises(ValueError, match=message):
        run(
            misdescribe(monkeypatch, head((0, 0, 0), calibration=None), **mistake),
            fast=True,
            listeners=[tape],
        )
    assert np.abs(true_angles(tape)).max() < 0.05


def test_ctrl_c_is_a_named_fault():
    presses = iter([True])

    def interrupt(rows):
        if rows["time_s"][-1] > 1 and next(presses, False):
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(hil.FaultError, match="interrupted"):
        find_zero(hil.load_rig("gaze"), fast=True, listeners=[interrupt])


def test_a_seized_joint_gives_a_named_failure(calibrate, rig_file):
    edit(rig_file, "encoder_offset = -0.2", "encoder_offset = -0.2, coulomb_share = 1, stiction_ratio = 3")
    outcome = calibrate("head", rig_file, "--fast", "--json", exit_code=1)
    assert outcome["failure"] in ("stuck_joint", "encoder_frozen", "following_error")
    assert "swing" in outcome["message"]


def test_the_orientation_map_is_learned_from_the_two_streams(calibrate, rig_file):
    outcome = calibrate("map", "--fast", "--seconds", 60, "--json")
    angles = np.random.default_rng(0).uniform([-0.7, -0.7, -1], [0.7, 0.7, 1], (500, 3))
    errors = (
        OrientationMap.load(outcome["file"]).predict(angles) - Rotation.from_euler("YXZ", angles).as_matrix()
    )
    assert np.mean(errors**2) < 0.0005
    assert outcome["stages"][-1]["n_samples"] == pytest.approx(6000, rel=0.01)


def test_a_head_that_was_switched_on_in_another_pose_is_not_armed_on_its_old_zero(rig_file):
    edit(rig_file, "encoder_offset = 0.3", "encoder_offset = 0.1")
    with hil.Robot(rig_file, fast=True) as robot:
        with pytest.raises(ValueError, match=r"finds the head 0\.(19|2)"):
            robot.arm()
        robot.wait(0.1)
        assert not robot.read("drive_enable").any()


@pytest.mark.parametrize("part", ["gyro", "map"])
def test_a_head_whose_zero_was_never_found_is_not_swung(calibrate, rig_file, part):
    edit(rig_file, 'calibration = "head.calibration.json"', "")
    assert "from where its encoders put it" in calibrate(part, rig_file, "--fast", exit_code=2)


def test_a_slow_imus_missing_first_samples_do_not_pass_for_noise(rig_file):
    edit(rig_file, "encoder_offset = 0.3", "encoder_offset = 0.15")
    edit(rig_file, 'kind = "imu"', 'kind = "imu"\nlatency_s = 0.15\ntimeout_s = 0.3')
    with hil.Robot(rig_file, fast=True) as robot, pytest.raises(ValueError, match=r"finds the head 0\.1"):
        robot.arm()


def test_a_neck_whose_count_wraps_can_be_rehearsed_against_the_real_clock(rig_file):
    edit(rig_file, "[joint_defaults]", "[joint_defaults]\ndrive.encoder_period = 6.283185307")
    # Its limits span more than a turn.
    rig = _with_unknown_zero(hil.load_rig(rig_file, loop={"priority": 0}))
    assert all(finding.healthy for finding in probe(rig.model_copy(update={"sensors": ()})))


def make_real(rig_file):
    for link in ("neck", "eyes"):
        edit(rig_file, f'{link}]\ninterface = "mock"', f'{link}]\ninterface = "virtual"\nchannel = "{link}"')
    edit(rig_file, '= "mock"', f'= "{rig_file.parent}/absent"')


@pytest.mark.parametrize("part", ["head", "gyro", "map"])
def test_hardware_does_not_move_without_the_flag(calibrate, rig_file, part):
    make_real(rig_file)
    assert "pass --allow-motion" in calibrate(part, rig_file, exit_code=2)


def test_the_mocks_calibration_and_a_real_one_never_take_each_others_place(calibrate, rig_file):
    make_real(rig_file)
    with pytest.raises(ValueError, match="measured on the mock"):
        calibrated(hil.load_rig(rig_file))
    shutil.copy(SAMPLE, "head.calibration.json")
    real = calibrated(hil.load_rig(rig_file))
    assert [joint.drive.position_offset for joint in real.joints[:3]] == [0.7561, 0.3047, 0.5927]
    assert real.sensors[0].null_mv == (2590, 2360, 2560)
    assert calibrated(hil.load_rig(rig_file).mocked()).joints[0].drive.position_offset == 0
    shutil.copy(SAMPLE.with_name("calibration-v2.json"), "head.calibration.json")
    offsets = [joint.drive.position_offset for joint in calibrated(hil.load_rig(rig_file)).joints[:3]]
    assert offsets == [-0.2113, 0, 0]
    assert "holds a real robot's" in calibrate("head", rig_file, "--mock", "--fast", exit_code=2)


def test_a_rehearsal_leaves_the_real_heads_map(calibrate, rig_file):
    make_real(rig_file)
    Path("gaze.orientation.lwpr").write_text("the real one")
    calibrate("map", rig_file, "--mock", "--fast", "--seconds", 1)
    assert Path("gaze.orientation.lwpr").read_text() == "the real one"


def test_the_built_in_calibration_is_the_built_in_heads():
    zero = load_calibration(BUILT_IN / "head.calibration.json").neck
    assert (np.abs(np.subtract(zero.offsets_rad, OFFSETS_RAD)) < 3 * np.array(zero.offsets_std_rad)).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3', "newer than this release"),
        ('"format": 1,', "", "not a calibration file"),
        ("{", "\0", "not a calibration file"),
        ('"heading_rad"', '"heading"', "neck.heading"),
        ("neck_pan", "neck_tilt", "different names"),
        (',\n      "neck_pan"', "", "one number for each"),
        ("neck_pan", "elbow", "of another rig"),
    ],
)
def test_a_damaged_file_is_refused(rig_file, old, new, message):
    edit(Path("head.calibration.json"), old, new)
    with pytest.raises(ValueError, match=message):
        calibrated(hil.load_rig(rig_file))
