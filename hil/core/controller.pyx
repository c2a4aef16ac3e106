"""What a task plugs into the loop. Controllers run in order, and pass values through signals."""


cdef class Controller:
    cdef void prepare(self, Cycle* cycle) noexcept nogil:
        pass

    cdef void start(self, Cycle* cycle) noexcept nogil:
        pass

    cdef void control(self, Cycle* cycle) noexcept nogil:
        pass

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        pass


cdef class Observer:
    cdef void observe(self, Cycle* cycle) noexcept nogil:
        pass


def require_compiled(part, base, methods):
    """The loop never enters Python, so it would pass over methods that are written in it, and let the robot fall."""
    kind, role = type(part), base.__name__.lower()
    if not isinstance(part, base):
        raise TypeError(f"{role}: {kind.__name__} is not a subclass of {base.__module__}.{base.__name__}")
    # Compiled methods are invisible from Python, and a class that adds none shares its base's table of them.
    if any(hasattr(part, name) for name in methods) or kind.__pyx_vtable__ is base.__pyx_vtable__:
        raise TypeError(
            f"{role}: the loop cannot call {kind.__name__}'s methods, since they are not compiled. "
            "Write it as a cdef class in Cython, as the examples do"
        )
    return part
