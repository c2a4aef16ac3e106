cdef class Signals:
    cdef double[::1] values  # Never moves, so pointers into it stay valid.
    cdef readonly int width  # Values in use.
    cdef readonly dict by_name
    cdef readonly list device_names
    cdef readonly set protected  # The names of those that no controller or script may write.

    cdef double* claim(self, str name, object unit, object labels=*) except NULL
    cdef const double* find(self, str name) except NULL
    cpdef int register_device(self, str name)
