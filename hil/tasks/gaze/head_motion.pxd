from hil.core.controller cimport Controller
from hil_drivers.joints cimport Joints


cdef enum:
    TILT, SWING, PAN
    RATES = 3  # Where they begin in the signal head_motion.


cdef class HeadMotionFilter(Controller):
    cdef Joints joints
    cdef const int[::1] carriers  # The joints that turn the head, from the base outwards.
    cdef const double[:, ::1] axes  # Theirs at zero.
    cdef double base[3][3]  # The rows of the head's rotation while they are at zero.
    cdef double from_gyro[3][3]
    cdef const double* gyro_rate
    cdef const double* gyro_saturated
    cdef double* head_motion  # Tilt, swing and pan, then their rates.
    cdef double* bias
    cdef double age_s

    cdef void read_encoders(self, double* angles, double* rate) noexcept nogil
    cdef void read_gyro(self, double* rate) noexcept nogil
