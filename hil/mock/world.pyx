"""Steps the plant and its devices through time: behind the real clock, or in lockstep with the loop."""

from libc.math cimport NAN
from posix.time cimport CLOCK_REALTIME

from hil.core.clock cimport Clock
from hil_drivers.clocks cimport read_clock_ns
from hil_drivers.mock.device cimport MockDevice
from hil_drivers.tuples cimport tuple_item, tuple_size

import numpy as np


cdef class World:
    def __init__(self, MujocoPlant plant, devices, SeqLock latest):
        self.plant = plant
        self.devices = tuple([<MockDevice?>device for device in devices])
        self.latest = latest
        self.truth = np.zeros(latest.width)
        self.publish()

    cdef void advance(self, double until_s, double wall_to_world_s) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(tuple_size(self.devices)):
            (<MockDevice>tuple_item(self.devices, i)).receive(self.now_s, wall_to_world_s)
        # Not 1, or rounding would put off a step that ends on the deadline.
        while (self.n_steps + 0.999) * self.plant.step_s <= until_s:
            self.plant.step(self.now_s)
            self.n_steps += 1
            self.now_s = self.n_steps * self.plant.step_s
            for i in range(tuple_size(self.devices)):
                (<MockDevice>tuple_item(self.devices, i)).step(self.now_s)
        for i in range(tuple_size(self.devices)):
            (<MockDevice>tuple_item(self.devices, i)).flush(self.now_s)
        self.publish()

    cdef void publish(self) noexcept nogil:
        cdef int j, n = self.plant.bodies.n_joints
        self.truth[0] = self.now_s
        for j in range(n):
            self.truth[1 + j] = self.plant.actuators[j].position
            self.truth[1 + n + j] = self.plant.actuators[j].velocity
            self.truth[1 + 2 * n + j] = self.plant.actuators[j].is_powered
        self.latest.post(&self.truth[0])

    def serve_setup(self):
        """Serve the host's set-up once, without letting time pass."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(tuple_size(self.devices)):
                (<MockDevice>tuple_item(self.devices, i)).serve_setup(self.now_s)

    def skip_to(self, double now_s):
        self.n_steps = <int64_t>(now_s / self.plant.step_s)
        self.now_s = self.n_steps * self.plant.step_s

    def follow(self, Clock clock, double seconds):
        """Keep up with the real clock for a while. After a stall, catch up in the order that things happened."""
        cdef double end_s = self.now_s + seconds, now_s
        with nogil:
            while self.now_s < end_s:
                now_s = 1e-9 * clock.wait_until(<int64_t>(1e9 * (self.now_s + self.plant.step_s)))
                self.advance(now_s, 1e-9 * (clock.now_ns() - read_clock_ns(CLOCK_REALTIME)))


cdef class VirtualClock(Clock):
    """Time passes only when the loop waits, and the world moves on by just that much."""

    cdef World world
    cdef int64_t time_ns

    def __init__(self, World world):
        self.world = world

    cdef int64_t now_ns(self) noexcept nogil:
        return self.time_ns

    cdef int64_t wait_until(self, int64_t deadline_ns) noexcept nogil:
        self.time_ns = max(self.time_ns, deadline_ns)
        self.world.advance(1e-9 * self.time_ns, NAN)
        return self.time_ns
