"""A spring between the hand and its desired pose. What does not move the hand keeps the joints' own gains.

The work is done in coordinates that are scaled by the root of the rig's kp, in which that feedback is the identity.
There the spring has up to six modes, each some multiple of the rig's stiffness. A mode gets the root of that multiple
of the joints' damping, so it is about as well damped as the rig is, with no need of the inertia.
"""

from libc.math cimport atan2, copysign, fabs, fmax, fmin, sqrt

from hil.control.feedback cimport velocity_error
from hil.control.hand cimport Hand
from hil.control.setpoints cimport HAND_IMPEDANCE
from hil.control.vectors cimport length
from hil.core.controller cimport Controller
from hil_drivers.cycle cimport Cycle, clamp
from hil_drivers.joints cimport Joints

import numpy as np

# Times the rig's stiffness. Damping never exceeds the joints' own, which the delay bounds, so this halves its ratio.
STIFFEST = 4.0

cdef double stiffest = STIFFEST
cdef double LEAST_DAMPING = 0.1  # Of the joints' own, so that a hand without a spring does not coast.
# A direction counts as lost to a singularity, and is left to the joints' gains, below 1 % of the usual mobility.
cdef double SINGULAR = 1e-4
cdef int SWEEPS = 6  # Jacobi's method converges quadratically, and six rows are orthogonal to rounding by then.


cdef inline double dot(const double* one, const double* other, int n) noexcept nogil:
    cdef double total = 0
    cdef int j
    for j in range(n):
        total += one[j] * other[j]
    return total


cdef void orthogonalise(double* rows, int n) noexcept nogil:
    """Rotate six rows into each other until they are the singular vectors times the singular values.

    Each has n elements and one more, which is only carried along.
    """
    cdef double* one
    cdef double* other
    cdef double overlap, excess, tangent, cosine
    cdef int _, i, k, j
    for _ in range(SWEEPS):
        for i in range(5):
            for k in range(i + 1, 6):
                one, other = rows + i * (n + 1), rows + k * (n + 1)
                overlap, excess = dot(one, other, n), (dot(other, other, n) - dot(one, one, n)) / 2
                if fabs(overlap) < 1e-100:
                    continue
                tangent = overlap / (excess + copysign(sqrt(excess * excess + overlap * overlap), excess))
                cosine = 1 / sqrt(1 + tangent * tangent)
                for j in range(n + 1):
                    one[j], other[j] = cosine * (one[j] - tangent * other[j]), cosine * (other[j] + tangent * one[j])


cdef void turn_between(const double* start, const double* end, double* turn) noexcept nogil:
    """The rotation vector, in the world's axes, that takes one rotation matrix to another."""
    cdef double cosine = -0.5, sine
    cdef int i, a, b
    for i in range(3):
        a, b = 3 * ((i + 1) % 3), 3 * ((i + 2) % 3)
        turn[i] = (dot(end + b, start + a, 3) - dot(end + a, start + b, 3)) / 2
        cosine += dot(end + 3 * i, start + 3 * i, 3) / 2
    sine = length(turn)
    if sine > 0:
        for i in range(3):
            turn[i] *= atan2(sine, cosine) / sine


cdef class HandImpedance(Controller):
    cdef Joints joints
    cdef Hand hand
    cdef const double* compliance
    cdef double* stiffness  # Negative for an axis that is left to the joints' gains.
    cdef double[::1] root_kp
    cdef double[:, ::1] springs, directions  # The scaled Jacobian, with and without the stiffness.
    cdef double[::1] error, slip  # Of the joints' positions and velocities, scaled.
    cdef double[::1] elastic, viscous  # The torques, scaled.

    def __init__(self, Joints joints, Hand hand not None):
        """The gains that the joints have now are the rig's. A joint without any is left out."""
        self.joints, self.hand = joints, hand
        self.compliance = joints.signals.find("compliance", "")
        self.stiffness = joints.signals.claim_input(
            "hand_stiffness", 3 * ["N/m"] + 3 * ["N·m/rad"], ("x", "y", "z", "about_x", "about_y", "about_z")
        )
        self.root_kp = np.sqrt(joints.signals.view("kp"))
        self.springs, self.directions = np.zeros((2, 6, joints.count + 1))
        self.error, self.slip, self.elastic, self.viscous = np.zeros((4, joints.count))

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j, n = self.joints.count
        if self.compliance[0] != <int>HAND_IMPEDANCE:
            return
        for j in range(n):
            self.error[j] = self.root_kp[j] * (self.joints.position_desired[j] - self.joints.position[j])
            self.slip[j] = sqrt(self.joints.kd[j]) * velocity_error(self.joints, j)
            self.elastic[j], self.viscous[j] = self.error[j], self.slip[j]
        self.find_modes()
        for j in range(6):
            self.free(&self.directions[j, 0])
            self.pull(&self.springs[j, 0])
        for j in range(n):
            self.joints.torque_feedback[j] = (
                self.root_kp[j] * self.elastic[j] + sqrt(self.joints.kd[j]) * self.viscous[j]
            )

    cdef void find_modes(self) noexcept nogil:
        cdef double[3] place, goal
        cdef double[9] axes, goal_axes
        cdef double[6] error
        cdef double[2] sizes = [1e-100, 1e-100]  # Of the linear rows and the angular ones, which differ in units.
        cdef double root
        cdef int i, j, n = self.joints.count
        self.hand.place(self.joints.position_desired, goal, goal_axes)
        self.hand.place(self.joints.position, place, axes)
        self.hand.differentiate(place, &self.directions[0, 0], n + 1)
        turn_between(axes, goal_axes, &error[3])
        for i in range(3):
            error[i] = goal[i] - place[i]
        for i in range(6):
            root = sqrt(fmax(self.stiffness[i], 0))
            for j in range(n):
                self.directions[i, j] *= 1 / self.root_kp[j] if self.root_kp[j] > 0 and self.stiffness[i] >= 0 else 0
                self.springs[i, j] = root * self.directions[i, j]
            self.springs[i, n] = root * error[i]
            sizes[i // 3] += dot(&self.directions[i, 0], &self.directions[i, 0], n) / 3
        for i in range(6):
            for j in range(n):
                self.directions[i, j] /= sqrt(sizes[i // 3])
        orthogonalise(&self.directions[0, 0], n)
        orthogonalise(&self.springs[0, 0], n)

    cdef void free(self, const double* direction) noexcept nogil:
        """Take the joints' own feedback out of a direction in which they move the hand."""
        cdef int j, n = self.joints.count
        cdef double size = dot(direction, direction, n)
        cdef double weight = size / (size * size + SINGULAR * SINGULAR)
        cdef double error = weight * dot(direction, &self.error[0], n), slip = weight * dot(direction, &self.slip[0], n)
        for j in range(n):
            self.elastic[j] -= error * direction[j]
            self.viscous[j] -= (1 - LEAST_DAMPING) * slip * direction[j]

    cdef void pull(self, const double* mode) noexcept nogil:
        """Add a mode's spring and damper. Its last element is how far it is stretched."""
        cdef int j, n = self.joints.count
        cdef double multiple = dot(mode, mode, n) + 1e-100
        cdef double force = fmin(stiffest / multiple, 1) * mode[n]
        cdef double damping = clamp(sqrt(multiple), LEAST_DAMPING, 1) - LEAST_DAMPING
        cdef double drag = damping * dot(mode, &self.slip[0], n) / multiple
        for j in range(n):
            self.elastic[j] += force * mode[j]
            self.viscous[j] += drag * mode[j]
