"""The real clock. A subclass can run the loop on virtual time."""

from libc.errno cimport EINTR
from posix.time cimport CLOCK_MONOTONIC, TIMER_ABSTIME, clock_nanosleep, timespec

from hil_drivers.clocks cimport monotonic_ns

# The kernel's ticks, and the work that they start, fall on whole milliseconds. Deadlines at a round rate would meet
# them in every cycle or in none, so time zero lies between two.
cdef int64_t TICK_NS = 1_000_000
cdef int64_t AFTER_TICK_NS = 400_000


cdef class Clock:
    def __init__(self, double spin_s=0, origin_ns=None):
        """Waking takes tens of microseconds and varies, so wake `spin_s` early and spin the rest."""
        self.spin_ns = <int64_t>(1e9 * spin_s)
        self.origin_ns = (monotonic_ns() // TICK_NS - 1) * TICK_NS + AFTER_TICK_NS if origin_ns is None else origin_ns

    @property
    def now_s(self):
        return 1e-9 * self.now_ns()

    def sleep(self, double seconds):
        with nogil:
            self.wait_until(self.now_ns() + <int64_t>(1e9 * seconds))

    cdef int64_t now_ns(self) noexcept nogil:
        return monotonic_ns() - self.origin_ns

    cdef int64_t wait_until(self, int64_t deadline_ns) noexcept nogil:
        """Return the time of waking, which is never before the deadline."""
        cdef int64_t alarm_ns = self.origin_ns + deadline_ns - self.spin_ns
        cdef timespec alarm = timespec(tv_sec=alarm_ns // 1000000000, tv_nsec=alarm_ns % 1000000000)
        while clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &alarm, NULL) == EINTR:
            pass
        cdef int64_t now_ns = self.now_ns()
        while now_ns < deadline_ns:
            now_ns = self.now_ns()
        return now_ns
