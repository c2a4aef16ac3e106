"""What every sensor does in a cycle: read a bounded number of bytes, and notice when good data stops."""

import os
from contextlib import suppress

import numpy as np

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.errno cimport EAGAIN, EINTR, errno
from libc.string cimport memcpy, memmove, memset
from posix cimport unistd

from hil_drivers.cycle cimport LINK_LOST, STALE_FEEDBACK, latch

# More than a serial port or a pipe holds, so that attach() ends even if bytes never stop coming.
BACKLOG_READS = 32


cdef class Sensor(Device):
    def __init__(self, Signals signals, str name, double timeout_s, int bytes_per_cycle, int longest_frame):
        Device.__init__(self, signals, name)
        self.name = name
        self.signals = signals
        self.signal_names = []
        self.timeout_s = timeout_s
        self.bytes_per_cycle = bytes_per_cycle
        self.n_transcribed = -1
        self.received = <uint8_t*>PyMem_RawMalloc(bytes_per_cycle + longest_frame)
        if self.received == NULL:
            raise MemoryError
        self.samples = self.claim("samples", "")
        self.sampled_at_s = self.claim("sampled_at_s", "s")
        self.saturated = self.claim("saturated", "")
        self.unusable_bytes = self.claim("unusable_bytes", "")

    def __dealloc__(self):
        PyMem_RawFree(self.received)

    cdef double* claim(self, str suffix, object unit, object labels=()) except NULL:
        self.signal_names.append(suffix)
        return self.signals.claim(f"{self.name}_{suffix}", unit, labels)

    def attach(self, int fd, double now_s):
        Device.attach(self, fd, now_s)
        self.has_sampled = False
        self.heard_at_s = now_s
        self.n_received = 0
        for suffix in self.signal_names:
            self.signals.view(f"{self.name}_{suffix}")[:] = 0
        # What queued up while nobody read would pass for fresh data.
        with suppress(OSError):
            for _ in range(BACKLOG_READS):
                os.read(fd, 4096)

    cdef void read(self, Cycle* cycle) noexcept nogil:
        cdef int count = self.fetch(self.received + self.n_received, self.bytes_per_cycle)
        if count < 0:
            latch(cycle, LINK_LOST, self.culprit, 0)
        elif count > 0:
            self.digest(cycle, count)
        if cycle.now_s - self.heard_at_s > self.timeout_s:
            latch(cycle, STALE_FEEDBACK, self.culprit, cycle.now_s - self.heard_at_s)
        if self.saturated[0] != 0 or not self.has_sampled:
            cycle.suspect = True

    cdef int fetch(self, uint8_t* buffer, int room) noexcept nogil:
        """Return how many bytes were waiting and fitted, or -1 if the link is gone."""
        cdef int count = unistd.read(self.fd, buffer, room)
        if count < 0 and (errno == EAGAIN or errno == EINTR):
            return 0
        return count if count > 0 else -1

    cdef void digest(self, Cycle* cycle, int n_new) noexcept nogil:
        self.n_received += n_new
        self.unusable_bytes[0] += n_new
        cdef int used = self.take(cycle)
        self.n_received -= used
        memmove(self.received, self.received + used, self.n_received)

    cdef int take(self, Cycle* cycle) noexcept nogil:
        """Decode what has been received, and return how many bytes are done with."""
        return self.n_received

    cdef void publish(self, Cycle* cycle, double sampled_at_s) noexcept nogil:
        self.has_sampled = True
        self.heard_at_s = cycle.now_s
        self.unusable_bytes[0] = 0
        self.samples[0] += 1
        self.sampled_at_s[0] = sampled_at_s

    cdef void transcribe(self) noexcept nogil:
        if self.n_transcribed >= 0 and self.n_transcribed < self.transcript.shape[0]:
            memcpy(&self.transcript[self.n_transcribed, 0], &self.signals.values[0], 8 * self.signals.width)
            self.n_transcribed += 1

    def replay(self, const uint8_t[::1] data, double now_s=0.0):
        """Decode the next bytes of a recording. Returns each signal, with one row for each packet."""
        cdef Cycle cycle
        cdef Py_ssize_t start
        cdef int count
        memset(&cycle, 0, sizeof(cycle))
        cycle.now_s = now_s
        blocks = [np.empty((0, self.signals.width))]
        # Every packet that can be decoded is longer than four bytes.
        self.transcript = np.empty(((self.bytes_per_cycle >> 2) + 1, self.signals.width))
        for start in range(0, data.shape[0], self.bytes_per_cycle):
            count = min(self.bytes_per_cycle, data.shape[0] - start)
            memcpy(self.received + self.n_received, &data[start], count)
            self.n_transcribed = 0
            self.digest(&cycle, count)
            blocks.append(np.array(self.transcript[:self.n_transcribed]))
        self.n_transcribed = -1
        rows = np.concatenate(blocks)
        by_name = self.signals.by_name
        return {suffix: rows[:, by_name[f"{self.name}_{suffix}"].columns] for suffix in self.signal_names}
