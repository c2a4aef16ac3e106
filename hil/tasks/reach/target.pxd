from hil.core.controller cimport Controller
from hil.tasks.reach.hand cimport HandSensor
from hil.tasks.reach.history cimport History
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef class HandTarget(Controller):
    cdef readonly Controller follower
    cdef HandSensor hand
    cdef Joints path  # The follower's three axes, on a signal table of their own.
    cdef History history  # Of `position`.
    cdef const double* path_holding
    cdef const double* path_waypoints_taken
    cdef const double* babble_left_s
    cdef double* holding
    cdef double* waypoints_taken
    cdef double* position
    cdef double* error  # Target less hand, at the time of the last image.
    cdef double* velocity_wanted
    cdef double correction[3]
    cdef double gain_per_s, speed_limit
    cdef bint is_pursued  # There is a target, and the hand can be seen.

    cdef void compare(self, Cycle* cycle) noexcept nogil
