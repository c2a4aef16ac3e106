"""An ideal feed-forward for the built-in head, which shows the floor under any learner's slip.

It knows the target's place and every force on the mock's eyes. It takes the head's motion either from the truth,
beforehand, or from the learner's inputs, with the gyro's scales and axes put right. The visual feedback stays on,
as it does under a learner.
"""

import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import mujoco
import numpy as np
from scipy.signal import lfilter, savgol_filter
from scipy.spatial.transform import Rotation

import hil
from hil.log.rows import Rows
from hil.mock.setup import joint_settings
from hil.rig.schema import Joint, Rig
from hil.tasks.context import TaskContext
from hil.tasks.gaze.reflexes import Reflexes
from hil.tasks.gaze.task import Gaze, GazeTask
from hil_tools.scoring import Floats

EYES = slice(3, 7)
SMOOTHING_CYCLES = 9  # Of a cubic fit, for the derivatives.
# Slower than this, the direction of friction is in doubt: by the truth, and by the gyro.
STICKING_RAD_S = {False: 0.002, True: 0.02}
LAGS_S = (0.005, 0.02)  # Of the filters from which the gyro's past gives rates and accelerations.
STEP_S = 1e-3  # Of central differences.
COGGING_PER_SPAN = 100  # As in the mock's actuator.


@functools.cache
def _compiled() -> ModuleType:
    import pyximport

    sys.path += hil.cython_paths()
    hooks = pyximport.install(build_dir=str(Path(__file__).parents[2] / "build" / "benchmarks"))
    try:
        return importlib.import_module("benchmarks._replayed_torque")
    finally:
        pyximport.uninstall(*hooks)


def with_ideal_feedforward(
    rig: Rig, rehearsal: Rows, *, from_gyro: bool = False, knows_cogging: bool = True
) -> Rig:
    """`rehearsal` has every cycle of a run with the same seed, in which the neck moves the same."""
    torques = _torques(rig, rehearsal, from_gyro, knows_cogging)
    first_cycle = round(rehearsal["time_s"][0] * rig.rate_hz)

    class IdealTask(GazeTask):
        def build(self, context: TaskContext) -> Gaze:
            gaze = super().build(context)
            reflexes = next(each for each in gaze.controllers if isinstance(each, Reflexes))
            table = np.pad(torques, ((first_cycle, 0), (0, 0)), "edge")
            gaze.controllers.append(_compiled().ReplayedTorque(reflexes, table))
            return gaze

    return rig.model_copy(update={"task": IdealTask(**dict(rig.task))})


def _neck_motion(rehearsal: Rows, period_s: float, from_gyro: bool) -> list[Floats]:
    """Angles, rates and accelerations: the true ones, or their best linear fit to the gyro's present and past."""
    true = rehearsal["position_true"][:, :3]
    motion = [savgol_filter(true, SMOOTHING_CYCLES, 3, order, period_s, axis=0) for order in range(3)]
    if not from_gyro:
        return motion
    sensed, shares = rehearsal["head_motion"], period_s / (period_s + np.array(LAGS_S))
    lagged = [lfilter([share], [1, share - 1], sensed[:, 3:], axis=0) for share in shares]
    design = np.column_stack([sensed, *lagged, np.ones(len(sensed))])
    late = slice(len(design) // 5, None)  # The gyro's bias has been found by then.
    return [design @ np.linalg.lstsq(design[late], each[late])[0] for each in motion]


def _on_target(rig: Rig, model: Any, neck: Floats) -> Floats:
    """All the joints' angles with which both eyes look at the target."""
    target_m = Rotation.from_euler("YX", neck[:, :2]).inv().apply(rig.sensors[2].mock["target_m"])
    target_m = Rotation.from_euler("Z", neck[:, 2:]).inv().apply(target_m - model.body("head").pos)
    columns = [*neck.T]
    for eye in ("left_eye", "right_eye"):
        x, y, z = (target_m - model.body(eye).pos).T
        columns += [np.arctan2(y, np.hypot(x, z)), np.arctan2(-z, x)]
    return np.column_stack(columns)


def _torques(rig: Rig, rehearsal: Rows, from_gyro: bool, knows_cogging: bool) -> Floats:
    """What keeps each eye on the target, plus what holds the servo's springs at rest there."""
    model = mujoco.MjModel.from_xml_path(str(rig.model))
    data, period_s = mujoco.MjData(model), 1 / rig.rate_hz
    neck, rates, accelerations = _neck_motion(rehearsal, period_s, from_gyro)
    before, now, after = (
        _on_target(rig, model, neck + step_s * rates + step_s**2 / 2 * accelerations)
        for step_s in (-STEP_S, 0, STEP_S)
    )
    motion = [now, (after - before) / (2 * STEP_S), (after - 2 * now + before) / STEP_S**2]

    dofs = [model.joint(name).dofadr[0] for name in rig.joint_names]
    rigid = np.empty_like(motion[0])
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    for row, state in enumerate(zip(*motion, strict=True)):
        data.qpos[dofs], data.qvel[dofs], data.qacc[dofs] = state
        mujoco.mj_inverse(model, data)
        rigid[row] = data.qfrc_inverse[dofs]

    cycles, torques = np.arange(len(neck)), []
    for j, joint in list(enumerate(rig.joints))[EYES]:
        position, velocity, acceleration = (each[:, j] for each in motion)
        mock = joint_settings(joint)
        needed = (
            rigid[:, j] + _losses(joint, position, velocity, STICKING_RAD_S[from_gyro], knows_cogging)
        ) / (1 + mock.torque_constant_error)
        early = np.interp(cycles + 0.5 + mock.current_lag_s / period_s, cycles, needed)
        # The servo compares with a velocity that is as old as its estimate.
        age_s = np.median(rehearsal["velocity_age_s"][:, j])
        torques.append(early + joint.kp * position + joint.kd * (velocity - age_s * acceleration))
    return np.column_stack(torques)


def _losses(
    joint: Joint, position: Floats, velocity: Floats, sticking_rad_s: float, with_cogging: bool
) -> Floats:
    """The cable's spring, friction and cogging."""
    mock, bend, speed = joint_settings(joint), 2 * position / joint.span, velocity / joint.speed_limit
    stribeck = 1 + (mock.stiction_ratio - 1) * np.exp(-((speed / mock.stribeck_speed_share) ** 2))
    shares = (
        mock.hose_share * (bend + bend**3) / 2
        + mock.coulomb_share * stribeck * np.tanh(velocity / sticking_rad_s)
        + mock.viscous_share * speed
        - with_cogging * mock.cogging_share * np.sin(COGGING_PER_SPAN * bend)
    )
    return np.asarray(joint.torque_limit * shares)
