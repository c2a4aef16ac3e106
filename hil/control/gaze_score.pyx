"""The error by which gaze is judged: the target's angle from the line of sight, as RMS over the eyes."""

from libc.math cimport sqrt

from hil.bodies cimport Bodies
from hil.core.controller cimport Observer
from hil.mock.sensors.optics cimport bearing
from hil_drivers.cycle cimport Cycle, is_moving
from hil_drivers.joints cimport Joints

from hil.control.gaze import VISION_AXES


cdef class MeasuredSlip(Observer):
    """All that real hardware can tell."""

    cdef double* slip
    cdef double* error
    cdef int n_eyes

    def __init__(self, Joints joints, int n_eyes, str slip):
        self.n_eyes = n_eyes
        self.slip = joints.signals.claim(slip, "rad", VISION_AXES)
        self.error = joints.signals.claim("task_error", "rad")

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef double total = 0
        cdef int index
        for index in range(2 * self.n_eyes):
            total += self.slip[index] * self.slip[index]
        self.error[0] = sqrt(total / self.n_eyes) * is_moving(cycle)


cdef class TrueSlip(MeasuredSlip):
    """From the mock's true joint angles, with no lens, resolution or delay."""

    cdef Bodies bodies
    cdef const double* position_true
    cdef const double[:, ::1] places, axes
    cdef int eyes[2]
    cdef double target[3]

    def __init__(self, Joints joints, int n_eyes, Bodies bodies, vision):
        super().__init__(joints, n_eyes, "slip_true")
        self.bodies = bodies
        self.position_true = joints.claim("position_true", "rad")
        self.places, self.axes = bodies.data.xpos, bodies.data.xmat
        for index in range(n_eyes):
            self.eyes[index] = bodies.body(vision.mock.eyes[index], f"sensors.{vision.name}.mock.eyes").id
        self.target = list(vision.mock.target_m)

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef double hand[3]
        cdef int eye
        self.bodies.place_hand(self.position_true, hand)
        for eye in range(self.n_eyes):
            bearing(&self.places[self.eyes[eye], 0], &self.axes[self.eyes[eye], 0], self.target, self.slip + 2 * eye)
        MeasuredSlip.observe(self, cycle)
