"""The hand's coordinates according to a model: in the world, or in the images of two calibrated cameras."""

from hil.control.vectors cimport shorten, solve_damped
from hil.tasks.reach.hand cimport stereo_coordinates
from hil_drivers.sensors.vision.lens cimport bearing, distort

import numpy as np

cdef double DIFFERENCE_STEP_M = 1e-6  # Far below any distance to a camera, and far above rounding.
cdef int NEWTON_STEPS = 4  # They start at the hand, which is near. A fixed number bounds the cycle's work.
cdef double LONGEST_STEP_M = 0.5  # Some coordinates belong to no point at all.


cdef class View:
    def __init__(self, Bodies bodies):
        self.bodies = bodies

    cdef void pose(self, const double* position) noexcept nogil:
        self.bodies.place_hand(position, self.hand_m)

    cdef void jacobian(self, double* rows) noexcept nogil:
        self.bodies.point_jacobian(self.hand_m, self.bodies.hand_body, rows)

    cdef void locate(self, const double* coordinates, double* point_m) noexcept nogil:
        cdef int i
        for i in range(3):
            point_m[i] = coordinates[i]


cdef class StereoView(View):
    """The cameras may ride on the robot."""

    cdef const double[:, ::1] places, axes
    cdef double[:, ::1] of_hand, of_eye
    cdef int eyes[2]
    cdef double distortion, pixels_per_rad

    def __init__(self, Bodies bodies, cameras, str key):
        """`key` is where the rig names the cameras' bodies."""
        super().__init__(bodies)
        self.eyes = [bodies.body(name, key).id for name in cameras.bodies]
        self.places, self.axes = bodies.data.xpos, bodies.data.xmat
        self.of_hand, self.of_eye = np.zeros((2, 3, bodies.n_joints))
        self.distortion, self.pixels_per_rad = cameras.distortion, cameras.pixels_per_rad

    cdef void project(self, int eye, const double* point_m, double* share) noexcept nogil:
        """One camera's share of a point's coordinates."""
        cdef double pixels[4]
        cdef double* own = pixels + 2 * eye
        pixels[0] = pixels[1] = pixels[2] = pixels[3] = 0
        bearing(&self.places[self.eyes[eye], 0], &self.axes[self.eyes[eye], 0], point_m, own)
        distort(own, self.distortion)
        own[0] *= -self.pixels_per_rad
        own[1] *= self.pixels_per_rad
        stereo_coordinates(pixels, share)

    cdef void linearise(self, int eye, const double* point_m, double* share, double* slopes) noexcept nogil:
        cdef double shifted[3]
        cdef double moved[3]
        cdef int i, k
        self.project(eye, point_m, share)
        for k in range(3):
            for i in range(3):
                shifted[i] = point_m[i]
            shifted[k] += DIFFERENCE_STEP_M
            self.project(eye, shifted, moved)
            for i in range(3):
                slopes[3 * i + k] = (moved[i] - share[i]) / DIFFERENCE_STEP_M

    cdef void jacobian(self, double* rows) noexcept nogil:
        cdef double share[3]
        cdef double slopes[9]
        cdef int eye, i, j, k, n = self.bodies.n_joints
        View.jacobian(self, &self.of_hand[0, 0])
        for j in range(3 * n):
            rows[j] = 0
        for eye in range(2):
            self.linearise(eye, self.hand_m, share, slopes)
            self.bodies.point_jacobian(self.hand_m, self.eyes[eye], &self.of_eye[0, 0])
            for i in range(3):
                for k in range(3):
                    for j in range(n):
                        rows[i * n + j] += slopes[3 * i + k] * (self.of_hand[k, j] - self.of_eye[k, j])

    cdef void locate(self, const double* coordinates, double* point_m) noexcept nogil:
        cdef double shares[2][3]
        cdef double slopes[2][9]
        cdef double miss[3]
        cdef double step[3]
        cdef int _, i
        View.locate(self, self.hand_m, point_m)
        for _ in range(NEWTON_STEPS):
            for i in range(2):
                self.linearise(i, point_m, shares[i], slopes[i])
            for i in range(9):
                slopes[0][i] += slopes[1][i]
            for i in range(3):
                miss[i] = coordinates[i] - shares[0][i] - shares[1][i]
            solve_damped(slopes[0], 3, 1e-12, miss)  # Damped only so that a singular view stays finite.
            for i in range(3):
                step[i] = slopes[0][i] * miss[0] + slopes[0][3 + i] * miss[1] + slopes[0][6 + i] * miss[2]
            shorten(step, LONGEST_STEP_M)
            for i in range(3):
                point_m[i] += step[i]
