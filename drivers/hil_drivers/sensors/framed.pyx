"""Frames on a serial line: finding them in noise, counting the lost, and dating them by their own clock."""

from libc.stdint cimport int32_t

from hil_drivers.signals cimport Signals

cdef int BYTES_PER_CYCLE = 1024  # It bounds a cycle's work, and is five times what 921,600 baud brings at 480 Hz.
# The sender's clock may run this much slower than ours before its samples are dated too early.
cdef double CLOCK_TOLERANCE = 5e-4


cdef class FramedSensor(Sensor):
    def __init__(
        self, Signals signals, str name, double timeout_s, double byte_s, int first_byte, int longest_frame
    ):
        Sensor.__init__(self, signals, name, timeout_s, BYTES_PER_CYCLE, longest_frame)
        self.byte_s = byte_s
        self.first_byte = first_byte
        self.lost = self.claim("lost", "")

    def attach(self, int fd, double now_s):
        Sensor.attach(self, fd, now_s)
        self.is_counting = False
        self.is_synchronised = False

    cdef int fetch(self, uint8_t* buffer, int room) noexcept nogil:
        # Reading an empty port, even without blocking, waits for a kernel worker that has no real-time priority.
        cdef int waiting = bytes_waiting(self.fd)
        return Sensor.fetch(self, buffer, min(waiting, room)) if waiting > 0 else waiting

    cdef int take(self, Cycle* cycle) noexcept nogil:
        # Nothing is escaped and any length may be damaged, so every first byte is tried, even inside a frame
        # or behind an unfinished one. A damaged frame thus neither swallows nor delays the good one after it.
        cdef int keep_from = self.n_received
        cdef int start, size
        for start in range(self.n_received):
            if self.received[start] != self.first_byte:
                continue
            size = self.decode(cycle, self.received + start, self.n_received - start)
            if size == UNFINISHED:
                keep_from = min(keep_from, start)
            elif size != NOT_A_FRAME:
                keep_from = self.n_received
        return keep_from

    cdef int decode(self, Cycle* cycle, const uint8_t* frame, int available) noexcept nogil:
        """Use the frame that starts here and return its size. UNFINISHED only below the longest frame."""
        return NOT_A_FRAME

    cdef int advance(self, uint16_t sequence) noexcept nogil:
        """Return how far the sequence number has moved on: 0 for a repeated packet."""
        cdef uint16_t step = sequence - self.last_sequence if self.is_counting else 1
        self.is_counting = True
        self.last_sequence = sequence
        if step >= 0x8000:  # The sender started again, and perhaps its clock too.
            self.is_synchronised = False
            return 1
        if step > 1:
            self.lost[0] += step - 1
        return step

    cdef double loop_time(self, Cycle* cycle, uint32_t ticks, double tick_s, int size) noexcept nogil:
        """When the sender's clock showed `ticks`, which it did just before it sent these `size` bytes.

        Adapters and schedulers only ever add delay, so the earliest arrival so far ties the two clocks.
        """
        cdef double at_s = cycle.now_s - size * self.byte_s
        cdef int32_t step = <int32_t>(ticks - self.last_ticks)
        cdef double expected_at_s = self.last_ticks_at_s + step * tick_s * (1 + CLOCK_TOLERANCE)
        if self.is_synchronised and step > 0 and at_s - expected_at_s < self.timeout_s:
            at_s = min(at_s, expected_at_s)
        self.is_synchronised = True
        self.last_ticks = ticks
        self.last_ticks_at_s = at_s
        return at_s
