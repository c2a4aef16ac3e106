from libc.stdint cimport uint64_t

from hil_drivers.canbus.port cimport Frame, FramePort
from hil_drivers.mock.device cimport MockDevice
from hil_drivers.mock.faults cimport Faults, Injected


cdef enum:
    QUEUE_SIZE = 1024  # Eight cycles of the most frames that the host can send. More are lost, as in an adapter.


cdef struct Queue:
    long added
    long taken
    double due_s[QUEUE_SIZE]
    Frame frames[QUEUE_SIZE]


cdef class MockNode:
    cdef MockBus bus

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil
    cdef void step(self, double now_s) noexcept nogil


cdef class MockBus(MockDevice):
    cdef FramePort port
    cdef int fd
    cdef int host_fd
    cdef tuple nodes
    cdef Faults faults
    cdef uint64_t noise
    cdef double bitrate, data_bitrate
    cdef bint is_timed
    cdef bint is_frozen  # While set-up is served on the virtual clock.
    cdef double free_at_s
    cdef Queue to_drives, to_host

    cdef bint happens(self, Injected kind, double now_s) noexcept nogil
    cdef void carry(self, Queue* queue, const Frame* frame, double at_s) noexcept nogil
    cdef void send(self, const Frame* frame, double at_s) noexcept nogil
    cdef void report_error(self, int error_class, double at_s) noexcept nogil
    cdef void jam(self) noexcept nogil
