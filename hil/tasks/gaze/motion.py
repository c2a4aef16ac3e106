"""The head's motion in the gaze task."""

import math

import numpy as np

from hil.core.axes import Array, Axes
from hil.head.geometry import Head
from hil.tasks.gaze.eyes import EyeJoints
from hil.tasks.gaze.reflexes import LIMIT_MARGIN
from hil.tasks.motions import Drift, SmoothMotion, motion_rng

AMPLITUDE_RAD = 0.25  # Of the sine of Vijayakumar et al. (2001), §3.3.
TILT_SHARE = 0.6  # Of the pan's amplitude, since a neck has less range in tilt.
# The most that a motion reaches, over its amplitude, and its top speed over that of the sine.
PEAKS = {"sine": (1.0, 1.0), "irregular": (2.25, 2.75)}
# Under feedback alone a joint overshoots. A sine does so at every stroke, and irregular motion is rarely at its peak.
USABLE_SHARES = {"sine": 0.7, "irregular": 0.95}


class HeadMotion(SmoothMotion):
    """A sine in pan, or in pan and tilt a sum of sines whose size and pace drift."""

    def __init__(self, home: Array, reach_rad: Array, is_sine: bool, frequency_hz: float, seed: int) -> None:
        """`reach_rad` has a row for the pan and one for the tilt, with each joint's amplitude."""
        rng = motion_rng(seed)
        self._home, self._reach_rad, self._is_sine = home, reach_rad, is_sine
        self._rate_rad_s = 2 * np.pi * frequency_hz
        # A slow, a middle and a fast sine for each joint, in bands that do not overlap.
        self._shares = rng.uniform([[0.25], [0.6], [1.0]], [[0.5], [0.9], [1.4]], (3, 2)).ravel()
        self._phases = rng.uniform(0, 2 * np.pi, 6)
        self._pace, self._size = Drift(rng, 6), Drift(rng, 6)

    def positions(self, times_s: Array, growth: Array) -> Array:
        if self._is_sine:
            sines = np.sin(self._rate_rad_s * times_s)
            return np.asarray(self._home + growth * np.outer(sines, self._reach_rad[0]))
        # Pace drifts by up to 30 % and size by up to half, so that the motion never repeats.
        warped_s = times_s[:, None] + 0.3 * self._pace.integral(times_s)
        sines = (1 + 0.5 * self._size(times_s)) * np.sin(
            self._phases + self._rate_rad_s * self._shares * warped_s
        )
        return np.asarray(self._home + growth * (sines.reshape(-1, 3, 2).sum(axis=1) / 2 @ self._reach_rad))


def head_motion(
    axes: Axes,
    head: Head,
    eyes: EyeJoints,
    kind: str,
    amplitude_rad: float | None,
    frequency_hz: float,
    seed: int,
) -> HeadMotion:
    """The neck's joints that lie nearest to the eyes' pan and tilt make the motion."""
    sight = head.rotation(axes.home) @ head.eyes[0].rotation
    cosines = (head.neck_at(axes.home).axes @ sight[:, [2, 1]]).T
    reach = np.zeros((2, len(axes)))
    for row, share, of_joints in zip(reach, (1, TILT_SHARE), cosines, strict=True):
        nearest = np.abs(of_joints).round(2).argmax()
        if abs(of_joints[nearest]) > math.sqrt(0.5):
            row[head.neck[nearest]] = math.copysign(share, of_joints[nearest])
    if not reach.any():
        raise ValueError(
            "head.neck: none of its joints pans or tilts the head, so the eyes have nothing to do"
        )
    turns = np.abs(reach).sum(axis=1)
    if kind == "sine":  # A neck that cannot pan nods instead.
        moving = int(turns.argmax())
        reach, turns = reach[[moving]] / turns[moving], np.eye(2)[moving]
    if amplitude_rad is None:
        amplitude_rad = min(AMPLITUDE_RAD, _most_amplitude(axes, eyes, reach, turns, kind, frequency_hz))
    return HeadMotion(axes.home, amplitude_rad * reach, kind == "sine", frequency_hz, seed)


def _most_amplitude(
    axes: Axes, eyes: EyeJoints, reach: Array, turns: Array, kind: str, frequency_hz: float
) -> float:
    """What the ranges and speeds of neck and eyes allow, with the target straight ahead."""
    shares, room_rad = np.abs(reach).sum(axis=0), axes.room
    shares[eyes.joints] = np.abs(eyes.per_slip @ np.tile(np.eye(2), (2, 1))) @ turns
    from_centre = (
        np.minimum(-axes.limits["position_low"], axes.limits["position_high"]) - LIMIT_MARGIN * axes.spans
    )
    if (from_centre[eyes.joints] <= 0).any():
        name = axes.names[eyes.joints[from_centre[eyes.joints].argmin()]]
        raise ValueError(
            f"joints.{name}.position_limits: an eye looks ahead at zero, and needs room to both sides"
        )
    room_rad[eyes.joints] = from_centre[eyes.joints]
    peak, top_speed = PEAKS[kind]
    allowed = np.minimum(room_rad / peak, axes.limits["speed"] / (top_speed * 2 * np.pi * frequency_hz))
    is_moved = shares > 1e-3
    return float(USABLE_SHARES[kind] * np.min(allowed[is_moved] / shares[is_moved]))
