"""The error by which gaze is judged: the target's angle from the line of sight, as RMS over the eyes."""

from libc.math cimport sqrt

from hil_drivers.cycle cimport Cycle, is_moving
from hil_drivers.joints cimport Joints

from hil_drivers.sensors.vision.decoder import SLIP_AXES


cdef class MeasuredSlip(Observer):
    """The slip that the cameras report, which is all that real hardware can tell."""

    def __init__(self, Joints joints, int n_eyes, str slip):
        self.n_eyes = n_eyes
        self.slip = joints.signals.find(slip, "rad", SLIP_AXES)
        self.error = joints.signals.claim("task_error", "rad")

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef double total = 0
        cdef int index
        for index in range(2 * self.n_eyes):
            total += self.slip[index] * self.slip[index]
        self.error[0] = sqrt(total / self.n_eyes) if is_moving(cycle) else 0
