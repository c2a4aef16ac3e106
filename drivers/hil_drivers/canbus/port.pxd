from libc.stdint cimport int64_t, uint8_t, uint32_t


cdef extern from "<sys/socket.h>" nogil:
    cdef struct iovec:
        void* iov_base
        size_t iov_len

    cdef struct msghdr:
        iovec* msg_iov
        size_t msg_iovlen
        void* msg_control
        size_t msg_controllen

    cdef struct mmsghdr:
        msghdr msg_hdr
        unsigned int msg_len


cdef enum:
    MAX_FRAMES = 128  # For each direction and call, which bounds the work of a cycle.
    MAX_PAYLOAD = 64
    FD_FLAGS = 0x05  # CAN FD, with the fast data phase.
    ERROR_CONTROLLER = 0x04
    ERROR_NO_ACKNOWLEDGEMENT = 0x20
    ERROR_BUS_OFF = 0x40

cpdef enum:
    ERROR_FRAME = 0x20000000  # In an identifier. The bits below it then give the error's class.


# SocketCAN's canfd_frame. A classic frame is its first 16 bytes.
cdef struct Frame:
    uint32_t can_id
    uint8_t length
    uint8_t flags
    uint8_t reserved[2]
    uint8_t data[MAX_PAYLOAD]


cdef struct Batch:
    int count
    Frame frames[MAX_FRAMES]
    iovec buffers[MAX_FRAMES]
    mmsghdr headers[MAX_FRAMES]
    int64_t control[MAX_FRAMES][4]  # Room for one kernel timestamp each.


cdef class FramePort:
    cdef Batch inbox
    cdef Batch outbox
    cdef bint stamped

    cdef int receive(self, int fd) noexcept nogil
    cdef int64_t sent_at_wall_ns(self, int index) noexcept nogil
    cdef void queue(self, const Frame* frame) noexcept nogil
    cdef int flush(self, int fd) noexcept nogil


cdef double wire_time_ns(const Frame* frame, double bitrate, double data_bitrate) noexcept nogil
