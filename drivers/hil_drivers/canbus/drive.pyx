"""What the loop does for every drive on a CAN link: feedback into signals, and a watch on its replies."""

from libc.math cimport fmax, fmin, isfinite, rint

from hil_drivers.canbus.codec cimport POSITION, STATUS_WORD, TORQUE, compile_layout, decode, matches
from hil_drivers.cycle cimport NOT_FINITE, clamp, latch

# With a reply outstanding. A pause costs a cycle's commands, and until it nothing is learned.
cdef double PAUSE_AFTER_S = 0.5
# So that a few of a slow message may be lost in a row. The positions show sooner that a drive is silent.
cdef int SLOW_PERIODS = 4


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
            self.grace_s[<int>i] = message.period_s * (1 if message.field("position") else SLOW_PERIODS)
        first = next(i for i, message in enumerate(traffic.feedback) if message.field("position"))
        position = traffic.feedback[first]
        if 2 * position.period_s > plan.timeout_s:
            raise ValueError(
                f"joints.{plan.joint}.drive: a position every {position.period_s:g} s is too seldom to control on; "
                "have it sent at least twice in guard.feedback_timeout_s"
            )
        self.joints.sample_period_s[self.joint], self.is_position_requested = position.period_s, position.is_requested
        # A position that also comes unasked cannot be counted, so the reply that is asked for after it stands in.
        only_asked = [i for i, each in enumerate(traffic.feedback) if not (each.period_s or each.unasked_period_s)]
        self.counted = -1 if position.period_s else next((i for i in only_asked if i >= first), first)
        self.sample_delay_s = plan.sample_delay_s
        self.range_middle = plan.range_middle
        field = traffic.field("position")
        overflow_period = 0 if field.is_float else abs(field.scale) * 2.0 ** field.width
        self.encoder_period = settings.encoder_period or overflow_period

    cdef void restart(self, double now_s) noexcept nogil:
        cdef int i
        JointDriver.restart(self, now_s)
        for i in range(self.n_feedback):
            self.heard_at_s[i], self.was_not_finite[i] = now_s, False
        self.n_outstanding = 0
        self.caught_up_at_s, self.n_since_pause = now_s, -1

    cdef bint accept(self, const Frame* frame, double asked_at_s, Cycle* cycle) noexcept nogil:
        """Take a frame if it is this drive's. It answers what the host sent at `asked_at_s`."""
        cdef int i, j = self.joint
        for i in range(self.n_feedback):
            if matches(&self.feedback[i], frame):
                break
        else:
            return False
        cdef double position = self.values[POSITION], torque = self.values[TORQUE]
        cdef int quantities = decode(&self.feedback[i], frame, self.values)
        self.convert(quantities)
        if not isfinite(self.values[POSITION] + self.values[TORQUE]):
            self.values[POSITION], self.values[TORQUE], cycle.suspect = position, torque, True
            if self.was_not_finite[i]:  # One alone may be a damaged frame.
                latch(cycle, NOT_FINITE, self.culprit, 0)
            self.was_not_finite[i] = True
            return True
        self.was_not_finite[i] = False
        self.heard_at_s[i] = cycle.now_s
        # Where another message is counted, a second position after that one has come unasked.
        if quantities & (1 << POSITION) and (i == self.counted or not (self.has_replied and self.has_position)):
            self.take_position(asked_at_s, cycle)
        if i == self.counted:
            self.n_outstanding, self.has_replied = max(self.n_outstanding - 1, 0), True
        self.joints.torque_measured[j] = self.values[TORQUE]
        self.joints.status_word[j] = self.values[STATUS_WORD]
        self.follow_status(quantities, cycle)
        return True

    cdef void take_position(self, double asked_at_s, Cycle* cycle) noexcept nogil:
        cdef int j = self.joint
        cdef double position = self.values[POSITION], last_s = self.joints.sampled_at_s[j], near, n_periods
        cdef double period_s = self.joints.sample_period_s[j], earliest_s = cycle.now_s - cycle.elapsed_s
        self.has_position = True
        if self.encoder_period > 0:
            near = self.range_middle if last_s < 0 else self.joints.position[j]
            position += self.encoder_period * rint((near - position) / self.encoder_period)
        self.joints.position_measured[j] = position
        if self.is_position_requested:
            self.joints.sampled_at_s[j] = asked_at_s + self.sample_delay_s
            return
        # It came at some time since the last cycle. The drive's steady period tells when, better than that.
        n_periods = fmax(rint((earliest_s - last_s) / period_s), 1)
        self.joints.sampled_at_s[j] = clamp(last_s + n_periods * period_s, earliest_s, cycle.now_s)

    cdef void note_request(self) noexcept nogil:
        """Replies are counted only where each cycle asks for one."""
        self.n_outstanding += self.counted >= 0

    cdef void check_silence(self, Cycle* cycle) noexcept nogil:
        cdef int i
        for i in range(self.n_feedback):
            self.check_heard(self.heard_at_s[i] + self.grace_s[i], cycle)
            # After a stall of the host, two cycles' frames share the bus, and a reply may miss the next cycle too.
            if cycle.elapsed_s > 2 * cycle.period_s:
                self.heard_at_s[i] = fmin(self.heard_at_s[i] + cycle.elapsed_s - cycle.period_s, cycle.now_s)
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
        self.has_replied = self.has_position = False
        cycle.suspect |= self.n_outstanding > delay[0] or self.n_since_pause >= 0

    cdef void convert(self, int quantities) noexcept nogil:
        """Make the joint's position and torque of what was decoded, where a scale and an offset do not."""

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        pass

    cdef void send(self, FramePort port, Cycle* cycle) noexcept nogil:
        """Queue this cycle's frames: any of the traffic's `sent`, or none. By default, the one of compose()."""
        cdef Frame frame
        self.compose(&frame, cycle)
        port.queue(&frame)

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        pass
