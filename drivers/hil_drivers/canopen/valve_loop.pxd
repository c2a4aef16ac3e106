from hil_drivers.canopen.cyclic cimport CanopenDriver
from hil_drivers.cycle cimport Cycle


cdef class ValveDriver(CanopenDriver):
    cdef int constant_bits  # Of the control word.

    cdef int state(self) noexcept nogil
    cdef double setpoint(self, Cycle* cycle) noexcept nogil


cdef class SpoolDriver(ValveDriver):
    cdef double spool_per_torque, integral_time_s, full_spool_speed, overlap
    cdef double integral

    cdef bint is_regulating(self) noexcept nogil
    cdef bint has_fresh_torque(self, Cycle* cycle) noexcept nogil
