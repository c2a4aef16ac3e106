from hil.core.controller cimport Observer


cdef class MeasuredSlip(Observer):
    cdef const double* slip
    cdef double* error
    cdef int n_eyes
