from libc.stdint cimport int64_t, uint8_t, uint64_t

from hil_drivers.mock.device cimport MockDevice
from hil_drivers.mock.faults cimport Faults


cdef enum:
    LONGEST_PACKET = 260
    QUEUE_BYTES = 8192


# A line on which bytes take their bit time, which can be unplugged or fill with noise.
cdef class MockStream(MockDevice):
    cdef object port
    cdef int fd  # -1 while unplugged.
    cdef int host_fd  # The other end of a pseudo-terminal, or -1.
    cdef bint is_in_lockstep
    cdef Faults faults
    cdef uint64_t noise
    cdef double byte_s

    cdef uint8_t queue[QUEUE_BYTES]
    cdef double arrives_at_s[QUEUE_BYTES]
    cdef int n_queued
    cdef double line_free_at_s

    cdef int read(self, uint8_t* buffer, int room) noexcept nogil  # What the host has sent.
    cdef void send(self, const uint8_t* data, int size, double ready_at_s) noexcept nogil
    cdef bint babble(self, double now_s) noexcept nogil
    cdef void plug_or_unplug(self, double now_s) noexcept nogil


# One that sends samples unasked, by a clock of its own.
cdef class MockSampler(MockStream):
    cdef double period_s
    cdef double phase  # Of its samples, as a share of the period.
    cdef double latency_s  # From a sample until its first byte leaves.
    cdef double clock_start_s
    cdef int64_t last_number  # Samples are numbered by time, so they repeat however long set-up took.
    cdef int64_t n_answers
    cdef double answer_due_s  # On the monotonic clock.

    cdef int compose(self, uint8_t* packet, int64_t number, double now_s) noexcept nogil
    cdef double own_clock_s(self, double now_s) noexcept nogil
