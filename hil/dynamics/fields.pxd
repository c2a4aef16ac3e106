from lwpr_c.model cimport LWPR


# Physics leaves an error e. The fields offer two corrections: r, what they have learned of e, and w, which leads from
# physics' torque to what they have learned of the whole torque. These are one joint's recent means of their products.
cdef struct Moments:
    double ee, er, ew, rr, rw, ww
    double level  # The very recent mean of e², which is their unit.


cdef class Fields:
    cdef readonly LWPR lwpr  # Its outputs are each joint's e and, where physics has no links, its whole torque.
    cdef int n_joints
    cdef bint learns_whole
    cdef readonly double[:, ::1] moments  # A `Moments` for each joint.
    cdef readonly double[:, ::1] shares  # For each joint, of r and of w.
    cdef double[::1] outputs  # Scratch.

    cdef double guess(self, const double* state, double* guessed) noexcept nogil
    cdef void correct(self, const double* state, double* torques) noexcept nogil
    cdef void judge(
        self, const double* torques, const double* predicted, const double* guessed, double trust, double span_s
    ) noexcept nogil
    cdef void learn(self, const double* state, const double* torques, const double* predicted) noexcept nogil
