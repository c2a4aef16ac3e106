from hil.core.controller cimport Controller
from hil_drivers.joints cimport Joints


cdef enum:
    # A state is all positions, all velocities, all accelerations, and all velocities less their recent means.
    STATE_PARTS = 4


cdef class Lookahead(Controller):
    cdef Joints joints
    cdef double[::1] state
    cdef double[::1] mean_velocity
    cdef const double* jerk_desired
    cdef readonly int lead_cycles
    cdef double mean_share  # Of each new velocity.
