"""What the poses so far say: whether the neck is as described, what else it may be, and where it can move."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hil_calib.chain import Chain
from hil_calib.hypotheses import AS_DESCRIBED, FREE_MOUNTING, FREE_SCALES, Hypotheses
from hil_calib.last_joint import find_reference
from hil_calib.poses import NOISE_SIGMAS, Pose
from hil_calib.rotation import Floats

LAST = -1  # the joint that carries the head
REJECTED = NOISE_SIGMAS**2  # a chi-square this far above another's
FORGOTTEN = 4 * REJECTED  # no later pose brings such a hypothesis back
LIMIT_SLACK_RAD = 0.1  # a head without power may rest this far outside its limits, on its end stops
MAX_HEADING_SHIFT_RAD = 0.15  # loose, since magnets bend an IMU's heading
MAX_SCALE_ERROR = 0.02  # over a lean of 0.55 rad this makes about the default tolerance
MAX_LAST_AXIS_STD_PER_NOISE = 1.0  # an error of the mounting then shows as clearly as one of a pose
# A level last axis that is tilted, in the sensor, about another joint's axis shows first in the heading, which magnets
# bend. With the default tolerance this refuses 0.15 rad, as the gyro does of a turn about that axis.
MAX_LAST_AXIS_STD_BY_HEADING = 6.0
MAX_IMU_TURN_STD_PER_NOISE = 2.5  # against the gyro, whose own axes are then the larger uncertainty


@dataclass(frozen=True)
class Description:
    """What the user says of the neck."""

    chain: Chain
    limits_rad: Floats  # joint × (lowest, highest)
    mounting: Floats
    start_last_rad: tuple[float, float] | None
    hidden_pan_rad: tuple[float, float]  # the range of its start, if the chain hides it
    tolerance_rad: float

    @cached_property
    def hypotheses(self) -> Hypotheses:
        return Hypotheses(self.chain, sum(self.hidden_pan_rad) / 2)


class Evidence:
    """All hypotheses, weighed against the poses. Arrays have a row for each hypothesis in `fits`."""

    def __init__(
        self,
        description: Description,
        poses: Sequence[Pose],
        noise_rad: float,
        hypotheses: NDArray[np.intp] | None = None,
    ) -> None:
        self.description = description
        encoders, rotations = np.array([p.encoders_rad for p in poses]), np.array([p.rotation for p in poses])
        # Play and the IMU's static error are mostly the same in neighbouring poses, so half of them counts.
        self._std_rad = std_rad = max(noise_rad, description.tolerance_rad / 2)
        rows = description.hypotheses.all if hypotheses is None else hypotheses
        self.fits = fits = description.hypotheses.fit(encoders, rotations, std_rad, rows)
        self.reference = find_reference(description.chain, poses, std_rad, description.start_last_rad)
        self.allowance_rad = math.hypot(NOISE_SIGMAS * noise_rad, 2 * description.tolerance_rad)
        self.margins_rad = NOISE_SIGMAS * fits.start_std_rad
        self.margins_rad[:, 0] += np.ptp(description.hidden_pan_rad) / 2
        # Where joints are swapped, their limits may have been swapped with them or not.
        swapped = np.abs(fits.wirings) @ description.limits_rad
        limits = np.array(np.broadcast_arrays(description.limits_rad, swapped))
        self._lows, self._highs = np.moveaxis(limits, -1, 0)
        low, high = self._lows.min(axis=0), self._highs.max(axis=0)
        self.outside_rad = np.maximum(low - fits.start_rad, fits.start_rad - high) - self.margins_rad
        self.has_free_mounting = fits.has_free_mounting
        self.outside_rad[self.has_free_mounting, LAST] = 0  # a sensor that may be turned does not show it
        self.fits_every_pose = (fits.largest_misfits_rad <= self.allowance_rad) & (
            fits.heading_shifts_rad <= max(MAX_HEADING_SHIFT_RAD, self.allowance_rad)
        )
        self.is_rewired = fits.hypotheses > FREE_SCALES

    @property
    def remembered(self) -> NDArray[np.intp]:
        """The hypotheses that are worth fitting to the next pose."""
        return self.fits.hypotheses[~self.is_rewired | (self.fits.chi_squares < FORGOTTEN)]

    @property
    def is_mounting_tilted(self) -> bool:
        gain = self.fits.chi_squares[AS_DESCRIBED] - self.fits.chi_squares[FREE_MOUNTING]
        return gain > REJECTED and self.fits.mounting_error_rad > 2 * self.description.tolerance_rad

    @property
    def is_misscaled(self) -> bool:
        """An error of a few per cent fits each pose well enough, yet shifts the offsets."""
        allowed = np.maximum(MAX_SCALE_ERROR, NOISE_SIGMAS * self.fits.scale_errors_std)
        return bool((np.abs(self.fits.scale_errors) > allowed).any())

    @property
    def is_last_contradicted(self) -> bool:
        return self.reference.contradicts(
            self.fits.start_rad[AS_DESCRIBED, LAST], self.margins_rad[AS_DESCRIBED, LAST]
        )

    @property
    def refutes_description(self) -> bool:
        chi_squares = self.fits.chi_squares
        return bool(
            not self.fits_every_pose[AS_DESCRIBED]
            or (chi_squares[self.is_rewired] < chi_squares[AS_DESCRIBED] - REJECTED).any()
            or self.is_mounting_tilted
            or self.is_misscaled
            or self.outside_rad[AS_DESCRIBED].max() > LIMIT_SLACK_RAD
            or self.is_last_contradicted
        )

    @property
    def alternative_wirings(self) -> NDArray[np.intp]:
        """The rows of the other wirings that fit as well, from a start that the limits and the user's word allow."""
        is_close = self.fits.chi_squares < self.fits.chi_squares[AS_DESCRIBED] + REJECTED
        is_alternative = self.is_rewired & is_close & (self.outside_rad.max(axis=1) <= 0)
        if self.reference.source == "user":
            is_alternative &= self._is_last_expected
        return np.flatnonzero(is_alternative)

    @property
    def open_alternatives(self) -> NDArray[np.intp]:
        """The other wirings that stand in the way of a result. One that needs a start far aside does not."""
        alternatives = self.alternative_wirings
        if not self._is_last_expected[AS_DESCRIBED]:
            return alternatives
        return alternatives[self._is_last_expected[alternatives]]

    @property
    def is_mounting_checked(self) -> bool:
        chain = self.description.chain
        is_by_gravity = chain.pan == len(chain) - 1 or len(chain) == 1 + chain.hides_pan
        allowed = MAX_LAST_AXIS_STD_PER_NOISE if is_by_gravity else MAX_LAST_AXIS_STD_BY_HEADING
        return self.fits.last_axis_std_per_noise <= allowed and self.is_turn_checked

    @property
    def is_turn_checked(self) -> bool:
        """The sensor's turn about the last axis, if there is a gyro to check it against."""
        return self.reference.imu_turn_std_rad <= MAX_IMU_TURN_STD_PER_NOISE * self._std_rad

    def safe_range(self) -> tuple[Floats, Floats]:
        """The encoder angles that are within the limits under every hypothesis that still stands."""
        rows = [AS_DESCRIBED, FREE_MOUNTING, *self.alternative_wirings]
        starts, margins = self.fits.start_rad[rows], self.margins_rad[rows]
        lowest, highest = starts - margins, starts + margins
        angles = self.reference.true_starts(
            starts[0, LAST], margins[0, LAST], self.description.limits_rad[LAST]
        )
        lowest[0, LAST], highest[0, LAST] = min(lowest[0, LAST], angles[0]), max(highest[0, LAST], angles[1])
        hides_last = self.has_free_mounting[rows] & self.is_rewired[rows]
        lowest[hides_last, LAST], highest[hides_last, LAST] = lowest[0, LAST], highest[0, LAST]
        return self._range(lowest, highest, rows)

    def described_range(self) -> tuple[Floats, Floats]:
        """The encoder angles that are within the limits if the description is right."""
        start, margin = self.fits.start_rad[[AS_DESCRIBED]], self.margins_rad[[AS_DESCRIBED]]
        return self._range(start - margin, start + margin, [AS_DESCRIBED])

    @property
    def _is_last_expected(self) -> NDArray[np.bool_]:
        is_covered = list(map(self.reference.covers, self.fits.start_rad[:, LAST], self.margins_rad[:, LAST]))
        return np.asarray(self.has_free_mounting | is_covered)

    def _range(self, lowest: Floats, highest: Floats, rows: list[int]) -> tuple[Floats, Floats]:
        """The encoder angles that are safe under these hypotheses, given each one's range of true starts."""
        lows, highs = self._lows[:, rows], self._highs[:, rows]
        down = (lows - np.maximum(lowest, lows)).max(axis=0) + self.allowance_rad
        up = (highs - np.minimum(highest, highs)).min(axis=0) - self.allowance_rad
        wirings = self.fits.wirings[rows]
        down, up = (np.einsum("hj,hje->he", each, wirings) for each in (down, up))
        is_reversed = wirings.sum(axis=1) < 0
        return np.where(is_reversed, up, down).max(axis=0), np.where(is_reversed, down, up).min(axis=0)
