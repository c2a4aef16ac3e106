# The trend's part in the derivatives, by the inputs as given. Its regions blend by the formulas of explain.pxi,
# with each region's own Hessian added.


cdef struct Factor:  # with its derivatives by the one input that it depends on
    Py_ssize_t input
    double value, slope, bend


cdef Factor describe_factor(const Model* model, const Scratch* scratch, Py_ssize_t k) noexcept nogil:
    if k == 0:
        return Factor(input=0, value=1, slope=0, bend=0)
    cdef Py_ssize_t i = (k - 1) % model.config.n_inputs
    cdef double step = scratch.steps[i], width = model.step_width[i]
    cdef double slope = (1 - step * step) / width if width > 0 else 0
    cdef double bend = -2 * step * slope / width if width > 0 else 0
    if k > model.config.n_inputs:
        return Factor(input=i, value=step, slope=slope, bend=bend)
    if scratch.bounded[i] == scratch.sample[i]:
        return Factor(input=i, value=scratch.factors[k], slope=model.inverse_scale[i], bend=0)
    return Factor(input=i, value=scratch.factors[k], slope=-STEP_HEIGHT * slope, bend=-STEP_HEIGHT * bend)


cdef void differentiate_region(
    const Model* model, Scratch* scratch, Py_ssize_t r, Py_ssize_t output, double deviation, double* hessian
) noexcept nogil:
    """Put g in the row SLOPE and l in SHARE_GRADIENT. To a Hessian, add the region's own and e dl/dx."""
    cdef double* slope = cleared_row(model, scratch, SLOPE)
    cdef double* share_gradient = gradient_row(model, scratch, SHARE_GRADIENT)
    cdef double coefficient, offset, steepness, share = scratch.region_shares[r]
    cdef Py_ssize_t i, n = model.config.n_inputs
    cdef Factor a, b
    for i in range(model.config.n_terms):
        coefficient = (<double*>coefficients(model, r, output))[i]
        a = describe_factor(model, scratch, model.trend_terms[2 * i])
        b = describe_factor(model, scratch, model.trend_terms[2 * i + 1])
        slope[a.input] += coefficient * a.slope * b.value
        slope[b.input] += coefficient * a.value * b.slope
        if hessian:
            hessian[a.input * n + a.input] += share * coefficient * a.bend * b.value
            hessian[b.input * n + b.input] += share * coefficient * a.value * b.bend
            hessian[a.input * n + b.input] += share * coefficient * a.slope * b.slope
            hessian[b.input * n + a.input] += share * coefficient * a.slope * b.slope
    for i in range(n):
        a = describe_factor(model, scratch, 1 + i)
        offset, steepness = a.value - region_centre(model, r)[i], -2 * BORDER_SHARPNESS * model.region_metric[i]
        share_gradient[i] = steepness * offset * a.slope
        if hessian:
            hessian[i * n + i] += share * deviation * steepness * (a.slope * a.slope + offset * a.bend)


cdef void explain_trend(const Model* model, Scratch* scratch, Py_ssize_t output, Details details) noexcept nogil:
    """After evaluate_terms, add to one output's derivatives."""
    cdef const double* slope = gradient_row(model, scratch, SLOPE)
    cdef const double* dlog = gradient_row(model, scratch, SHARE_GRADIENT)  # of the share
    cdef double* jacobian = cleared_row(model, scratch, JACOBIAN)
    cdef double deviation, value = trend_value(model, scratch, output)
    cdef Py_ssize_t r, i, j, n = model.config.n_inputs
    for r in range(count_regions(model)):
        if scratch.region_shares[r] == 0:
            continue
        deviation = region_value(model, scratch, r, output) - value
        differentiate_region(model, scratch, r, output, deviation, NULL)
        for i in range(n):
            jacobian[i] += scratch.region_shares[r] * (slope[i] + deviation * dlog[i])
    if details.jacobian:
        for i in range(n):
            details.jacobian[i] += jacobian[i]
    if not details.hessian:
        return
    for r in range(count_regions(model)):
        if scratch.region_shares[r] == 0:
            continue
        deviation = region_value(model, scratch, r, output) - value
        differentiate_region(model, scratch, r, output, deviation, details.hessian)
        for i in range(n):
            for j in range(n):
                details.hessian[i * n + j] += scratch.region_shares[r] * (
                    dlog[i] * (slope[j] - jacobian[j] + deviation * dlog[j]) + dlog[j] * (slope[i] - jacobian[i])
                )
