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


def require_compiled(controller):
    """The loop never enters Python, so it would pass over such a controller and let the robot fall."""
    kind = type(controller)
    if not isinstance(controller, Controller):
        raise TypeError(f"controller: {kind.__name__} is not a subclass of hil.core.controller.Controller")
    # Compiled methods are invisible from Python, and a class that adds none shares its base's table of them.
    in_python = [name for name in ("prepare", "start", "control", "learn") if hasattr(controller, name)]
    if in_python or kind.__pyx_vtable__ is Controller.__pyx_vtable__:
        raise TypeError(
            f"controller: the loop cannot call {kind.__name__}'s methods, since they are not compiled. "
            "Write it as a cdef class in Cython, like pid_controller.pyx in the examples, or send waypoints from Python"
        )
