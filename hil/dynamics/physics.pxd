from hil.dynamics.kalman cimport Columns, Kalman


cdef class Physics:
    cdef readonly Kalman kalman
    cdef int n_joints
    cdef const Columns* columns
    cdef object column_table
    # For each joint:
    cdef readonly double[::1] noise  # The variance of the error that is left while it slides.
    cdef readonly double[::1] evidence_s  # How much sliding that rests on.
    cdef const double[::1] first_noise
    cdef double[::1] upset  # 1 if it has not slid since its load changed, so that its static friction may be anything.
    # For each parameter, as in layout.py:
    cdef readonly double[::1] prior  # Its present prior variance.
    cdef readonly double[::1] past  # Its mean over the last seconds, which knows little of the present motion.
    cdef const double[::1] first_mean, size
    cdef const Py_ssize_t[::1] group
    cdef double[::1] squares, freedom  # Scratch, for each group.
    # The payload:
    cdef Py_ssize_t payload  # Its first parameter, or -1 without links.
    cdef Py_ssize_t holder  # That of the link that holds it.
    cdef const double[::1] payload_variance
    cdef double payload_radius_m, heaviest_kg

    cdef double static_friction(self, int j, const double* row) noexcept nogil
    cdef void learn(self, int j, double* row, double torque, double sticking, double span_s) noexcept nogil
    cdef void update_past(self, double elapsed_s) noexcept nogil
    cdef void drift(self, int j, double elapsed_s) noexcept nogil
    cdef void revise_prior(self, int j) noexcept nogil
    cdef void doubt_payload(self) noexcept nogil
    cdef void set_payload(self, double mass_kg, const double* centre_m) noexcept nogil
    cdef double removable_kg(self) noexcept nogil
