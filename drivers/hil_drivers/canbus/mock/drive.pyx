"""The watchdog and the faults of every mock drive on a CAN link."""

from libc.math cimport floor

from hil_drivers.canbus.codec cimport POSITION, TORQUE, encode
from hil_drivers.mock.faults cimport EMERGENCY, NODE_REBOOT, SILENT_NODE

cdef double REPLY_DELAY_S = 20e-6  # A drive answers from an interrupt handler, which takes about this long.
cdef int RPDO_TIMEOUT = 0x8250


cdef class MockDrive(MockNode):
    def __init__(self, MockJoint joint not None):
        self.joint = joint

    cdef bint is_cut_off(self) noexcept nogil:
        return self.now_s < self.awake_at_s or self.joint.faults.is_on(SILENT_NODE, self.now_s)

    cdef void sample(self, double ago_s) noexcept nogil:
        self.joint.sample(self.now_s, ago_s)
        self.values[POSITION], self.values[TORQUE] = self.joint.position, self.joint.torque

    cdef void transmit(self, const Layout* layout, double at_s) noexcept nogil:
        cdef Frame frame
        encode(layout, self.values, &frame)
        self.send(&frame, at_s)

    cdef void send(self, const Frame* frame, double at_s) noexcept nogil:
        self.bus.send(frame, at_s + REPLY_DELAY_S)

    cdef bint comes_due(self, double* due_s, double period_s) noexcept nogil:
        """For what a drive sends by its own clock. If true, it fell due a period before the new `due_s`."""
        if period_s <= 0 or self.now_s < due_s[0]:
            return False
        due_s[0] += period_s * (floor((self.now_s - due_s[0]) / period_s) + 1)
        return not self.is_cut_off()

    cdef void fail(self, int code) noexcept nogil:
        pass

    cdef bint is_overdue(self) noexcept nogil:
        return 0 < self.watchdog_s < self.now_s - self.commanded_at_s and self.joint.has_watchdog(self.now_s)

    cdef void time_out(self) noexcept nogil:
        self.fail(RPDO_TIMEOUT)

    cdef void reboot(self) noexcept nogil:
        pass

    cdef void step(self, double now_s) noexcept nogil:
        self.now_s = now_s
        self.joint.step(now_s)
        if self.joint.faults.fires(EMERGENCY, now_s):
            self.fail(<int>self.joint.faults.amount(EMERGENCY))
        if self.joint.faults.fires(NODE_REBOOT, now_s):
            self.awake_at_s = now_s + self.joint.faults.amount(NODE_REBOOT)
            self.reboot()
        if self.joint.actuator.is_powered and self.is_overdue():
            self.time_out()
