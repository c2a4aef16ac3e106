# cython: language_level=3, boundscheck=False, wraparound=False
"""Calls the reference library once per row from compiled code, so that ctypes costs it nothing."""

ctypedef void (*Predict)(void*, const double*, double, double*, double*, double*) noexcept nogil
ctypedef int (*Update)(void*, const double*, const double*, double*, double*) noexcept nogil


def predict(size_t function, size_t model, const double[:, ::1] inputs, double cutoff, double[:, ::1] out):
    cdef Py_ssize_t row
    for row in range(inputs.shape[0]):
        (<Predict>function)(<void*>model, &inputs[row, 0], cutoff, &out[row, 0], NULL, NULL)


def update(size_t function, size_t model, const double[:, ::1] inputs, const double[:, ::1] outputs):
    cdef Py_ssize_t row
    for row in range(inputs.shape[0]):
        if not (<Update>function)(<void*>model, &inputs[row, 0], &outputs[row, 0], NULL, NULL):
            raise MemoryError("the reference library ran out of memory")
