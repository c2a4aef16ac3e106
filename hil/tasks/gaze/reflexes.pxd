from hil.core.controller cimport Controller
from hil_drivers.joints cimport Joints


cdef enum:
    N_SLIP_AXES = 4  # The left eye's pan and tilt, then the right's.
    MOST_EYE_JOINTS = 4


cdef class Reflexes(Controller):
    cdef Joints joints
    cdef int n_eyes, n_eye_joints
    cdef int eyes[MOST_EYE_JOINTS]
    cdef double lowest[MOST_EYE_JOINTS]
    cdef double highest[MOST_EYE_JOINTS]
    cdef double per_slip[MOST_EYE_JOINTS][N_SLIP_AXES]
    cdef double vestibular_gain, slip_gain_per_s, slip_velocity_gain
    cdef const double* head_motion
    cdef const double* seen
    cdef const double* slip
    cdef const double* slip_velocity
    cdef double* pursuit  # How far the visual feedback has turned each eye joint.
    cdef double pursuit_rate[MOST_EYE_JOINTS]
    cdef bint is_at_limit

    cdef double for_joint(self, int index, const double* slip) noexcept nogil
    cdef double against(self, int index, const double* head) noexcept nogil
