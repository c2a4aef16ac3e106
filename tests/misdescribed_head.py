"""The mock head, built as the gaze rig says, under a host whose rig file says something else."""

import numpy as np

import hil
import hil.session
from hil.backend import open_backend

LIMITS_RAD = np.array([1.0, 1.0, 1.5])
OFFSETS_RAD = (0.3, -0.2, 0.4)  # The built-in calibration has these.


def head(offsets_rad=OFFSETS_RAD, start_rad=None, **changes):
    """The encoders read zero at the true angles `offsets_rad`. It is switched on there, or at `start_rad`."""
    joints = [joint.model_dump() for joint in hil.load_rig("gaze").joints]
    for joint, offset, start in zip(joints, offsets_rad, start_rad or offsets_rad, strict=False):
        joint["mock"]["encoder_offset"], joint["home"] = offset, start - offset
    return hil.load_rig("gaze", joints=joints, **changes)


def misdescribe(monkeypatch, true, turn=None, reversed_joint=None, swapped=()):
    joints, (gyro, imu, vision) = list(true.joints), true.sensors
    if reversed_joint is not None:
        drive = joints[reversed_joint].drive
        signs = {"position_scale": -drive.position_scale, "torque_scale": -drive.torque_scale}
        joints[reversed_joint] = joints[reversed_joint].model_copy(
            update={"drive": drive.model_copy(update=signs)}
        )
    for joint, other in zip(swapped, swapped[::-1], strict=True):
        joints[joint] = joints[joint].model_copy(update={"drive": true.joints[other].drive})
    if turn is not None:
        imu = imu.model_copy(update={"mounting": (turn @ np.array(imu.mounting)).tolist()})

    def true_mock(rig, *others, **options):
        wired = [
            j.model_copy(update={"drive": t.drive}) for j, t in zip(rig.joints, true.joints, strict=True)
        ]
        return open_backend(
            rig.model_copy(update={"sensors": true.sensors, "joints": tuple(wired)}), *others, **options
        )

    monkeypatch.setattr(hil.session, "open_backend", true_mock)
    return true.model_copy(update={"joints": tuple(joints), "sensors": (gyro, imu, vision)})


def true_angles(tape):
    return tape.rows()["position_true"][:, :3]
