"""A CANopen drive inside the loop: its state machine, its emergencies, and a spool valve's force loop."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from hil_drivers.canbus.codec cimport CONTROL_WORD, SETPOINT, STATUS_WORD, encode
from hil_drivers.canbus.drive cimport CanDriver
from hil_drivers.canbus.port cimport Frame
from hil_drivers.canopen.cia301 cimport BOOT_UP, EMCY_BASE, HEARTBEAT_BASE
from hil_drivers.cycle cimport DRIVE_EMERGENCY, NODE_REBOOTED, Cycle, clamp, latch

from hil_drivers.canopen.profiles import PROFILES

# Less than all: more flow than the motion needs would feed velocity back positively.
cdef double FLOW_COMPENSATION = 0.8


cdef enum:
    N_STEPS = 4  # Of each profile's state machine.


cdef struct Step:
    int mask
    int state
    int control_word


cdef class CanopenDriver(CanDriver):
    cdef unsigned int node
    cdef Step steps[N_STEPS]
    cdef int disable_word

    def __init__(self, joints, settings, plan):
        super().__init__(joints, settings, plan)
        profile = PROFILES[settings.profile]
        self.node = settings.node
        self.steps = [vars(step) for step in profile.steps]
        self.disable_word = profile.disable_word

    cdef bint accept(self, const Frame* frame, double asked_at_s, Cycle* cycle) noexcept nogil:
        if frame.can_id == EMCY_BASE + self.node and frame.length == 8:
            if frame.data[1]:  # Codes below 0x100 say that an error has cleared.
                latch(cycle, DRIVE_EMERGENCY, self.culprit, frame.data[0] | frame.data[1] << 8)
            return True
        if frame.can_id == HEARTBEAT_BASE + self.node and frame.length == 1:
            if frame.data[0] & 0x7F == BOOT_UP:
                latch(cycle, NODE_REBOOTED, self.culprit, 0)
            return True
        return CanDriver.accept(self, frame, asked_at_s, cycle)

    cdef int current_step(self) noexcept nogil:
        cdef int i
        for i in range(N_STEPS):
            if <int64_t>self.values[STATUS_WORD] & self.steps[i].mask == self.steps[i].state:
                return i
        return -1

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        if quantities & (1 << STATUS_WORD):
            self.take_report(self.current_step() == N_STEPS - 1, self.values[STATUS_WORD], cycle)

    cdef double setpoint(self, Cycle* cycle) noexcept nogil:
        return self.joints.torque_applied[self.joint]

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        cdef int step = N_STEPS - 1 if self.joints.active[self.joint] else self.current_step()
        if self.joints.enable[self.joint] and step >= 0:
            self.values[CONTROL_WORD] = self.steps[step].control_word
        else:
            self.values[CONTROL_WORD] = self.disable_word
        self.values[SETPOINT] = self.setpoint(cycle)
        encode(&self.command, self.values, frame)


cdef class SpoolDriver(CanopenDriver):
    """A PI force loop, with the flow that the joint's motion needs fed forward."""

    cdef double spool_per_torque, integral_time_s, full_spool_speed, overlap
    cdef double integral

    def __init__(self, joints, settings, plan, spool_per_torque, integral_time_s, full_spool_speed, overlap):
        super().__init__(joints, settings, plan)
        self.spool_per_torque, self.integral_time_s = spool_per_torque, integral_time_s
        self.full_spool_speed, self.overlap = full_spool_speed, overlap

    cdef double setpoint(self, Cycle* cycle) noexcept nogil:
        cdef int j = self.joint
        if not (self.joints.enable[j] and self.joints.active[j]):
            self.integral = 0
            return 0
        cdef double opening = FLOW_COMPENSATION * self.joints.velocity[j] / self.full_spool_speed
        cdef double push = 0
        if self.heard_at_s[0] == cycle.now_s:  # An old torque reading would be integrated by the oil without end.
            push = (self.joints.torque_applied[j] - self.joints.torque_measured[j]) * self.spool_per_torque
        opening += push + self.integral
        if fabs(opening) < 1:
            self.integral += push * cycle.period_s / self.integral_time_s
        return opening + clamp(opening, -self.overlap, self.overlap)
