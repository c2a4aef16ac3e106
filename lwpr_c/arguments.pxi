# Turning a caller's values into rows of doubles, quickly when they already are.

cdef inline bint is_plain(object given) noexcept:
    return (
        cnp.PyArray_CheckExact(given)
        and cnp.PyArray_TYPE(<cnp.ndarray>given) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>given)
    )


cdef inline double* data(cnp.ndarray array) noexcept:
    return <double*>cnp.PyArray_DATA(array)


cdef cnp.ndarray as_doubles(str name, object given):
    if is_plain(given):
        return <cnp.ndarray>given
    try:
        array = given.astype(float).filled(np.nan) if np.ma.isMaskedArray(given) else np.asarray(given)
        if array.dtype.kind in "biufO":
            return np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    raise ValueError(f"{name} must hold real numbers, not {array.dtype}")


cdef Py_ssize_t count_rows(cnp.ndarray x, Py_ssize_t n_inputs) except -2:
    """The number of rows of x, or -1 if it is a single sample."""
    if x.ndim == 2 and x.shape[1] == n_inputs:
        return x.shape[0]
    if x.ndim <= 1 and cnp.PyArray_SIZE(x) == n_inputs:
        return -1
    raise ValueError(f"x must have shape ({n_inputs},) or (rows, {n_inputs}), not {np.shape(x)}")


cdef int check_targets(cnp.ndarray y, Py_ssize_t n_rows, Py_ssize_t n_outputs) except -1:
    """The last axis may be left out when there is one output."""
    cdef int row_axes = n_rows >= 0
    cdef bint whole = y.ndim == row_axes + 1 and y.shape[row_axes] == n_outputs
    if not (whole or (y.ndim == row_axes and n_outputs == 1)) or (row_axes and y.shape[0] != n_rows):
        wanted = f"({n_rows}, {n_outputs})" if row_axes else f"({n_outputs},)"
        raise ValueError(f"y must have shape {wanted} to go with x, not {np.shape(y)}")
    return 0


cdef int check_finite(str name, cnp.ndarray array, Py_ssize_t n_columns) except -1:
    cdef const double* numbers = data(array)
    cdef Py_ssize_t i
    for i in range(cnp.PyArray_SIZE(array)):
        if not fabs(numbers[i]) <= LARGEST_VALUE:
            raise ValueError(
                f"{name} has {numbers[i]} in row {i // n_columns}, column {i % n_columns}; "
                "values must be finite and at most 1e30"
            )
    return 0


cdef cnp.ndarray result_array(object out, int n_axes, cnp.npy_intp* shape, cnp.ndarray x):
    if out is None:
        return cnp.PyArray_EMPTY(n_axes, shape, cnp.NPY_DOUBLE, 0)
    if not (
        is_plain(out)
        and cnp.PyArray_ISWRITEABLE(out)
        and cnp.PyArray_NDIM(out) == n_axes
        and memcmp(cnp.PyArray_DIMS(out), shape, n_axes * sizeof(cnp.npy_intp)) == 0
    ):
        wanted = tuple([shape[i] for i in range(n_axes)])
        raise ValueError(f"out must be a writable, C-contiguous float64 array of shape {wanted}")
    if data(out) < data(x) + cnp.PyArray_SIZE(x) and data(x) < data(out) + cnp.PyArray_SIZE(out):
        raise ValueError("out must not share memory with x")
    return <cnp.ndarray>out
