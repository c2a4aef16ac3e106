"""The contract between the loop and whatever sits behind one file descriptor."""

from hil_drivers.signals cimport Signals


cdef class Device:
    def __init__(self, Signals signals, str name):
        self.fd = -1
        self.culprit = signals.register_device(name)

    def attach(self, int fd, double now_s):
        """Start afresh on an open, configured descriptor. Only while no loop is running."""
        self.fd = fd
        self.attached_at_s = now_s

    cdef void read(self, Cycle* cycle) noexcept nogil:
        pass

    cdef void write(self, Cycle* cycle) noexcept nogil:
        pass
