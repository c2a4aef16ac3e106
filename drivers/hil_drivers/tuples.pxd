# Walks a tuple of extension objects without the GIL. A tuple never changes, and it keeps its items alive.

cdef extern from "Python.h" nogil:
    void* tuple_item "PyTuple_GET_ITEM"(tuple items, Py_ssize_t index)
    Py_ssize_t tuple_size "PyTuple_GET_SIZE"(tuple items)
