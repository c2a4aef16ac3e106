"""The motion through which a person led the robot."""

import csv
import io
import os

import numpy as np
import scipy

from hil.core.axes import Array, Axes
from hil.log.rows import Rows
from lwpr_c.files import atomic_write

STEP_S = 0.02  # Far finer than a person moves, and an hour of it takes some 10 MB.
# The Gaussian's deviation. It keeps nine tenths of 1 Hz, and takes out tremor and the slips of dry friction.
SMOOTHING_S = 0.07


class GuidedMotion:
    """What `Robot.guided` records. It is whole once that block has ended.

    Attributes
    ----------
    times_s : ndarray of shape (n,)
        From 0.
    positions : ndarray of shape (n, n_joints)
        Smoothed, and at rest at both ends.
    """

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self._blocks: list[Array] = []
        self.times_s: Array = np.empty(0)
        self.positions: Array = np.empty((0, len(axes)))

    def _add(self, rows: Rows) -> None:
        if rows.n_cycles:
            cycles = np.column_stack([rows["time_s"], rows["position"]])
            self._blocks.append(cycles[np.diff(cycles[:, 0] // STEP_S, prepend=-1) > 0])

    def _finish(self) -> None:
        if not self._blocks:
            return
        times_s, *joints = np.concatenate(self._blocks).T
        rest_s = 4 * SMOOTHING_S  # As far as the filter reaches.
        even_s = np.arange(times_s[0] - rest_s, times_s[-1] + rest_s + STEP_S, STEP_S)
        even = np.column_stack([np.interp(even_s, times_s, joint) for joint in joints])
        smooth = scipy.ndimage.gaussian_filter1d(even, SMOOTHING_S / STEP_S, axis=0, mode="nearest")
        self.positions = np.clip(
            smooth, self._axes.limits["position_low"], self._axes.limits["position_high"]
        )
        self.times_s, self._blocks = even_s - even_s[0], []

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a waypoint file, for `Robot.follow_csv` or a rig's `csv` task."""
        if not len(self.times_s):
            raise ValueError("nothing has been recorded; save the motion after its with block")
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(
            ["time (s)", *(f"position.{name} ({unit})" for name, unit in self._axes.units.items())]
        )
        writer.writerows(np.column_stack([self.times_s, self.positions]).round(9).tolist())
        with atomic_write(path) as file:
            file.write(text.getvalue().encode())
