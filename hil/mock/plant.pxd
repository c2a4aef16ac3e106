from hil.bodies cimport Bodies
from hil.mock.actuator cimport Actuator
from hil.mock.injection cimport Window


cdef class Plant:
    cdef readonly Bodies bodies
    cdef readonly double step_s
    cdef Actuator* actuators  # One for each joint, with its true position and velocity.
    cdef Window[::1] faults
    cdef double supply  # Of the nominal pressure.
    cdef double[::1] payload_kg  # MuJoCo's own value for a point mass at the hand.

    cdef void step(self, double now_s) noexcept nogil
    cdef void sense(self) noexcept nogil
