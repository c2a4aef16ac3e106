"""What the loop does for every drive on a CAN link: feedback into signals, and a watch on its replies."""

from libc.math cimport isfinite, rint

from hil_drivers.canbus.codec cimport POSITION, STATUS_WORD, TORQUE, compile_layout, decode, matches
from hil_drivers.cycle cimport NOT_FINITE, latch

# With a reply outstanding. A pause costs a cycle's commands, and until it nothing is learned.
cdef double PAUSE_AFTER_S = 0.5


cdef class CanDriver(JointDriver):
    def __init__(self, joints, settings, plan):
        traffic = plan.traffic
        if len(traffic.feedback) > MAX_FEEDBACK:
            raise ValueError(f"joints.{plan.joint}.drive: a drive may have {MAX_FEEDBACK} feedback messages")
        super().__init__(joints, plan.joint, plan.timeout_s)
        compile_layout(traffic.command, &self.command)
        self.n_feedback = len(traffic.feedback)
        for i, message in enumerate(traffic.feedback):
            compile_layout(message, &self.feedback[<int>i])
        self.sample_delay_s = plan.sample_delay_s
        self.range_middle = plan.range_middle
        field = traffic.field("position")
        overflow_period = 0 if field.is_float else abs(field.scale) * 2.0 ** field.width
        self.encoder_period = settings.encoder_period or overflow_period

    cdef void restart(self, double now_s) noexcept nogil:
        JointDriver.restart(self, now_s)
        self.heard_at_s[0] = self.heard_at_s[1] = now_s
        self.n_outstanding = 0
        self.caught_up_at_s, self.n_since_pause = now_s, -1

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
            self.n_outstanding, self.has_replied = max(self.n_outstanding - 1, 0), True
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
        self.n_outstanding += 1

    cdef void check_silence(self, Cycle* cycle) noexcept nogil:
        cdef int i
        for i in range(self.n_feedback):
            self.check_heard(self.heard_at_s[i], cycle)
        self.count_replies(cycle)

    cdef bint wants_pause(self, Cycle* cycle) noexcept nogil:
        return cycle.now_s - self.caught_up_at_s > PAUSE_AFTER_S

    cdef void note_pause(self, Cycle* cycle) noexcept nogil:
        self.n_since_pause, self.caught_up_at_s = 0, cycle.now_s

    cdef void count_replies(self, Cycle* cycle) noexcept nogil:
        """Replies carry no number, so while one is outstanding, each that arrives may answer an earlier request.

        To tell lost from late, the bus asks nothing for a cycle. That gap comes back as late as the replies do.
        """
        cdef double* delay = &self.joints.reply_delay[self.joint]
        if self.n_since_pause >= 0 and not self.has_replied:
            delay[0] = self.n_outstanding = min(self.n_since_pause, self.n_outstanding)
            self.n_since_pause = -1
        elif self.n_since_pause >= 0:
            self.n_since_pause += 1
        elif self.n_outstanding <= delay[0]:
            cycle.suspect |= self.n_outstanding < delay[0]
            delay[0], self.caught_up_at_s = self.n_outstanding, cycle.now_s
        self.has_replied = False
        cycle.suspect |= self.n_outstanding > delay[0] or self.n_since_pause >= 0

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        pass

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        pass
