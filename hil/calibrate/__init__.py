"""Moves a rig's neck through the real drivers to gather what `hil_calib` needs."""

from hil.calibrate.gyro import measure_gyro
from hil.calibrate.orientation import learn_orientation
from hil.calibrate.zero import find_zero

__all__ = ["find_zero", "learn_orientation", "measure_gyro"]
