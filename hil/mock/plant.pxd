from hil.bodies cimport Bodies
from hil_drivers.mock.faults cimport Faults
from hil_drivers.mock.plant cimport Plant


cdef class MujocoPlant(Plant):
    cdef readonly Bodies bodies
    cdef Faults faults
    cdef double supply  # Of the nominal pressure.
    cdef double[::1] payload_kg  # MuJoCo's own value for a point mass at the hand.

    cdef void step(self, double now_s) noexcept nogil
    cdef void sense(self) noexcept nogil
