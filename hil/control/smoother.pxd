from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef class Smoother:
    cdef Joints joints
    cdef double lead_s  # As set, to the nearest whole cycle.
    cdef double[::1] kernel
    cdef double[:, ::1] history  # A ring of unsmoothed rows, shaped like `sample`.
    cdef double[:, ::1] commands  # A ring of past torques.
    cdef double[:, ::1] previous  # Position, its time, and the slope up to it.
    cdef long n_clean  # Cycles since the last suspect one.
    # Four signals in a row: positions, velocities, accelerations and torques.
    cdef double* sample
    cdef double* sample_valid

    cdef void restart(self) noexcept nogil
    cdef bint take(self, const double* torque, Cycle* cycle) noexcept nogil
