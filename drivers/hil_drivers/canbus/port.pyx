"""Frames through a socket, with one system call for a whole batch."""

from libc.errno cimport EAGAIN, EINTR, ENOBUFS, errno
from posix.time cimport timespec


cdef extern from "<sys/socket.h>" nogil:
    enum: MSG_DONTWAIT, MSG_NOSIGNAL
    int recvmmsg(int fd, mmsghdr* headers, unsigned int count, int flags, timespec* timeout)
    int sendmmsg(int fd, mmsghdr* headers, unsigned int count, int flags)

    cdef struct cmsghdr:
        pass

    cmsghdr* CMSG_FIRSTHDR(msghdr* header)
    void* CMSG_DATA(cmsghdr* control)


cdef enum:
    CLASSIC_SIZE = 16
    INVALID_LENGTH = 255  # Matches no message.


cdef void link_buffers(Batch* batch, bint stamped) noexcept nogil:
    cdef int i
    for i in range(MAX_FRAMES):
        batch.buffers[i] = iovec(iov_base=&batch.frames[i], iov_len=sizeof(Frame))
        batch.headers[i].msg_hdr.msg_iov = &batch.buffers[i]
        batch.headers[i].msg_hdr.msg_iovlen = 1
        if stamped:
            batch.headers[i].msg_hdr.msg_control = batch.control[i]


cdef inline bint is_transient(int error) noexcept nogil:
    return error == EAGAIN or error == ENOBUFS or error == EINTR


cdef class FramePort:
    def __init__(self, bint stamped=False):
        """A stamped port reads sockets that have SO_TIMESTAMPNS set."""
        self.stamped = stamped
        link_buffers(&self.inbox, stamped)
        link_buffers(&self.outbox, False)

    cdef int receive(self, int fd) noexcept nogil:
        """Fill the inbox with what is waiting. Return -1 if the link is gone."""
        cdef int i
        cdef unsigned int size
        cdef Frame* frame
        if self.stamped:
            for i in range(MAX_FRAMES):
                self.inbox.headers[i].msg_hdr.msg_controllen = sizeof(self.inbox.control[i])
        cdef int count = recvmmsg(fd, self.inbox.headers, MAX_FRAMES, MSG_DONTWAIT, NULL)
        self.inbox.count = 0
        if count < 0:
            return 0 if is_transient(errno) else -1
        for i in range(count):
            frame = &self.inbox.frames[i]
            size = self.inbox.headers[i].msg_len
            if size == 0:
                return -1
            if size == sizeof(Frame) and frame.length <= MAX_PAYLOAD:
                frame.flags = FD_FLAGS
            elif size == CLASSIC_SIZE and frame.length <= 8:
                frame.flags = 0
            else:
                frame.length = INVALID_LENGTH
            self.inbox.count += 1
        return 0

    cdef int64_t sent_at_wall_ns(self, int index) noexcept nogil:
        """When the kernel took a frame of the inbox, on the wall clock, or -1 without a stamp."""
        cdef cmsghdr* control = CMSG_FIRSTHDR(&self.inbox.headers[index].msg_hdr)
        if control == NULL:
            return -1
        cdef timespec* stamp = <timespec*>CMSG_DATA(control)
        return <int64_t>stamp.tv_sec * 1000000000 + stamp.tv_nsec

    cdef void queue(self, const Frame* frame) noexcept nogil:
        cdef int i = self.outbox.count
        if i < MAX_FRAMES:
            self.outbox.frames[i] = frame[0]
            self.outbox.buffers[i].iov_len = sizeof(Frame) if frame.flags else CLASSIC_SIZE
            self.outbox.count += 1

    cdef int flush(self, int fd) noexcept nogil:
        """Send the outbox. Return how many frames found no room, or -1 if the link is gone.

        Those frames are dropped: a late command is worse than none.
        """
        cdef int count = self.outbox.count
        self.outbox.count = 0
        if count == 0:
            return 0
        cdef int sent = sendmmsg(fd, self.outbox.headers, count, MSG_DONTWAIT | MSG_NOSIGNAL)
        if sent < 0:
            return count if is_transient(errno) else -1
        return count - sent


cdef double wire_time_ns(const Frame* frame, double bitrate, double data_bitrate) noexcept nogil:
    """How long a frame holds the bus, with worst-case bit stuffing and the gap after it."""
    # An extended identifier adds 20 bits, and stuffing a quarter. So a byte takes 10.
    cdef int header_bits = 25 if frame.can_id >> 31 else 0
    if frame.flags:
        return 1e9 * (
            (33 + header_bits) / bitrate
            + ((39 if frame.length > 16 else 34) + 10 * frame.length) / data_bitrate
        )
    return 1e9 * (55 + header_bits + 10 * frame.length) / bitrate


def wire_time_s(message, double bitrate, double data_bitrate):
    cdef Frame frame
    frame.can_id = message.can_id
    frame.length = len(message.template)
    frame.flags = FD_FLAGS if message.is_fd else 0
    return 1e-9 * wire_time_ns(&frame, bitrate, data_bitrate)
