from hil.bodies cimport Bodies


cdef class Hand:
    cdef Bodies bodies
    cdef readonly int n_joints
    cdef const double[::1] axes  # The hand's live rotation matrix in MuJoCo's memory, row by row.
    cdef double[:, ::1] full_jacobian

    cdef void place(self, const double* position, double* place, double* axes) noexcept nogil
    cdef void differentiate(self, const double* place, double* jacobian, Py_ssize_t stride) noexcept nogil
