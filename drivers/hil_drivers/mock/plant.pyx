"""The simulated machine, as far as its devices can see it. hil.mock has the physics."""


cdef class Plant:
    def body(self, name, key):
        """A body's live xpos, xmat and xquat: the hand's if there is no name. `key` is where the rig names it."""
        raise NotImplementedError

    cdef void read_hand(self, double* position_m) noexcept nogil:
        pass

    cdef void* physics_function(self, str name) except NULL:
        raise NotImplementedError
