"""Calibrates a robot head: its zero from gravity, its gyro, and its map from joint angles to orientation."""

from hil_calib.alignment import HeadAlignment, align_head
from hil_calib.chain import head_rotation
from hil_calib.gravity import pan_from_gravity
from hil_calib.gyro import GyroCalibration, calibrate_gyro
from hil_calib.orientation_map import OrientationMap
from hil_calib.pairing import StreamPairer
from hil_calib.poses import AlignmentError, Measurement, Pose
from hil_calib.rotation import nearest_rotation
from hil_calib.stillness import is_still

__all__ = [
    "AlignmentError",
    "GyroCalibration",
    "HeadAlignment",
    "Measurement",
    "OrientationMap",
    "Pose",
    "StreamPairer",
    "align_head",
    "calibrate_gyro",
    "head_rotation",
    "is_still",
    "nearest_rotation",
    "pan_from_gravity",
]
