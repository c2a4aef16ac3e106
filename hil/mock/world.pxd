from libc.stdint cimport int64_t

from hil.core.exchange cimport Board
from hil.mock.plant cimport Plant


# Times are the world's own, on the loop's clock.
cdef class MockDevice:
    # Take in what the host has sent. A kernel timestamp plus `wall_to_world_s` is when it was sent;
    # on the virtual clock that is NaN, and everything was sent at `now_s`.
    cdef void listen(self, double now_s, double wall_to_world_s) noexcept nogil
    cdef void tick(self, double now_s) noexcept nogil  # After every step of the physics.
    cdef void speak(self, double now_s) noexcept nogil  # Send what has crossed the wire by now.
    cdef void answer(self, double now_s) noexcept nogil  # Serve set-up while time stands still.


cdef class World:
    cdef readonly Plant plant
    cdef readonly double now_s
    cdef tuple devices
    cdef int64_t n_steps
    cdef Board board  # The time, then every joint's true position, velocity, and whether it is powered.
    cdef double[::1] truth

    cdef void advance(self, double until_s, double wall_to_world_s) noexcept nogil
    cdef void publish(self) noexcept nogil
