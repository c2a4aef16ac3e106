"""Mock devices that send a stream of bytes: the line with its bit time and its plug, and a sensor's own clock."""

from libc.math cimport floor, fmax, isnan
from libc.string cimport memmove
from posix cimport unistd

from hil_drivers.clocks cimport monotonic_ns
from hil_drivers.mock.faults cimport BABBLING_PORT, UNPLUGGED_PORT
from hil_drivers.mock.noise cimport uniform
from hil_drivers.sensors.framed cimport bytes_waiting


cdef extern from "<poll.h>" nogil:
    enum: POLLIN

    cdef struct pollfd:
        int fd
        short events
        short revents

    int poll(pollfd* fds, unsigned long count, int timeout_ms)


cdef double CLOCK_ERROR = 5e-5  # A cheap crystal's.
cdef double LONGEST_STEP_S = 0.001  # Babble fills the line since the last step.
cdef int TERMINAL_BYTES = 4000  # What a pseudo-terminal is sure to hold.
cdef int64_t DELIVERY_NS = 2000000000  # Only an overloaded computer takes this long.


cdef class MockStream(MockDevice):
    def __init__(self, port, faults, rng, double byte_s):
        self.port, self.faults, self.byte_s = port, faults, byte_s
        self.fd, self.host_fd = port.plug()
        self.noise = rng.integers(2**63)

    cdef int read(self, uint8_t* buffer, int room) noexcept nogil:
        return max(unistd.read(self.fd, buffer, room), 0) if self.fd >= 0 else 0

    cdef bint babble(self, double now_s) noexcept nogil:
        """Fill the line with noise if that fault is on, and return whether it is."""
        cdef uint8_t noise
        if not self.faults.is_on(BABBLING_PORT, now_s):
            return False
        while self.line_free_at_s < now_s:
            noise = <uint8_t>(256 * uniform(&self.noise))
            self.send(&noise, 1, now_s - LONGEST_STEP_S)
        return True

    cdef void receive(self, double now_s, double wall_to_world_s) noexcept nogil:
        self.is_in_lockstep = isnan(wall_to_world_s)

    cdef void send(self, const uint8_t* data, int size, double ready_at_s) noexcept nogil:
        cdef int index
        self.line_free_at_s = fmax(self.line_free_at_s, ready_at_s)
        if self.n_queued + size > QUEUE_BYTES:
            return
        for index in range(size):
            self.line_free_at_s += self.byte_s
            self.queue[self.n_queued] = data[index]
            self.arrives_at_s[self.n_queued] = self.line_free_at_s
            self.n_queued += 1

    cdef void flush(self, double now_s) noexcept nogil:
        cdef int count = 0
        self.plug_or_unplug(now_s)
        while count < self.n_queued and self.arrives_at_s[count] <= now_s:
            count += 1
        if count == 0:
            return
        if self.is_in_lockstep and self.host_fd >= 0:
            deliver(self.fd, self.host_fd, self.queue, count)
        else:
            transmit(self.fd, self.queue, count)
        self.n_queued -= count
        memmove(self.queue, &self.queue[count], self.n_queued)
        memmove(self.arrives_at_s, &self.arrives_at_s[count], self.n_queued * sizeof(double))

    cdef void serve_setup(self, double now_s) noexcept nogil:
        """Replies leave at once, since their bit time would never pass."""
        self.n_queued = 0
        self.receive(now_s, 0)
        transmit(self.fd, self.queue, self.n_queued)
        self.n_queued, self.line_free_at_s = 0, now_s

    cdef void plug_or_unplug(self, double now_s) noexcept nogil:
        if self.faults.is_on(UNPLUGGED_PORT, now_s) == (self.fd >= 0):
            with gil:
                self.fd, self.host_fd = self.port.unplug() if self.fd >= 0 else self.port.plug()


cdef class MockSampler(MockStream):
    def __init__(self, port, faults, rng, double rate_hz, double latency_s, double byte_s):
        super().__init__(port, faults, rng, byte_s)
        self.period_s, self.latency_s = 1 / rate_hz, latency_s
        self.phase = rng.uniform(0.1, 0.9)
        self.clock_start_s = rng.uniform(0, 1e6)
        self.last_number = -1

    cdef int compose(self, uint8_t* packet, int64_t number, double now_s) noexcept nogil:
        """Take a sample and return its packet's size, or 0 to stay silent."""
        return 0

    cdef double own_clock_s(self, double now_s) noexcept nogil:
        return self.clock_start_s + now_s * (1 + CLOCK_ERROR)

    cdef void step(self, double now_s) noexcept nogil:
        cdef uint8_t packet[LONGEST_PACKET]
        cdef int64_t number = <int64_t>floor(now_s / self.period_s - self.phase)
        if not self.babble(now_s) and number > self.last_number:
            self.send(packet, self.compose(packet, number, now_s), now_s + self.latency_s)
        self.last_number = number

    cdef void serve_setup(self, double now_s) noexcept nogil:
        """Set-up waits for samples, so send some at the real pace without using up the run's noise."""
        cdef uint8_t packet[LONGEST_PACKET]
        cdef uint64_t noise = self.noise
        cdef double wall_s = 1e-9 * monotonic_ns()
        self.receive(now_s, 0)
        if wall_s >= self.answer_due_s and not self.faults.is_on(BABBLING_PORT, now_s):
            self.answer_due_s = fmax(self.answer_due_s + self.period_s, wall_s)
            self.n_answers += 1
            transmit(self.fd, packet, self.compose(packet, self.n_answers, now_s))
        self.noise = noise


cdef inline bint transmit(int fd, const uint8_t* data, int size) noexcept nogil:
    """As on a wire, what nobody takes is lost."""
    return fd >= 0 and size > 0 and unistd.write(fd, data, size) == size


cdef void deliver(int fd, int host_fd, const uint8_t* data, int size) noexcept nogil:
    """A kernel worker carries a pseudo-terminal's bytes across. Runs repeat only if we wait for it."""
    cdef int expected = bytes_waiting(host_fd) + size
    cdef int64_t give_up_ns = monotonic_ns() + DELIVERY_NS
    cdef pollfd host = pollfd(host_fd, POLLIN, 0)
    if size <= expected <= TERMINAL_BYTES and transmit(fd, data, size):
        while bytes_waiting(host_fd) < expected and monotonic_ns() < give_up_ns:
            if poll(&host, 1, 1) > 0 and bytes_waiting(host_fd) < expected:
                unistd.usleep(20)  # Once some bytes are there, poll() no longer gives the worker a turn.
