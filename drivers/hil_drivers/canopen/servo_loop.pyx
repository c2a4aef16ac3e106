"""A CiA 402 drive inside the loop: its way to Operation Enabled, and its way back to no voltage."""

from libc.math cimport INFINITY, fabs, fmax
from libc.stdint cimport int64_t

from hil_drivers.canbus.codec cimport CONTROL_WORD, SETPOINT, STATUS_WORD, compile_layout, encode
from hil_drivers.canbus.port cimport Frame
from hil_drivers.canopen.cia402_words cimport (
    DISABLE_VOLTAGE, ENABLE_OPERATION, ENERGISED, OPERATION_ENABLED, QUICK_STOP, QUICK_STOP_BIT, READY_TO_SWITCH_ON,
    SHUT_DOWN, STATE_MASK, SWITCH_ON, SWITCH_ON_DISABLED, SWITCHED_ON,
)
from hil_drivers.canopen.cyclic cimport CanopenDriver
from hil_drivers.cycle cimport NO_FAULT, Cycle

# A quick stop ends with the voltage off, whatever the drive's option code: once the joint is still, once it does
# not slow down, and at the latest after this time, which is more than a stop from the speed limit takes.
cdef double LONGEST_QUICK_STOP_S = 0.3
cdef double SLOWING_CHECK_S = 0.02  # Long enough for the stop to reach the drive and to show in the velocity.
cdef int FEWEST_CHECK_CYCLES = 4  # The same, in a slow loop.
cdef double STILL_SHARE_PER_S = 0.01  # Of the joint's range.


cdef class ServoDriver(CanopenDriver):
    cdef readonly object found  # What set-up learned from the drive, or None before that.
    cdef bint takes_position, wraps_by_overflow
    cdef int start_bits, following_bits
    cdef double still_speed
    cdef bint is_stopping  # From a stop until the drive says that it is off, even if it is armed again meanwhile.
    cdef double brakes_until_s, checked_at_s, checked_speed

    def __init__(self, joints, settings, plan):
        super().__init__(joints, settings, plan)
        self.takes_position, self.wraps_by_overflow = settings.takes_position, not settings.encoder_period
        self.still_speed = STILL_SHARE_PER_S * (plan.position_limits[1] - plan.position_limits[0])

    def adopt(self, found, traffic, int start_bits, int following_bits):
        """Take the frames with the drive's own scales, and its mode's bits in the two words. Not while a loop runs."""
        compile_layout(traffic.command, &self.command)
        for i, message in enumerate(traffic.feedback):
            compile_layout(message, &self.feedback[<int>i])
        if self.wraps_by_overflow:
            field = traffic.field("position")
            self.encoder_period = abs(field.scale) * 2.0 ** field.width
        self.found, self.start_bits, self.following_bits = found, start_bits, following_bits

    cdef void restart(self, double now_s) noexcept nogil:
        CanopenDriver.restart(self, now_s)
        self.values[STATUS_WORD], self.is_stopping = 0, False

    cdef inline int status(self) noexcept nogil:
        return <int64_t>self.values[STATUS_WORD] & 0xFFFF

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        """While it is told to be off, a drive counts as active for as long as its motor has power."""
        cdef int status = self.status(), wanted = OPERATION_ENABLED | self.following_bits
        if not quantities & (1 << STATUS_WORD):
            return
        self.is_stopping &= status & ENERGISED == ENERGISED
        if self.joints.enable[self.joint]:
            self.take_report(not self.is_stopping and status & (STATE_MASK | wanted) == wanted, status, cycle)
        else:
            self.take_report(status & ENERGISED == ENERGISED, status, cycle)

    cdef int enabling_word(self) noexcept nogil:
        cdef int state = self.status() & STATE_MASK
        if self.joints.active[self.joint] or state == OPERATION_ENABLED:
            return ENABLE_OPERATION | self.start_bits
        if state == SWITCHED_ON:
            return ENABLE_OPERATION
        if state == READY_TO_SWITCH_ON:
            return SWITCH_ON
        return SHUT_DOWN if state & ~QUICK_STOP_BIT == SWITCH_ON_DISABLED else DISABLE_VOLTAGE

    cdef int stopping_word(self, Cycle* cycle) noexcept nogil:
        cdef double speed = fabs(self.joints.velocity[self.joint])
        if speed < self.still_speed and self.status() & STATE_MASK != OPERATION_ENABLED:
            self.brakes_until_s = -INFINITY
        if cycle.now_s - self.checked_at_s >= fmax(SLOWING_CHECK_S, FEWEST_CHECK_CYCLES * cycle.period_s):
            if not speed < self.checked_speed:
                self.brakes_until_s = -INFINITY
            self.checked_at_s, self.checked_speed = cycle.now_s, speed
        return QUICK_STOP if cycle.now_s < self.brakes_until_s else DISABLE_VOLTAGE

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        cdef int j = self.joint
        if not (self.joints.enable[j] or self.is_stopping) and self.status() & ENERGISED == ENERGISED:
            self.is_stopping, self.brakes_until_s = True, cycle.now_s + LONGEST_QUICK_STOP_S
            self.checked_at_s, self.checked_speed = cycle.now_s, fabs(self.joints.velocity[j])
            if self.takes_position and cycle.fault != NO_FAULT and cycle.culprit == self.culprit:
                self.brakes_until_s = -INFINITY  # The loop that would brake is the one that has just failed.
        if self.is_stopping:
            self.values[CONTROL_WORD] = self.stopping_word(cycle)
            if self.joints.enable[j]:
                self.joints.active[j] = 0
        else:
            self.values[CONTROL_WORD] = self.enabling_word() if self.joints.enable[j] else DISABLE_VOLTAGE
        self.values[SETPOINT] = (self.joints.position_applied if self.takes_position else self.joints.torque_applied)[j]
        encode(&self.command, self.values, frame)
