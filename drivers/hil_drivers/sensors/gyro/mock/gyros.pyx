"""Three analog gyros on a converter, each with its own errors of null, scale and direction."""

from libc.math cimport rint, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t

from hil_drivers.cycle cimport clamp
from hil_drivers.mock.faults cimport SATURATED_GYRO
from hil_drivers.mock.noise cimport normal
from hil_drivers.mock.stream cimport MockSampler
from hil_drivers.packing cimport put_little_endian

import math

import numpy as np

cdef double HEADROOM = 0.05  # The share of the supply by which the outputs stay off the rails.


cdef class Gyros(MockSampler):
    cdef const double[::1] axes  # The body's, in the world, by rows.
    cdef double last_axes[9]
    cdef double rate[3]  # After the gyro's own filter.
    cdef double step_s, lag_s
    cdef double mv_per_rad_s[3][3]
    cdef double null_mv[3]
    cdef double noise_mv[3]
    cdef double drift_mv  # From one sample to the next.
    cdef double reference_mv, n_codes
    cdef int places[3]  # In a record, channels lie in the order of their numbers.
    cdef int word_size

    def __init__(self, port, faults, rng, settings, mock, body, axes_in_body, double step_s):
        super().__init__(port, faults, rng, settings.rate_hz, 0, 0)
        self.axes = body.xmat
        self.last_axes = body.xmat.tolist()
        self.step_s, self.lag_s = step_s, 1 / (2 * math.pi * mock.bandwidth_hz)
        turned = settings.mv_per_rad_s + np.cross(mock.misalignment_rad, settings.mv_per_rad_s)
        self.mv_per_rad_s = ((1 + np.array(mock.scale_error))[:, None] * turned @ axes_in_body.T).tolist()
        self.null_mv = np.add(settings.null_mv, mock.null_error_mv).tolist()
        noise_deg_s = mock.noise_deg_s_per_root_hz * math.sqrt(math.pi / 2 * mock.bandwidth_hz)
        self.noise_mv = [noise_deg_s * scale for scale in settings.mv_per_deg_s]
        self.drift_mv = mock.null_drift_mv_per_root_s * sqrt(self.period_s)
        self.reference_mv, self.n_codes = mock.reference_mv, 2 ** settings.bits
        self.places = [sorted(settings.channels).index(number) for number in settings.channels]
        self.word_size = port.word_size

    cdef void step(self, double now_s) noexcept nogil:
        cdef int axis, row, first, second
        cdef double turn
        for axis in range(3):
            first, second, turn = (axis + 1) % 3, (axis + 2) % 3, 0
            for row in range(3):
                turn += self.last_axes[3 * row + second] * self.axes[3 * row + first]
                turn -= self.last_axes[3 * row + first] * self.axes[3 * row + second]
            self.rate[axis] += (turn / 2 - self.rate[axis] * self.step_s) / (self.lag_s + self.step_s)
        for row in range(9):
            self.last_axes[row] = self.axes[row]
        cdef int64_t last_number = self.last_number
        MockSampler.step(self, now_s)
        if self.last_number > last_number:
            for axis in range(3):
                self.null_mv[axis] += self.drift_mv * normal(&self.noise)

    cdef int compose(self, uint8_t* packet, int64_t number, double now_s) noexcept nogil:
        cdef int channel, axis
        cdef double millivolts, share
        for channel in range(3):
            millivolts = self.null_mv[channel] + self.noise_mv[channel] * normal(&self.noise)
            for axis in range(3):
                millivolts += self.mv_per_rad_s[channel][axis] * self.rate[axis]
            share = 1 if self.faults.is_on(SATURATED_GYRO, now_s) else millivolts / self.reference_mv
            share = clamp(share, HEADROOM, 1 - HEADROOM)
            put_little_endian(
                packet + self.word_size * self.places[channel], <uint64_t>rint(share * self.n_codes), self.word_size
            )
        return 3 * self.word_size
