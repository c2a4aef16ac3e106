from libc.stdint cimport uint8_t, uint16_t, uint32_t

from hil_drivers.cycle cimport Cycle
from hil_drivers.sensors.sensor cimport Sensor


cdef extern from "<sys/ioctl.h>" nogil:
    enum: FIONREAD
    int ioctl(int fd, unsigned long request, int* result)


cdef inline int bytes_waiting(int fd) noexcept nogil:
    """How many bytes a serial port holds, or -1 if it is gone."""
    cdef int count = 0
    return count if ioctl(fd, FIONREAD, &count) == 0 else -1


# What decode() returns in place of a frame's size.
cdef enum:
    NOT_A_FRAME = -1
    UNFINISHED = 0


cdef class FramedSensor(Sensor):
    cdef uint8_t first_byte
    cdef double byte_s  # One byte's time on the line.

    cdef bint is_counting
    cdef uint16_t last_sequence
    cdef double* lost  # Packets missing from the sequence.

    cdef bint is_synchronised
    cdef uint32_t last_ticks
    cdef double last_ticks_at_s

    cdef int decode(self, Cycle* cycle, const uint8_t* frame, int available) noexcept nogil
    cdef int advance(self, uint16_t sequence) noexcept nogil
    cdef double loop_time(self, Cycle* cycle, uint32_t ticks, double tick_s, int size) noexcept nogil
