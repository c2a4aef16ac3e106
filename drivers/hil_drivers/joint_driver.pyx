"""The rules by which a drive's reports and its silence become faults."""

from hil_drivers.cycle cimport DRIVE_FAULT, STALE_FEEDBACK, latch

cdef int BAD_REPORTS_TO_FAULT = 2  # One alone may be a damaged frame.


cdef class JointDriver:
    def __init__(self, Joints joints not None, str name, double timeout_s):
        self.joints, self.joint, self.timeout_s = joints, joints.names.index(name), timeout_s
        self.culprit = joints.culprits[self.joint]

    cdef void restart(self, double now_s) noexcept nogil:
        self.n_bad_reports = 0
        self.joints.reply_delay[self.joint] = 0
        self.joints.sampled_at_s[self.joint] = -1
        self.joints.active[self.joint] = 0

    cdef void take_report(self, bint says_active, double status, Cycle* cycle) noexcept nogil:
        """A drive that drops out by itself is a fault, and is never switched back on here."""
        cdef int j = self.joint
        if not says_active and self.joints.active[j] and self.joints.enable[j]:
            cycle.suspect = True
            self.n_bad_reports += 1
            if self.n_bad_reports < BAD_REPORTS_TO_FAULT:
                return
            latch(cycle, DRIVE_FAULT, self.culprit, status)
        self.n_bad_reports = 0
        self.joints.active[j] = says_active

    cdef void check_heard(self, double heard_at_s, Cycle* cycle) noexcept nogil:
        """A drive only ever replies, so a stall of the host does not count as its silence."""
        if cycle.now_s - heard_at_s > self.timeout_s + max(cycle.elapsed_s - cycle.period_s, 0):
            self.joints.active[self.joint] = 0
            latch(cycle, STALE_FEEDBACK, self.culprit, cycle.now_s - heard_at_s)
