"""Calibration and gaze on the mocks of published heads and of random ones, with Pinocchio's kinematics as the truth."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from importlib.metadata import files
from pathlib import Path

import numpy as np
import pinocchio

import hil
from benchmarks.made_heads import EYES, NECKS, Head, head_rig, head_tables, make_head
from benchmarks.results import write_table
from hil.calibrate import find_zero, learn_orientation, measure_gyro
from hil.calibrate.neck import head_of
from hil.log.tape import Tape
from hil.rig.schema import Rig
from hil.rig_files import parse_rig
from hil_calib import OrientationMap
from hil_drivers.sensors.gyro.mock import MockGyroSettings
from hil_tools.calibration_files import Destination
from hil_tools.scoring import Floats

SHARED = Path(os.environ.get("LWPR_HIL_SHARED", Path(__file__).parents[3] / "shared"))
ICUB = Head(
    SHARED / "robots/icub.urdf",
    ["neck_pitch", "neck_roll", "neck_yaw"],
    [["l_eye_pan_joint", "eyes_tilt"], ["r_eye_pan_joint", "eyes_tilt"]],
    "head_imu_0",
)
NECKS_BY_FILE = {  # Of the package example-robot-data. None of them has eye joints.
    "icub.urdf": ["neck_pitch", "neck_roll", "neck_yaw"],
    "talos_reduced.urdf": ["head_1_joint", "head_2_joint"],
    "tiago.urdf": ["head_1_joint", "head_2_joint"],
    "pr2.urdf": ["head_pan_joint", "head_tilt_joint"],
    "romeo.urdf": ["NeckYaw", "NeckPitch", "HeadRoll"],
    "alex_nub_hands.urdf": ["NeckYaw", "NeckPitch"],
}
START_SHARE = 0.7  # Of the way to a limit, at most.
GAZE_S, MAP_S = 20, 30


def published() -> Iterator[tuple[str, Head]]:
    if ICUB.model.exists():
        yield "iCub with eyes", ICUB
    paths = {path.name: Path(str(path.locate())) for path in files("example-robot-data") or ()}
    for name, neck in NECKS_BY_FILE.items():
        yield name, Head(paths[name], neck)


def turn_of_head(model_file: Path, neck: list[str], angles_rad: Floats) -> Floats:
    """The head's rotation from where it is at zero, in the model's base frame, for each row of angles."""
    model = pinocchio.buildModelFromUrdf(str(model_file))
    data, rotations = model.createData(), []
    for row in (0 * angles_rad[0], *angles_rad):
        positions = pinocchio.neutral(model)
        positions[[model.joints[model.getJointId(name)].idx_q for name in neck]] = row
        pinocchio.forwardKinematics(model, data, positions)
        rotations.append(data.oMi[model.getJointId(neck[-1])].rotation.copy())
    return np.asarray(np.array(rotations[1:]) @ rotations[0].T)


def calibrate(head: Head, rig: Rig, seed: int, folder: Path) -> tuple[Rig, list[float]]:
    """The calibrated rig, and the errors of its zero, its gyro's scales and its map, and the least room left."""
    tape, destination = Tape("position_true"), Destination(rig, folder / "calibration.json")
    zero = find_zero(rig, fast=True, seed=seed, listeners=[tape])
    destination.save_zero(zero, is_pan_stated=False)
    neck = head_of(rig).neck
    zero_error = np.abs(zero.offsets_rad - [rig.joints[j].mock["encoder_offset"] for j in neck]).max()
    low, high = np.transpose([rig.joints[j].position_limits for j in neck])
    visited = tape.rows()["position_true"][:, neck]
    room_rad = np.minimum(visited - low, high - visited).min()
    rig = rig.model_copy(update={"calibration": destination.path})

    gyro = measure_gyro(rig, fast=True, seed=seed)
    if gyro.problems:
        raise ValueError(gyro.problems[0])
    scale_errors = np.radians(gyro.scale_per_rad_s) / 6 / np.add(1, MockGyroSettings().scale_error) - 1

    chart = OrientationMap(len(neck))
    learn_orientation(rig, chart, MAP_S, fast=True, seed=seed)
    poses = (low + high) / 2 + np.random.default_rng(seed).uniform(-0.3, 0.3, (200, len(neck))) * (high - low)
    # Angles between rotations do not depend on which way is forward.
    true, learned = (
        np.linalg.trace(each[1:] @ each[0].T)
        for each in (turn_of_head(head.model, list(zero.names), poses), chart.predict(poses))
    )
    map_errors = np.arccos(np.clip((true - 1) / 2, -1, 1)) - np.arccos(np.clip((learned - 1) / 2, -1, 1))
    return rig, [
        1e3 * zero_error,
        1e3 * room_rad,
        100 * np.abs(scale_errors).max(),
        1e3 * np.sqrt(np.mean(map_errors**2)),
    ]


def slips_mrad(rig: Rig, seed: int) -> list[float]:
    """The worse eye's, with the reflexes alone and with the learner."""
    slips = []
    for name in ("none", "auto"):
        learner = rig.learner.model_copy(update={"name": name})
        result = hil.run_task(rig.model_copy(update={"learner": learner}), GAZE_S, fast=True, seed=seed)
        if result.fault:
            raise ValueError(str(result.fault))
        squares = np.mean(result.summary.late["slip_true"] ** 2, axis=0)
        slips.append(1e3 * np.sqrt(squares.reshape(2, 2).sum(axis=1).max()))
    return slips


def measure(head: Head, seed: int, folder: Path) -> list[str]:
    """Every joint whose zero gravity can show is switched on at a random angle. Odd seeds' necks take positions."""
    rng, plain = np.random.default_rng(seed), head_rig(head)
    neck = head_of(plain).neck_at(plain.home)
    limits = {joint.name: joint.position_limits for joint in plain.joints}
    offsets = {name: START_SHARE * rng.uniform(*limits[name]) for name in neck.names[neck.hides_pan :]}
    tables = head_tables(head, offsets, takes_positions=seed % 2 == 1)
    if head.eyes:
        tables["task"]["motion"] = "irregular"
    try:
        rig, errors = calibrate(head, parse_rig(tables), seed, folder)
        return [f"{value:.1f}" for value in errors + (slips_mrad(rig, seed) if head.eyes else [])]
    except (ValueError, hil.FaultError) as error:
        return [f"FAILED: {error}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_heads", description=__doc__)
    parser.add_argument("--seeds", type=int, default=2, help="for each published head")
    parser.add_argument("--random", type=int, default=32, help="the number of random heads")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    rows = []

    def add(name: str, head: Head, seed: int, folder: str) -> None:
        rows.append([name, seed, *measure(head, seed, Path(folder))])
        print(*rows[-1], flush=True)

    for name, head in published():
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                add(name, head, seed, folder)
    for number in range(options.random):
        with tempfile.TemporaryDirectory() as folder:
            neck, eyes = NECKS[number % len(NECKS)], EYES[(number + number // len(NECKS)) % len(EYES)]
            seed = options.first_seed + number + number // len(NECKS)
            add(
                f"{neck}, {eyes}",
                make_head(Path(folder), neck, eyes, np.random.default_rng([seed, number])),
                seed,
                folder,
            )
    header = (
        "Head",
        "Seed",
        "Worst zero (mrad)",
        "Least room to a limit (mrad)",
        "Worst gyro scale (%)",
        "Map (mrad RMS)",
        "Slip, reflexes alone (mrad RMS)",
        "Slip, LWPR (mrad RMS)",
    )
    write_table("real-heads", "The errors after calibration, and the worse eye's slip", header, rows)


if __name__ == "__main__":
    main()
