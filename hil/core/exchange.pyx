"""Lock-free ways to pass values in and out of the loop."""

from libc.string cimport memcpy

from hil_drivers.atomics cimport acquire, fence, load_double, release, store_double

import time

import numpy as np


cdef class Ring:
    def __init__(self, capacity, width):
        # Filling it now spares the loop the page faults.
        self.rows = np.full((capacity, width), np.nan)
        self.capacity = capacity

    cdef bint add(self, const double* row) noexcept nogil:
        if self.added - acquire(&self.taken) == self.capacity:
            return False
        memcpy(&self.rows[self.added % self.capacity, 0], row, self.rows.shape[1] * sizeof(double))
        release(&self.added, self.added + 1)
        return True

    cdef const double* peek(self) noexcept nogil:
        """The oldest row, valid until drop(), or NULL."""
        if acquire(&self.added) == self.taken:
            return NULL
        return &self.rows[self.taken % self.capacity, 0]

    cdef void drop(self) noexcept nogil:
        release(&self.taken, self.taken + 1)

    cdef void drop_all(self) noexcept nogil:
        release(&self.taken, acquire(&self.added))

    def __len__(self):
        return acquire(&self.added) - acquire(&self.taken)

    @property
    def storage(self):
        return np.asarray(self.rows)

    def put(self, rows):
        """Add all of the rows at one stroke, or none if they do not fit. Return which."""
        if len(self) + len(rows) > self.capacity:
            return False
        self.storage[np.arange(self.added, self.added + len(rows)) % self.capacity] = rows
        release(&self.added, self.added + len(rows))
        return True

    def take(self):
        """Remove and return all the rows."""
        cdef int64_t end = acquire(&self.added)
        rows = self.storage[np.arange(self.taken, end) % self.capacity]
        release(&self.taken, end)
        return rows


cdef class SeqLock:
    def __init__(self, double[::1] memory not None):
        """`memory` holds the values and one more number, the version, and starts as zeros."""
        self.memory = memory
        self.width = memory.shape[0] - 1
        self.version = <int64_t*>&memory[self.width]

    cdef void post(self, const double* values) noexcept nogil:
        cdef int64_t before = self.version[0]
        cdef double* shared = &self.memory[0]
        cdef int i
        release(self.version, before + 1)
        fence()  # A release holds back only the stores before it, and the values must not overtake this one.
        for i in range(self.width):
            store_double(shared + i, values[i])
        release(self.version, before + 2)

    cdef bint try_read(self, double* values) noexcept nogil:
        """False if a write got in the way, and the copy is then useless."""
        cdef int64_t before = acquire(self.version)
        cdef double* shared = &self.memory[0]
        cdef int i
        for i in range(self.width):
            values[i] = load_double(shared + i)
        fence()  # The version must not be read again before the values are.
        return before % 2 == 0 and acquire(self.version) == before

    def read(self):
        cdef double[::1] values = np.empty(self.width)
        while not self.try_read(&values[0]):
            time.sleep(0)
        return np.asarray(values)
