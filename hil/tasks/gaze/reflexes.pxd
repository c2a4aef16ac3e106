from hil.core.controller cimport Controller
from hil_drivers.joints cimport Joints


cdef enum:
    TILT, SWING, PAN
    MOST_EYE_JOINTS = 4  # The left eye's pan and tilt, then the right's, as in the vision signals.


cdef class HeadMotionFilter(Controller):
    cdef Joints joints
    cdef int neck[3]
    cdef const double* gyro_rate
    cdef const double* gyro_saturated
    cdef double* head_motion  # Tilt, swing and pan, then their rates.
    cdef double* bias
    cdef double age_s

    cdef void joint_rates(self, double* rates) noexcept nogil


cdef class Reflexes(Controller):
    cdef Joints joints
    cdef int n_eye_joints
    cdef int eyes[MOST_EYE_JOINTS]
    cdef double lowest[MOST_EYE_JOINTS]
    cdef double highest[MOST_EYE_JOINTS]
    cdef double vestibular_gain, slip_gain_per_s, slip_velocity_gain
    cdef const double* head_motion
    cdef const double* seen
    cdef const double* slip
    cdef const double* slip_velocity
    cdef double* pursuit  # How far the visual feedback has turned each eye joint.
    cdef double pursuit_rate[MOST_EYE_JOINTS]
    cdef bint is_at_limit
