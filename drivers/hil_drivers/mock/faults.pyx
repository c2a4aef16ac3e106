"""The faults that can be injected, and when each is on. Their list is in faults.pxd."""

from libc.math cimport INFINITY

from hil_drivers.atomics cimport fence, load_double, store_double

import numpy as np

cdef Window _window
WINDOW_DTYPE = np.asarray(<Window[:1]>&_window).dtype


cdef class Faults:
    def __init__(self, windows):
        self.windows = windows

    def schedule(self, Injected kind, double start_s, double end_s, double amount):
        """The mock may be looking, so the window is closed first and opened last."""
        cdef Window* window = &self.windows[<int>kind]
        store_double(&window.start_s, INFINITY)
        fence()
        store_double(&window.amount, amount)
        store_double(&window.end_s, end_s)
        fence()
        store_double(&window.start_s, start_s)

    cdef bint is_on(self, Injected kind, double now_s) noexcept nogil:
        if now_s >= load_double(&self.windows[<int>kind].end_s):
            return False
        fence()  # A new end must not be paired with an old start.
        return self.start_s(kind) <= now_s

    cdef bint fires(self, Injected kind, double now_s) noexcept nogil:
        cdef Window* window = &self.windows[<int>kind]
        cdef double start_s = self.start_s(kind)
        if now_s < start_s or window.fired_for_s == start_s:
            return False
        window.fired_for_s = start_s
        return True

    cdef double amount(self, Injected kind) noexcept nogil:
        fence()  # It must be no older than the start that the caller saw.
        return load_double(&self.windows[<int>kind].amount)

    cdef double start_s(self, Injected kind) noexcept nogil:
        return load_double(&self.windows[<int>kind].start_s)
