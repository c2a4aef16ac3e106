from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef struct Rest:  # Of one joint's reading.
    double reading
    double lasted_s
    double impulse  # Beyond friction.
    double push  # As a nudge began.
    double unanswered_s  # Since that reached its full size.


cdef class Nudges:
    cdef Joints joints
    cdef const double[::1] breakaways  # 0 for a joint with a brake.
    cdef const double[::1] inertias
    cdef double[::1] finest_steps
    cdef double[::1] sticking  # What each joint may hold, by its last answer.
    cdef Rest* rests
    cdef const double* external
    cdef const double* threshold
    cdef const double* friction
    cdef const double* deviation
    cdef double* nudge  # The guard adds it to the command.

    cdef void restart(self) noexcept nogil
    cdef void update(self, Cycle* cycle) noexcept nogil
    cdef int first_unanswered(self, Cycle* cycle) noexcept nogil
    cdef bint is_resting(self, int j) noexcept nogil
    cdef bint is_overdue(self, int j, double elapsed_s) noexcept nogil
    cdef double count_s(self, int j) noexcept nogil
    cdef void push_back(self, int j, Cycle* cycle) noexcept nogil
