"""The eyes' joints, and how each answers the slip that the cameras see."""

from typing import NamedTuple

import numpy as np

from hil.core.axes import Array
from hil.head.geometry import Head
from hil_drivers.sensors.vision.decoder import SLIP_AXES


class EyeJoints(NamedTuple):
    joints: list[int]  # The left eye's pan and tilt, then those of the right that it does not share.
    labels: list[str]  # The first of the slip's axes that each one serves.
    per_slip: Array  # joint × slip axis: the turns that take a slip out. A shared joint takes the mean.


def eye_joints(head: Head) -> EyeJoints:
    if not head.eyes:
        raise ValueError("head.eyes: missing; name the pan and the tilt joint of each eye")
    serving = [joint for eye in head.eyes for joint in eye.joints]
    joints = list(dict.fromkeys(serving))
    turns = np.zeros((len(SLIP_AXES), len(joints)))  # How each joint moves each line of sight.
    for side, eye in enumerate(head.eyes):
        columns = [joints.index(joint) for joint in eye.joints]
        turns[2 * side : 2 * side + 2, columns] = (eye.axes @ eye.rotation[:, [2, 1]]).T
    labels = [SLIP_AXES[serving.index(joint)] for joint in joints]
    return EyeJoints(joints, labels, np.linalg.pinv(turns).astype(float))
