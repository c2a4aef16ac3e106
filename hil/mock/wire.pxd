from libc.stdint cimport uint64_t

from hil.mock.injection cimport Window
from hil.mock.world cimport MockDevice
from hil_drivers.canbus.port cimport Frame, FramePort


cdef enum:
    QUEUE_SIZE = 1024


cdef struct Queue:
    long added
    long taken
    double due_s[QUEUE_SIZE]
    Frame frames[QUEUE_SIZE]


cdef class Station:
    cdef Wire wire

    cdef void hear(self, const Frame* frame, double at_s, double now_s) noexcept nogil
    cdef void tick(self, double now_s) noexcept nogil


cdef class Wire(MockDevice):
    cdef FramePort port
    cdef int fd
    cdef int host_fd
    cdef tuple stations
    cdef Window[::1] faults
    cdef uint64_t noise
    cdef double bitrate, data_bitrate
    cdef bint is_timed
    cdef bint is_frozen  # While set-up is served on the virtual clock.
    cdef double free_at_s
    cdef Queue to_drives, to_host

    cdef bint strikes(self, int kind, double now_s) noexcept nogil
    cdef void carry(self, Queue* queue, const Frame* frame, double at_s) noexcept nogil
    cdef void send(self, const Frame* frame, double at_s) noexcept nogil
    cdef void report_error(self, int error_class, double at_s) noexcept nogil
    cdef void jam(self) noexcept nogil
