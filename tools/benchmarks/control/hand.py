"""Moves of the hand and its spring, judged by Pinocchio where the model is a URDF."""

from collections.abc import Callable, Iterator

import numpy as np
import pinocchio
from scipy.spatial.transform import Rotation

import hil
from benchmarks.closed_loop import spread
from benchmarks.control.rigs import practised_robot
from hil.core.axes import Array

N_MOVES = 8
NEAR = 0.35  # Of the way from home to the nearer limit: where the goals are.
DEFLECTION_M = 0.08
STIFFNESS = 2  # Times the stiffness that the rig's gains give the hand in its softest direction.

Judge = Callable[[Array], tuple[Array, Array, Array]]


def judge_of(robot: hil.Robot) -> Judge:
    """The hand's position, orientation and Jacobian. Pinocchio does not read our MJCF files' sites."""
    rig = robot.rig
    if rig.model is None or rig.model.suffix != ".urdf":
        return lambda joints: (*robot.hand_pose(joints), robot.hand_jacobian(joints))
    model = pinocchio.buildModelFromUrdf(str(rig.model))
    data, frame = model.createData(), model.getFrameId(rig.hand)

    def judge(joints: Array) -> tuple[Array, Array, Array]:
        jacobian = pinocchio.computeFrameJacobian(model, data, joints, frame, pinocchio.LOCAL_WORLD_ALIGNED)
        pinocchio.framesForwardKinematics(model, data, joints)
        return data.oMf[frame].translation.copy(), data.oMf[frame].rotation.copy(), jacobian

    return judge


def off_line_mm(judge: Judge, positions: Array, start: Array, end: Array) -> float:
    places = np.array([judge(joints)[0] for joints in positions[::10]]) - start
    along = (end - start) / np.linalg.norm(end - start)
    return 1e3 * float(np.linalg.norm(places - np.outer(places @ along, along), axis=1).max())


def moves(name: str, seeds: range) -> Iterator[list[str]]:
    """Made | Plan off the line (mm) | Hand off the line (mm) | `move_to` off it (mm) | End (mm) | End (mrad)"""
    rows = []
    for seed in seeds:
        with practised_robot(name, seed, "position_desired", "position_true") as (robot, tape):
            judge, axes, rng = judge_of(robot), robot.rig.axes, np.random.default_rng(seed)
            for goal in axes.home + NEAR * axes.room * rng.uniform(-1, 1, (N_MOVES, len(axes))):
                (start, *_), (end, orientation, _) = judge(axes.home), judge(goal)
                robot.move_to(axes.home)
                robot.wait()
                robot.session.recorder.catch_up()
                tape.take()
                try:
                    robot.move_hand_to(end, orientation if len(axes) >= 6 else None)
                except ValueError as error:
                    print(error)
                    continue
                robot.wait()
                robot.wait(1)
                robot.session.recorder.catch_up()
                cycles, (place, turned, _) = tape.take(), judge(robot.read("position_true"))
                turn = Rotation.from_matrix(turned @ orientation.T).magnitude() if len(axes) >= 6 else np.nan
                paths = cycles["position_desired"], cycles["position_true"], np.linspace(axes.home, goal, 200)
                offsets = [off_line_mm(judge, path, start, end) for path in paths]
                rows.append([*offsets, 1e3 * np.linalg.norm(place - end), 1e3 * turn])
    yield [f"{len(rows)} of {N_MOVES * len(seeds)}", *(f"{value:.3g}" for value in np.max(rows, axis=0))]


def deflection_m(robot: hil.Robot, judge: Judge, force: Array, seconds: float) -> Array:
    """Press on the hand with a force that builds up in half of that time."""
    start_s = robot.time_s
    while (share := 2 * (robot.time_s - start_s) / seconds) < 2:
        torques = judge(robot.read("position_true"))[2][:3].T @ force * min(share, 1)
        for joint, torque in zip(robot.rig.joint_names, torques, strict=True):
            robot.inject("push", joint, amount=torque, duration_s=0.03)
        robot.wait(0.02)
    return np.asarray(judge(robot.read("position_true"))[0] - judge(robot.read("position_desired"))[0])


def springs(name: str, seeds: range) -> Iterator[list[str]]:
    """Stiffness (N/m) | Force (N) | Deflection (share of the spring's) | Left after it (mm) | Faults"""
    shares, rests_mm, n_faults = [], [], 0
    for seed in seeds:
        for axis in np.eye(3):
            with practised_robot(name, seed) as (robot, _):
                judge, kp = judge_of(robot), robot.read("kp")
                stiffness = float(
                    f"{STIFFNESS / np.linalg.norm(judge(robot.rig.home)[2][:3] / np.sqrt(kp), 2) ** 2:.1g}"
                )
                try:
                    with robot.hand_impedance(stiffness):
                        force = stiffness * DEFLECTION_M * axis
                        shares.append(deflection_m(robot, judge, force, 3) @ axis / DEFLECTION_M)
                        rests_mm.append(1e3 * np.linalg.norm(deflection_m(robot, judge, 0 * axis, 2)))
                except hil.FaultError as error:
                    print(error)
                    n_faults += 1
    yield [f"{stiffness:g}", f"{stiffness * DEFLECTION_M:g}", spread(shares), spread(rests_mm), str(n_faults)]
