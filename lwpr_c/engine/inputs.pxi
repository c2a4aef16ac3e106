# Taking a caller's values into scratch.sample.
# An input with a step width is stretched around zero, x + height * tanh(x / width), so that a jump
# such as dry friction's becomes a slope that planes can fit. All the rest sees only the stretched inputs.

# In input scales. By trial: a taller step gives the jump more fields of its own, and takes them from elsewhere.
cdef const double STEP_HEIGHT = 0.6


cdef inline bint take(double* out, const double* given, Py_ssize_t n) noexcept nogil:
    """Copy values to padded memory; false if any is NaN or beyond LARGEST_VALUE."""
    cdef bint usable = True
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = given[i]
        usable &= fabs(given[i]) <= LARGEST_VALUE
    return usable


cdef inline double stretch(const Model* model, const Scratch* scratch, Py_ssize_t i) noexcept nogil:
    return STEP_HEIGHT * model.given_scale[i] * scratch.steps[i]


cdef inline bint take_inputs(const Model* model, Scratch* scratch, const double* x) noexcept nogil:
    cdef Py_ssize_t i
    if not take(scratch.sample, x, model.config.n_inputs):
        return False
    if model.config.has_steps:
        for i in range(model.config.n_inputs):
            if model.step_width[i] > 0:
                scratch.steps[i] = tanh(x[i] / model.step_width[i])
                scratch.sample[i] += stretch(model, scratch, i)
    return True


cdef void unstretch(
    const Model* model, const Scratch* scratch, const double* jacobian, Details details
) noexcept nogil:
    """The chain rule, for one output's details. `jacobian` is with respect to the stretched inputs."""
    cdef Py_ssize_t i, j, n = model.config.n_inputs
    cdef double width, step, extra
    for i in range(n):
        width = model.step_width[i]
        if width == 0:
            continue
        step = scratch.steps[i]
        extra = STEP_HEIGHT * model.given_scale[i] * (1 - step * step) / width
        if details.hessian:
            for j in range(n):
                details.hessian[i * n + j] *= 1 + extra
                details.hessian[j * n + i] *= 1 + extra
            details.hessian[i * n + i] -= jacobian[i] * 2 * step * extra / width
        if details.jacobian:
            details.jacobian[i] *= 1 + extra
        if details.confidence_gradient:
            details.confidence_gradient[i] *= 1 + extra
