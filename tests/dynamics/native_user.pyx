from hil.dynamics.model cimport OK, Model, Motion


def run(
    Model model, Motion desired, const double[::1] times_s, const double[:, :, ::1] states,
    const double[:, ::1] torques, double[:, ::1] predictions
):
    """A user's loop. Return how many samples were refused, and the payload."""
    cdef Py_ssize_t i, n_refused = 0
    cdef double[8] payload
    with nogil:
        for i in range(times_s.shape[0]):
            model.predict_sample(
                desired, 0.01, &states[0, i, 0], &states[1, i, 0], &states[2, i, 0], &predictions[i, 0], NULL
            )
            n_refused += model.learn_sample(times_s[i], &states[0, i, 0], &torques[i, 0], NULL, NULL) != OK
        model.read_payload(payload)
    return n_refused, payload
