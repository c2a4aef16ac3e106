# Walks a tuple of extension objects without the GIL. A tuple never changes, and it keeps its items alive.

cdef extern from "Python.h" nogil:
    void* member "PyTuple_GET_ITEM"(tuple members, Py_ssize_t index)
    Py_ssize_t headcount "PyTuple_GET_SIZE"(tuple members)
