from libc.stdint cimport int64_t, uint8_t, uint64_t

from hil.mock.injection cimport Window
from hil.mock.world cimport MockDevice


cdef enum:
    LONGEST_PACKET = 260
    QUEUE_BYTES = 8192


cdef class MockSensor(MockDevice):
    cdef object socket
    cdef int fd  # -1 while unplugged.
    cdef int host_fd  # The other end of a pseudo-terminal, or -1.
    cdef bint is_in_lockstep
    cdef Window[::1] faults
    cdef uint64_t noise

    cdef double period_s
    cdef double phase  # Of its samples, as a share of the period.
    cdef double latency_s  # From a sample until its first byte leaves.
    cdef double byte_s
    cdef double clock_start_s
    cdef int64_t last_number  # Samples are numbered by time, so they repeat however long set-up took.
    cdef int64_t n_answers
    cdef double answer_due_s  # On the monotonic clock.

    cdef uint8_t queue[QUEUE_BYTES]
    cdef double arrives_at_s[QUEUE_BYTES]
    cdef int n_queued
    cdef double line_free_at_s

    cdef int compose(self, uint8_t* packet, int64_t number, double now_s) noexcept nogil
    cdef double own_clock_s(self, double now_s) noexcept nogil
    cdef void send(self, const uint8_t* data, int size, double ready_at_s) noexcept nogil
    cdef void mind_the_plug(self, double now_s) noexcept nogil


cdef inline void put_big_endian(uint8_t* data, uint64_t word, int size) noexcept nogil:
    cdef int index
    for index in range(size):
        data[size - 1 - index] = <uint8_t>(word >> 8 * index)


cdef inline void put_little_endian(uint8_t* data, uint64_t word, int size) noexcept nogil:
    cdef int index
    for index in range(size):
        data[index] = <uint8_t>(word >> 8 * index)


cdef union FloatBits:
    float value
    unsigned int word


cdef inline uint64_t float32_word(double value) noexcept nogil:
    cdef FloatBits bits
    bits.value = <float>value
    return bits.word
