from hil.core.controller cimport Controller
from hil_drivers.joints cimport Joints


cdef class Babbler(Controller):
    cdef Joints joints
    cdef const double[::1] solution
    cdef double[:, ::1] postures
    cdef double[::1] home, amplitudes, rates_rad_s, phases
    cdef double* left_s
    cdef double* velocity_wanted
    cdef double time_s  # Spent babbling.
    cdef bint is_travelling  # From one posture to the next.

    cdef double excitation(self, int j, double time_s) noexcept nogil
