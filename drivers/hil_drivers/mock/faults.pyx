"""The faults that can be injected, and when each is on. Their list is in faults.pxd."""

import numpy as np

cdef Window _window
WINDOW_DTYPE = np.asarray(<Window[:1]>&_window).dtype


cdef class Faults:
    def __init__(self, windows):
        self.windows = windows

    cdef bint is_on(self, Injected kind, double now_s) noexcept nogil:
        return self.windows[<int>kind].start_s <= now_s < self.windows[<int>kind].end_s

    cdef bint fires(self, Injected kind, double now_s) noexcept nogil:
        cdef Window* window = &self.windows[<int>kind]
        if now_s < window.start_s or window.fired_for_s == window.start_s:
            return False
        window.fired_for_s = window.start_s
        return True

    cdef double amount(self, Injected kind) noexcept nogil:
        return self.windows[<int>kind].amount

    cdef double start_s(self, Injected kind) noexcept nogil:
        return self.windows[<int>kind].start_s
