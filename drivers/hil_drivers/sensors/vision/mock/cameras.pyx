"""A camera in each eye and the computer behind them: a lens, a coarse tracker, optical flow, and latency."""

from libc.math cimport floor, hypot, rint
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from hil_drivers.mock.faults cimport LOST_TARGET
from hil_drivers.mock.noise cimport normal, uniform
from hil_drivers.mock.plant cimport Plant
from hil_drivers.mock.stream cimport MockSampler
from hil_drivers.packing cimport crc32, float32_word, put_little_endian
from hil_drivers.sensors.vision.frame cimport AGE, CAPTURED, CHECKSUM, EYES, SEEN, SEQUENCE, SIZE, VERSION
from hil_drivers.sensors.vision.lens cimport distort, mounted_bearing


cdef class Cameras(MockSampler):
    cdef int n_eyes
    cdef const double* places[2]
    cdef const double* axes[2]
    cdef double axes_in_body[2][9]
    cdef object bodies  # Keeps that memory alive.
    cdef Plant watched  # Its hand is the target. None if the target stands still.
    cdef double target[3]
    cdef double resolution_rad, jitter_rad, distortion, half_field_rad, pixels_per_step
    cdef int n_detectors
    cdef double image[2][2]  # Where the lens puts the target, in steps of the resolution.
    cdef double last_image[2][2]
    cdef bint is_seen[2]
    cdef bint was_seen[2]

    def __init__(self, port, faults, rng, settings, mock, eyes, target_m, Plant watched):
        """Each of `eyes` is a body, and the camera's axes in it."""
        cdef const double[::1] place, axes
        super().__init__(port, faults, rng, settings.rate_hz, mock.latency_s, settings.byte_s)
        self.bodies, self.n_eyes = eyes, len(eyes)
        for eye, (body, axes_in_body) in enumerate(eyes):
            self.axes_in_body[<int>eye] = axes_in_body.ravel().tolist()
            place, axes = body.xpos, body.xmat
            self.places[<int>eye], self.axes[<int>eye] = &place[0], &axes[0]
        self.target = list(target_m)
        self.resolution_rad, self.jitter_rad = mock.resolution_rad, mock.jitter_rad
        self.distortion, self.half_field_rad = mock.distortion, mock.field_of_view_rad / 2
        self.watched, self.pixels_per_step = watched, mock.pixels_per_rad * mock.resolution_rad
        self.n_detectors = mock.flow_detectors
        self.expose(0)

    cdef void expose(self, double now_s) noexcept nogil:
        cdef double angles[2]
        cdef double radius
        cdef int eye, axis
        if self.watched is not None:
            self.watched.read_hand(self.target)
        for eye in range(self.n_eyes):
            mounted_bearing(self.places[eye], self.axes[eye], self.axes_in_body[eye], self.target, angles)
            radius = hypot(angles[0], angles[1])
            self.was_seen[eye] = self.is_seen[eye]
            self.is_seen[eye] = radius < self.half_field_rad and not self.faults.is_on(LOST_TARGET, now_s)
            distort(angles, self.distortion)
            for axis in range(2):
                self.last_image[eye][axis] = self.image[eye][axis]
                self.image[eye][axis] = angles[axis] / self.resolution_rad

    cdef void step(self, double now_s) noexcept nogil:
        if floor(now_s / self.period_s - self.phase) > self.last_number:
            self.expose(now_s)
        MockSampler.step(self, now_s)

    cdef double flow_rad_s(self, int eye, int axis) noexcept nogil:
        """Each detector sees whole steps, from its own place between two samples of the image."""
        cdef double shift = self.image[eye][axis] - self.last_image[eye][axis], steps = 0
        cdef int _
        for _ in range(self.n_detectors):
            steps += floor(shift + uniform(&self.noise))
        return steps / self.n_detectors * self.resolution_rad / self.period_s

    cdef int compose(self, uint8_t* packet, int64_t number, double now_s) noexcept nogil:
        cdef double steps
        cdef uint8_t* values
        cdef int eye, axis
        memset(packet, 0, SIZE)
        packet[0], packet[1], packet[VERSION] = 0xA5, 0x5A, 1
        put_little_endian(packet + SEQUENCE, number, 2)
        put_little_endian(packet + CAPTURED, <uint64_t>(1e6 * self.own_clock_s(now_s)), 4)
        put_little_endian(packet + AGE, <uint64_t>(1e6 * self.latency_s), 4)
        for eye in range(self.n_eyes):
            if not (self.is_seen[eye] and self.was_seen[eye]):  # Flow takes two images.
                continue
            packet[SEEN] |= 1 << eye
            for axis in range(2):
                values = packet + EYES + 24 * eye + 4 * axis
                steps = rint(self.image[eye][axis] + self.jitter_rad / self.resolution_rad * normal(&self.noise))
                put_little_endian(values, float32_word(steps * self.resolution_rad), 4)
                put_little_endian(values + 8, float32_word(self.flow_rad_s(eye, axis)), 4)
                put_little_endian(values + 16, float32_word((2 * axis - 1) * steps * self.pixels_per_step), 4)
        put_little_endian(packet + CHECKSUM, crc32(packet, CHECKSUM), 4)
        return SIZE
