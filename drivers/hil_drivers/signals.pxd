# Each signal has one writer: the part that claims it. These calls are for set-up only.
cdef class Signals:
    cdef double[::1] values  # Never moves, so pointers into it stay valid.
    cdef readonly int width  # Values in use.
    cdef readonly dict by_name
    cdef readonly list device_names
    cdef readonly set inputs  # The names of those that a script sets, between two cycles.

    cdef double* claim(self, str name, object unit, object labels=*) except NULL
    cdef double* claim_input(self, str name, object unit, object labels=*) except NULL
    cdef const double* find(self, str name, object unit, object labels=*) except NULL
    cpdef int register_device(self, str name)
