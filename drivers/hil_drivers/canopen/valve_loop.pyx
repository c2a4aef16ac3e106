"""A CiA 408 device inside the loop: its state machine, and a spool valve's force loop."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from hil_drivers.canbus.codec cimport CONTROL_WORD, SETPOINT, STATUS_WORD, encode
from hil_drivers.canbus.port cimport Frame
from hil_drivers.cycle cimport clamp

# Less than all: more flow than the motion needs would feed velocity back positively.
cdef double FLOW_COMPENSATION = 0.8


# The low four bits of the status word. The control word that asks for a state is its low three.
cdef enum:
    DISABLED = 0x9
    HOLD = 0xB
    ACTIVE = 0xF
    RESET_BIT = 0x8


cdef class ValveDriver(CanopenDriver):
    def __init__(self, joints, settings, plan):
        super().__init__(joints, settings, plan)
        self.constant_bits = RESET_BIT if settings.holds_reset_bit else 0

    cdef int state(self) noexcept nogil:
        return <int64_t>self.values[STATUS_WORD] & 0xF

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        if quantities & (1 << STATUS_WORD):
            self.take_report(self.state() == ACTIVE, self.values[STATUS_WORD], cycle)

    cdef double setpoint(self, Cycle* cycle) noexcept nogil:
        return self.joints.torque_applied[self.joint]

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        cdef int state = ACTIVE if self.joints.active[self.joint] else self.state(), wanted = DISABLED
        if self.joints.enable[self.joint]:
            wanted = HOLD if state == DISABLED else ACTIVE if state == HOLD or state == ACTIVE else DISABLED
        self.values[CONTROL_WORD] = wanted & 0x7 | self.constant_bits
        self.values[SETPOINT] = self.setpoint(cycle)
        encode(&self.command, self.values, frame)


cdef class SpoolDriver(ValveDriver):
    """A PI force loop, with the flow that the joint's motion needs fed forward."""

    def __init__(self, joints, settings, plan, spool_per_torque, integral_time_s, full_spool_speed, overlap):
        super().__init__(joints, settings, plan)
        self.spool_per_torque, self.integral_time_s = spool_per_torque, integral_time_s
        self.full_spool_speed, self.overlap = full_spool_speed, overlap

    cdef bint is_regulating(self) noexcept nogil:
        return self.joints.enable[self.joint] != 0 and self.joints.active[self.joint] != 0

    cdef bint has_fresh_torque(self, Cycle* cycle) noexcept nogil:
        return self.heard_at_s[0] == cycle.now_s

    cdef double setpoint(self, Cycle* cycle) noexcept nogil:
        cdef int j = self.joint
        if not self.is_regulating():
            self.integral = 0
            return 0
        cdef double opening = FLOW_COMPENSATION * self.joints.velocity[j] / self.full_spool_speed
        cdef double push = 0
        if self.has_fresh_torque(cycle):  # An old torque reading would be integrated by the oil without end.
            push = (self.joints.torque_applied[j] - self.joints.torque_measured[j]) * self.spool_per_torque
        opening += push + self.integral
        if fabs(opening) < 1:
            self.integral += push * cycle.period_s / self.integral_time_s
        return opening + clamp(opening, -self.overlap, self.overlap)
