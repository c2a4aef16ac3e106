"""A user's own Cython code, as in docs/learner.md."""

from lwpr_c.model cimport BUSY, LWPR, NOT_FINITE, OK, Outcome, Support


def run(LWPR model, const double[:, ::1] x, const double[:, ::1] y, double[:, ::1] predictions):
    """Predict and learn each row, waiting out Python's readers. Return the refused rows and the last trust."""
    cdef Py_ssize_t row, n_refused = 0
    cdef Support support
    cdef Outcome outcome
    with nogil:
        for row in range(x.shape[0]):
            outcome = model.predict_sample(&x[row, 0], &predictions[row, 0], &support)
            if outcome == OK:
                outcome = BUSY
                while outcome == BUSY:
                    outcome = model.learn_sample(&x[row, 0], &y[row, 0])
            n_refused += outcome == NOT_FINITE
    return n_refused, support.trust, model.count_fields()
