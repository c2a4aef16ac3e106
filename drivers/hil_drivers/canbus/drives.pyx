"""The host's side of each kind of drive: feedback into signals, and signals into a command."""

from libc.math cimport fabs, isfinite, rint
from libc.stdint cimport int64_t

from hil_drivers.canbus.cia301 cimport BOOT_UP, EMCY_BASE, HEARTBEAT_BASE
from hil_drivers.canbus.codec cimport (
    CONTROL_WORD, POSITION, SETPOINT, STATUS_WORD, TORQUE, compile_layout, decode, encode, matches,
)
from hil_drivers.cycle cimport (
    DRIVE_EMERGENCY, DRIVE_FAULT, NODE_REBOOTED, NOT_FINITE, STALE_FEEDBACK, clamp, latch,
)

from dataclasses import replace

from hil_drivers.canbus.profiles import PROFILES


cdef enum:
    N_STEPS = 4
    BAD_REPORTS_TO_FAULT = 2  # One alone may be a damaged frame.


# Less than all: more flow than the motion needs would feed velocity back positively.
cdef double FLOW_COMPENSATION = 0.8
cdef double PATIENCE_S = 0.5  # With a reply that is owed. Finding out about it costs a cycle's commands.


cdef class Drive:
    def __init__(self, Joints joints, str name, plan, double timeout_s, double range_middle):
        traffic = plan.traffic[name]
        self.joints = joints
        self.joint = joints.names.index(name)
        self.culprit = joints.culprits[self.joint]
        compile_layout(traffic.command, &self.command)
        self.n_feedback = len(traffic.feedback)
        for i, message in enumerate(traffic.feedback):
            compile_layout(message, &self.feedback[<int>i])
        self.timeout_s = timeout_s
        self.sample_delay_s = plan.sample_delay_s(name)
        self.range_middle = range_middle
        field = traffic.field("position")
        overflow_period = 0 if field.is_float else abs(field.scale) * 2.0 ** field.width
        self.encoder_period = plan.drives[name].encoder_period or overflow_period

    cdef void restart(self, double now_s) noexcept nogil:
        self.heard_at_s[0] = self.heard_at_s[1] = now_s
        self.n_bad_reports = self.n_owed = 0
        self.paid_up_at_s, self.n_since_pause = now_s, -1
        self.joints.reply_delay[self.joint] = 0
        self.joints.sampled_at_s[self.joint] = -1
        self.joints.active[self.joint] = 0

    cdef bint accept(self, const Frame* frame, double asked_at_s, Cycle* cycle) noexcept nogil:
        """Take a frame if it is this drive's. It answers what the host sent at `asked_at_s`."""
        cdef int i, j = self.joint
        cdef double position, near
        for i in range(self.n_feedback):
            if matches(&self.feedback[i], frame):
                break
        else:
            return False
        decode(&self.feedback[i], frame, self.values)
        if not isfinite(self.values[POSITION] + self.values[TORQUE]):
            latch(cycle, NOT_FINITE, self.culprit, 0)
            return True
        self.heard_at_s[i] = cycle.now_s
        if self.feedback[i].quantities & (1 << POSITION):
            self.n_owed, self.has_replied = max(self.n_owed - 1, 0), True
            position = self.values[POSITION]
            if self.encoder_period > 0:
                near = self.range_middle if self.joints.sampled_at_s[j] < 0 else self.joints.position[j]
                position += self.encoder_period * rint((near - position) / self.encoder_period)
            self.joints.position_measured[j] = position
            self.joints.sampled_at_s[j] = asked_at_s + self.sample_delay_s
        self.joints.torque_measured[j] = self.values[TORQUE]
        self.joints.status_word[j] = self.values[STATUS_WORD]
        self.follow_status(self.feedback[i].quantities, cycle)
        return True

    cdef void note_request(self) noexcept nogil:
        self.n_owed += 1

    cdef void check_silence(self, Cycle* cycle) noexcept nogil:
        # A drive speaks only when asked, so a stall of the host is not its silence.
        cdef double allowed_s = self.timeout_s + max(cycle.elapsed_s - cycle.period_s, 0)
        cdef int i
        for i in range(self.n_feedback):
            if cycle.now_s - self.heard_at_s[i] > allowed_s:
                self.joints.active[self.joint] = 0
                latch(cycle, STALE_FEEDBACK, self.culprit, cycle.now_s - self.heard_at_s[i])
        self.count_replies(cycle)

    cdef bint wants_pause(self, Cycle* cycle) noexcept nogil:
        return cycle.now_s - self.paid_up_at_s > PATIENCE_S

    cdef void note_pause(self, Cycle* cycle) noexcept nogil:
        self.n_since_pause, self.paid_up_at_s = 0, cycle.now_s

    cdef void count_replies(self, Cycle* cycle) noexcept nogil:
        """Replies carry no number, so while one is owed, each that arrives may answer an earlier request.

        To tell lost from late, the bus asks nothing for a cycle. That gap comes back as late as the replies do.
        """
        cdef double* delay = &self.joints.reply_delay[self.joint]
        if self.n_since_pause >= 0 and not self.has_replied:
            delay[0] = self.n_owed = min(self.n_since_pause, self.n_owed)
            self.n_since_pause = -1
        elif self.n_since_pause >= 0:
            self.n_since_pause += 1
        elif self.n_owed <= delay[0]:
            cycle.suspect |= self.n_owed < delay[0]
            delay[0], self.paid_up_at_s = self.n_owed, cycle.now_s
        self.has_replied = False
        cycle.suspect |= self.n_owed > delay[0] or self.n_since_pause >= 0

    cdef void take_report(self, bint says_active, Cycle* cycle) noexcept nogil:
        """A drive that drops out by itself is a fault, and is never switched back on here."""
        cdef int j = self.joint
        if not says_active and self.joints.active[j] and self.joints.enable[j]:
            cycle.suspect = True
            self.n_bad_reports += 1
            if self.n_bad_reports < BAD_REPORTS_TO_FAULT:
                return
            latch(cycle, DRIVE_FAULT, self.culprit, self.values[STATUS_WORD])
        self.n_bad_reports = 0
        self.joints.active[j] = says_active

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        pass

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        pass


cdef struct Step:
    int mask
    int state
    int control_word


cdef class CanopenDrive(Drive):
    cdef unsigned int node
    cdef Step steps[N_STEPS]
    cdef int disable_word

    def __init__(self, joints, name, plan, timeout_s, range_middle):
        super().__init__(joints, name, plan, timeout_s, range_middle)
        profile = PROFILES[plan.drives[name].profile]
        self.node = plan.drives[name].node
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
        return Drive.accept(self, frame, asked_at_s, cycle)

    cdef int current_step(self) noexcept nogil:
        cdef int i
        for i in range(N_STEPS):
            if <int64_t>self.values[STATUS_WORD] & self.steps[i].mask == self.steps[i].state:
                return i
        return -1

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        if quantities & (1 << STATUS_WORD):
            self.take_report(self.current_step() == N_STEPS - 1, cycle)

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


cdef class SpoolDrive(CanopenDrive):
    """A PI force loop, with the flow that the joint's motion needs fed forward."""

    cdef double spool_per_torque, integral_time_s, full_spool_speed, overlap
    cdef double integral

    def __init__(self, joints, name, plan, timeout_s, range_middle):
        super().__init__(joints, name, plan, timeout_s, range_middle)
        settings = plan.drives[name]
        self.spool_per_torque = settings.spool_per_torque
        self.integral_time_s = settings.integral_time_s
        self.full_spool_speed = settings.full_spool_speed
        self.overlap = settings.overlap

    cdef double setpoint(self, Cycle* cycle) noexcept nogil:
        cdef int j = self.joint
        if not (self.joints.enable[j] and self.joints.active[j]):
            self.integral = 0
            return 0
        cdef double opening = FLOW_COMPENSATION * self.joints.velocity[j] / self.full_spool_speed
        cdef double push = self.joints.torque_applied[j] - self.joints.torque_measured[j]
        # An old torque reading would be integrated by the oil without end.
        push *= self.spool_per_torque if self.heard_at_s[0] == cycle.now_s else 0
        opening += push + self.integral
        if fabs(opening) < 1:
            self.integral += push * cycle.period_s / self.integral_time_s
        return opening + clamp(opening, -self.overlap, self.overlap)


cdef class DbcDrive(Drive):
    """Answers every frame, and is switched on and off by two special ones."""

    cdef Layout enable_frame, disable_frame
    cdef int64_t fault_bits
    cdef bint enable_sent

    def __init__(self, joints, name, plan, timeout_s, range_middle):
        super().__init__(joints, name, plan, timeout_s, range_middle)
        settings = plan.drives[name]
        bare = replace(plan.traffic[name].command, fields=())
        compile_layout(replace(bare, template=bytes.fromhex(settings.enable_frame)), &self.enable_frame)
        compile_layout(replace(bare, template=bytes.fromhex(settings.disable_frame)), &self.disable_frame)
        self.fault_bits = settings.fault_bits

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        self.take_report(self.enable_sent and not <int64_t>self.values[STATUS_WORD] & self.fault_bits, cycle)

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        self.enable_sent = self.joints.enable[self.joint] != 0
        if not self.enable_sent:
            frame[0] = self.disable_frame.blank
        elif not self.joints.active[self.joint]:
            frame[0] = self.enable_frame.blank
        else:
            self.values[SETPOINT] = self.joints.torque_applied[self.joint]
            encode(&self.command, self.values, frame)


def make_drive(joints, name, plan, timeout_s, range_middle):
    kind = {"dbc": DbcDrive, "cia408-spool": SpoolDrive}.get(plan.drives[name].profile, CanopenDrive)
    return kind(joints, name, plan, timeout_s, range_middle)
