from hil.core.controller cimport Controller
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef class Smoother(Controller):
    cdef Joints joints
    cdef double[::1] kernel
    cdef double[:, ::1] history  # A ring of unsmoothed rows: a state, then torques.
    cdef double[:, ::1] commands  # A ring of past torques.
    cdef double[:, :, ::1] readings  # A ring of past positions and their times.
    cdef int lead_cycles
    cdef int delay  # In cycles, of the joint whose replies are latest. The others wait for it.
    cdef double[:, ::1] previous  # Position, its time, and the slope up to it.
    cdef double[::1] mean_velocity
    cdef double mean_share
    cdef long n_clean  # Cycles since the last suspect one.
    cdef double* state  # The sample: signals in a row, laid out as Lookahead's state,
    cdef double* torques  # and right after them these.
    cdef double* is_valid  # 1 if it rests on sound cycles alone.

    cdef const double* newest_row(self) noexcept nogil
    cdef void add_row(self, Cycle* cycle) noexcept nogil
    cdef double position_at(self, int j, double time_s) noexcept nogil
