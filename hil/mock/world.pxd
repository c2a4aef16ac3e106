from libc.stdint cimport int64_t

from hil.core.exchange cimport SeqLock
from hil.mock.plant cimport MujocoPlant


cdef class World:
    cdef readonly MujocoPlant plant
    cdef readonly double now_s
    cdef tuple devices
    cdef int64_t n_steps
    cdef SeqLock latest  # The time, then every joint's true position, velocity, and whether it is powered.
    cdef double[::1] truth

    cdef void advance(self, double until_s, double wall_to_world_s) noexcept nogil
    cdef void publish(self) noexcept nogil
