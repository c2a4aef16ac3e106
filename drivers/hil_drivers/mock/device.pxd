# Times are the world's own, on the loop's clock.
cdef class MockDevice:
    # Take in what the host has sent. A kernel timestamp plus `wall_to_world_s` is when it was sent;
    # on the virtual clock that is NaN, and everything was sent at `now_s`.
    cdef void receive(self, double now_s, double wall_to_world_s) noexcept nogil
    cdef void step(self, double now_s) noexcept nogil  # After every step of the physics.
    cdef void flush(self, double now_s) noexcept nogil  # Send what has crossed the wire by now.
    cdef void serve_setup(self, double now_s) noexcept nogil  # Serve set-up while time stands still.
