"""The contract between the loop and whatever sits behind one file descriptor."""

from libc.string cimport memset

from hil_drivers.signals cimport Signals

from hil_drivers.cycle import Fault


cdef class Device:
    def __init__(self, Signals signals, str name):
        self.fd = -1
        self.culprit = signals.register_device(name)

    def attach(self, int fd, double now_s):
        """Start afresh on an open, configured descriptor. Only while no loop uses this device."""
        self.fd = fd
        self.attached_at_s = now_s

    def poll(self, double now_s):
        """One idle cycle outside any loop. Returns the fault, its detail and whether the data is suspect."""
        cdef Cycle cycle
        memset(&cycle, 0, sizeof(cycle))
        cycle.now_s = cycle.write_s = now_s
        self.read(&cycle)
        self.write(&cycle)
        return Fault(cycle.fault), cycle.detail, cycle.suspect

    cdef void reset(self, Cycle* cycle) noexcept nogil:
        pass

    cdef void read(self, Cycle* cycle) noexcept nogil:
        pass

    cdef void write(self, Cycle* cycle) noexcept nogil:
        pass
