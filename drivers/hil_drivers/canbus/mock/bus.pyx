"""A CAN bus between the host's socket and the mock drives: frames take their bit time, and can go wrong."""

from libc.math cimport fmax, isnan
from libc.string cimport memset

from hil_drivers.canbus.port cimport ERROR_BUS_OFF, ERROR_FRAME, MAX_FRAMES, MAX_PAYLOAD, wire_time_ns
from hil_drivers.mock.faults cimport BUS_OFF, CORRUPT_FRAMES, DUPLICATED_FRAMES, FULL_QUEUE, LATE_FRAMES, LOST_FRAMES
from hil_drivers.mock.noise cimport uniform
from hil_drivers.tuples cimport tuple_item, tuple_size


cdef enum:
    ERROR_PROTOCOL = 0x08
    FILLER_ID = ERROR_FRAME  # No host sends one, so it cannot be a drive's frame.


cdef inline void push(Queue* queue, const Frame* frame, double due_s) noexcept nogil:
    if queue.added - queue.taken < QUEUE_SIZE:
        queue.frames[queue.added % QUEUE_SIZE] = frame[0]
        queue.due_s[queue.added % QUEUE_SIZE] = due_s
        queue.added += 1


cdef inline bint is_due(const Queue* queue, double now_s) noexcept nogil:
    return queue.taken < queue.added and queue.due_s[queue.taken % QUEUE_SIZE] <= now_s


cdef class MockNode:
    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        """The frame ended at `at_s`, which is less than a step of the physics ago."""

    cdef void step(self, double now_s) noexcept nogil:
        pass


cdef class MockBus(MockDevice):
    def __init__(self, link, int fd, int host_fd, nodes, faults, rng):
        """`host_fd` is the host's own end of a socket pair, or -1 where a real bus lies between."""
        self.port = FramePort(stamped=True)
        self.fd, self.host_fd = fd, host_fd
        self.is_timed = host_fd >= 0
        self.bitrate, self.data_bitrate = link.bitrate, link.data_bitrate or link.bitrate
        self.nodes = tuple(nodes)
        for node in self.nodes:
            (<MockNode?>node).bus = self
        self.faults = faults
        self.noise = rng.integers(2**63)

    cdef bint happens(self, Injected kind, double now_s) noexcept nogil:
        return not self.is_frozen and self.faults.is_on(kind, now_s) and uniform(&self.noise) < self.faults.amount(kind)

    cdef void carry(self, Queue* queue, const Frame* frame, double at_s) noexcept nogil:
        cdef double length_s = 1e-9 * wire_time_ns(frame, self.bitrate, self.data_bitrate)
        if self.faults.is_on(BUS_OFF, at_s):
            return
        if self.is_frozen:
            push(queue, frame, at_s)
            return
        if not self.is_timed:
            length_s = 0
        self.free_at_s = fmax(self.free_at_s, at_s) + length_s
        if self.happens(CORRUPT_FRAMES, at_s):  # The checksum catches it, and it is sent again.
            self.report_error(ERROR_PROTOCOL, self.free_at_s)
            self.free_at_s += length_s
        if self.happens(LOST_FRAMES, at_s):
            return
        cdef double due_s = self.free_at_s
        if queue == &self.to_host and self.faults.is_on(LATE_FRAMES, at_s):
            due_s += self.faults.amount(LATE_FRAMES)
        push(queue, frame, due_s)
        if self.happens(DUPLICATED_FRAMES, at_s):
            self.free_at_s += length_s
            push(queue, frame, due_s + length_s)

    cdef void send(self, const Frame* frame, double at_s) noexcept nogil:
        """Carry a drive's frame to the host. Damage done in the adapter, after the checksum, reaches the host."""
        cdef Frame copy = frame[0]
        cdef int bit
        if copy.length and self.happens(CORRUPT_FRAMES, at_s):
            bit = <int>(uniform(&self.noise) * 8 * copy.length)
            if uniform(&self.noise) < 0.5:
                copy.data[bit // 8] ^= 1 << bit % 8
            else:
                copy.length = bit // 8
        self.carry(&self.to_host, &copy, at_s)

    cdef void report_error(self, int error_class, double at_s) noexcept nogil:
        cdef Frame frame
        memset(&frame, 0, sizeof(Frame))
        frame.can_id, frame.length = ERROR_FRAME | error_class, 8
        push(&self.to_host, &frame, at_s)

    cdef void jam(self) noexcept nogil:
        """Fill the host's transmit queue, as a bus with nobody to acknowledge does within a cycle."""
        cdef Frame frame
        cdef int _, unsent = 0
        memset(&frame, 0, sizeof(Frame))
        frame.can_id = FILLER_ID
        while unsent == 0:
            for _ in range(MAX_FRAMES):
                self.port.queue(&frame)
            unsent = self.port.flush(self.host_fd)

    cdef void receive(self, double now_s, double wall_to_world_s) noexcept nogil:
        cdef const Frame* frame
        cdef double sent_s
        cdef int i
        if self.faults.is_on(FULL_QUEUE, now_s):
            if self.faults.fires(FULL_QUEUE, now_s):
                self.jam()
            return
        while self.port.receive(self.fd) == 0 and self.port.inbox.count:
            for i in range(self.port.inbox.count):
                frame = &self.port.inbox.frames[i]
                sent_s = 1e-9 * self.port.sent_at_wall_ns(i) + wall_to_world_s
                # A stamp far from now comes from a step of the wall clock.
                if isnan(sent_s) or not now_s <= sent_s <= now_s + 1:
                    sent_s = now_s
                if frame.can_id != FILLER_ID and frame.length <= MAX_PAYLOAD:
                    self.carry(&self.to_drives, frame, sent_s)
            if self.port.inbox.count < MAX_FRAMES:
                break

    cdef void step(self, double now_s) noexcept nogil:
        cdef Queue* queue = &self.to_drives
        cdef long slot
        cdef Py_ssize_t i
        if self.faults.fires(BUS_OFF, now_s):
            self.report_error(ERROR_BUS_OFF, now_s)
        while is_due(queue, now_s):
            slot = queue.taken % QUEUE_SIZE
            for i in range(tuple_size(self.nodes)):
                (<MockNode>tuple_item(self.nodes, i)).accept(&queue.frames[slot], queue.due_s[slot], now_s)
            queue.taken += 1
        for i in range(tuple_size(self.nodes)):
            (<MockNode>tuple_item(self.nodes, i)).step(now_s)

    cdef void flush(self, double now_s) noexcept nogil:
        while is_due(&self.to_host, now_s) and self.port.outbox.count < MAX_FRAMES:
            self.port.queue(&self.to_host.frames[self.to_host.taken % QUEUE_SIZE])
            self.to_host.taken += 1
        self.port.flush(self.fd)

    cdef void serve_setup(self, double now_s) noexcept nogil:
        cdef long slot
        self.is_frozen = True
        for slot in range(QUEUE_SIZE):  # Whatever was still on its way arrives first.
            self.to_drives.due_s[slot] = self.to_host.due_s[slot] = now_s
        self.receive(now_s, 0)
        self.step(now_s)
        self.flush(now_s)
        self.is_frozen = False
