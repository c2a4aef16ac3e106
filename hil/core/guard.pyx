"""Checks each cycle against the limits, and forms the command. It alone enables drives and writes their setpoints.

holds.pyx has the torques of a stopped robot, and root_cause.pyx names the cause of a fault.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport fabs, fmax, fmin, isfinite

from hil.core.checks cimport finite_or_zero, persists
from hil.core.estimator cimport Estimator
from hil.core.root_cause cimport name_cause
from hil_drivers.cycle cimport (
    ARMING, FOLLOWING_ERROR, HOST, LEARNER_DIVERGED, NOT_FINITE, OSCILLATION, POSITION_LIMIT, RUNAWAY, SPEED_LIMIT,
    TORQUE_MISMATCH, clamp, is_moving, latch,
)

# The arming load passes to feedback over this time. Shorter is a jolt, and longer keeps the load of a pose long left.
cdef double HANDOVER_S = 2.0
cdef double BRAKING_S = 0.02  # Position limits are checked this far ahead: about the time a torque takes to reverse.
cdef double ARMING_SLACK = 0.01  # Of the range: room for a joint that is armed at or beyond its limit.
cdef double CAUGHT_SPEED = 0.25  # Of the speed limit: above the noise of a velocity, and what an opening brake lets go.
cdef double SETTLING_S = 0.3  # After that. A hold brakes hardest where its joint turns, and settles within a swing.
cdef double NO_LOAD = 0.02  # Of the torque limit: a reading below this may be the sensor's bias.
cdef double SPEED_DEBOUNCE_S = 0.005  # Over two cycles at 480 Hz, so that one noisy sample stops nothing.
# Times the torque limit. The learner's output stays within its data's range and as much again, so within this.
cdef double DIVERGED_TORQUE = 3
# Of the torque limit. Against a load that is too heavy to carry, feedback rises by less before it begins to tell.
cdef double RUNAWAY_FEEDBACK_RISE = 0.4
# A drive may follow its positions this late. Without velocity feedforward, a softly tuned one takes half as long.
cdef double SERVO_LAG_S = 0.1


cdef class Guard:
    def __init__(self, Estimator estimator not None, settings):
        """The gains that the joints have now are the rig's, and are the ones that it holds them with."""
        self.joints, self.limits, self.monitor = estimator.joints, estimator.limits, Monitor(estimator)
        self.holds = Holds(self.monitor)
        self.watches = <Watch*>PyMem_Calloc(self.joints.count + 1, sizeof(Watch))
        self.feedforwards = <Feedforward*>PyMem_Calloc(self.joints.count + 1, sizeof(Feedforward))
        if self.watches == NULL or self.feedforwards == NULL:
            raise MemoryError
        if "expecting_contact" in self.joints.signals.by_name:
            self.expecting_contact = self.joints.signals.find("expecting_contact", "")
        if "torque_nudge" in self.joints.signals.by_name:
            self.nudge = self.joints.find("torque_nudge", "N·m")
        self.learned_share = settings.learned_share
        self.fade_s = settings.fade_s
        self.mismatch_share = settings.mismatch_share
        self.mismatch_timeout_s = settings.mismatch_timeout_s
        self.divergence_timeout_s = settings.divergence_timeout_s

    def __dealloc__(self):
        PyMem_Free(self.watches)
        PyMem_Free(self.feedforwards)

    cdef int first_inactive(self) noexcept nogil:
        """The first joint whose drive does not follow commands yet, or -1."""
        cdef int j
        for j in range(self.joints.count):
            if not (self.joints.active[j] and self.joints.enable[j]):
                return j
        return -1

    cdef bint is_catching(self, Cycle* cycle) noexcept nogil:
        """Whether a hold is still braking a joint that was armed as it sank. Its torque is then not yet the load.

        A joint that has a brake did not sink. If it moves, it needs the checks that would close that brake.
        """
        cdef int j
        for j in range(self.joints.count):
            if fabs(self.joints.velocity[j]) > CAUGHT_SPEED * self.limits[j].speed:
                if self.limits[j].holds_when_disabled:
                    return False
                self.settled_at_s = cycle.now_s + SETTLING_S
        return cycle.now_s < self.settled_at_s

    cdef bint is_live(self) noexcept nogil:
        """Whether any drive is told to be on, or says that it is."""
        cdef int j
        for j in range(self.joints.count):
            if self.joints.active[j] or self.joints.enable[j]:
                return True
        return False

    cdef void start(self) noexcept nogil:
        cdef const Limits* limits
        cdef double position, slack
        cdef int j
        for j in range(self.joints.count):
            limits, position = &self.limits[j], self.joints.position[j]
            slack = ARMING_SLACK * (limits.position_high - limits.position_low)
            self.watches[j] = Watch(
                low=fmin(limits.position_low, position - slack), high=fmax(limits.position_high, position + slack),
                arming_load=self.joints.torque_applied[j], too_fast_s=0, mismatch_s=0,
                trail_low=position, trail_high=position,
            )
            self.feedforwards[j] = Feedforward(torque=0, saturated_s=0)
        self.holds.start()
        self.handover, self.settled_at_s = 1, 0
        self.joints.fade[0] = 0
        self.monitor.reset()

    cdef void apply(self, Cycle* cycle, bint is_lowering) noexcept nogil:
        cdef double torque, position
        cdef int j
        if is_moving(cycle):
            if not isfinite(self.joints.trust[0]):
                latch(cycle, NOT_FINITE, HOST, 0)
            for j in range(self.joints.count):
                self.check(j, cycle)
        if is_moving(cycle):
            self.follow_trust(cycle)
        elif self.was_moving:
            name_cause(cycle, self.joints, self.monitor, self.feedforwards, self.holds)
            self.holds.take_over(cycle)
            self.monitor.reset()
        else:
            self.holds.check(cycle)
            if is_lowering:
                self.holds.lower(cycle)
        self.was_moving = is_moving(cycle)

        for j in range(self.joints.count):
            if is_moving(cycle):
                torque = self.blend(j, cycle)
            elif cycle.mode == ARMING:
                torque = self.prepare(j, cycle)
            else:
                torque = self.make_safe(j, cycle)
            position = self.joints.position_desired[j] if is_moving(cycle) else self.holds.holds[j].position
            self.command_torque(j, torque, cycle)
            self.command_position(j, position, cycle)

    cdef void command_torque(self, int j, double torque, Cycle* cycle) noexcept nogil:
        cdef double last = self.joints.torque_applied[j], step = self.limits[j].torque_rate * cycle.period_s
        if self.limits[j].takes_position:  # The log must not show a torque that never acted.
            self.joints.torque_feedback[j] = self.joints.torque_learned[j] = 0
            return
        self.joints.torque_desired[j] = torque
        torque = clamp(finite_or_zero(torque), -self.limits[j].torque, self.limits[j].torque)
        self.joints.torque_applied[j] = clamp(torque, last - step, last + step)

    cdef void command_position(self, int j, double position, Cycle* cycle) noexcept nogil:
        """A drive starts from where its joint is. If that is beyond a limit, it is never sent further out."""
        cdef const Limits* limits = &self.limits[j]
        cdef double last = self.joints.position_applied[j], step = limits.speed * cycle.period_s
        if not (limits.takes_position and self.joints.enable[j] and self.joints.active[j]):
            self.joints.position_applied[j] = self.joints.position_measured[j]
        elif isfinite(position):
            position = clamp(position, fmin(limits.position_low, last), fmax(limits.position_high, last))
            self.joints.position_applied[j] = clamp(position, last - step, last + step)

    cdef void check(self, int j, Cycle* cycle) noexcept nogil:
        cdef const Limits* limits = &self.limits[j]
        cdef Watch* watch = &self.watches[j]
        cdef int culprit = self.joints.culprits[j]
        cdef double position = self.joints.position[j], velocity = self.joints.velocity[j]
        cdef double error = self.following_error(j, cycle)
        cdef double feedback = self.joints.torque_feedback[j], learned = self.joints.torque_learned[j]
        cdef double mismatch = self.joints.torque_measured[j] - self.joints.torque_applied[j]
        cdef double slack = ARMING_SLACK * (limits.position_high - limits.position_low)
        cdef bint is_too_fast = fabs(velocity) > limits.speed
        cdef bint is_mismatched = limits.reports_torque and fabs(mismatch) > self.mismatch_share * limits.torque
        cdef bint is_saturated = fabs(self.joints.fade[0] * learned) > self.learned_share * limits.torque

        if limits.takes_position:  # Its drive chooses the torque.
            is_mismatched = is_saturated = False
        if not isfinite(
            self.joints.position_desired[j] + position + velocity + feedback + learned + self.joints.learned_gain[j]
        ):
            latch(cycle, NOT_FINITE, culprit, 0)
        if not watch.low <= position + BRAKING_S * velocity <= watch.high:
            latch(cycle, POSITION_LIMIT, culprit, position)
        # Widened limits close in behind a joint that comes back, with room for its noise.
        watch.low = clamp(position - 2 * slack, watch.low, limits.position_low)
        watch.high = clamp(position + 2 * slack, limits.position_high, watch.high)
        if persists(&watch.too_fast_s, is_too_fast, SPEED_DEBOUNCE_S, cycle):
            latch(cycle, SPEED_LIMIT, culprit, velocity)
        if fabs(error) > limits.following_error:
            latch(cycle, FOLLOWING_ERROR, culprit, error)
        if persists(&watch.mismatch_s, is_mismatched, self.mismatch_timeout_s, cycle):
            latch(cycle, TORQUE_MISMATCH, culprit, mismatch)
        # A model that is merely wrong is clamped, and mends itself from the samples that go on coming.
        if persists(&self.feedforwards[j].saturated_s, is_saturated, self.divergence_timeout_s, cycle):
            if fabs(learned) > DIVERGED_TORQUE * limits.torque:
                latch(cycle, LEARNER_DIVERGED, culprit, learned)
        self.monitor.observe(j, finite_or_zero(self.joints.velocity_desired[j]), feedback, cycle)
        if self.monitor.is_unstable(j):
            latch(cycle, OSCILLATION, culprit, self.monitor.frequency_hz(j))
        if self.monitor.motions[j].feedback_rise > RUNAWAY_FEEDBACK_RISE:
            latch(cycle, RUNAWAY, culprit, velocity)
        cycle.suspect |= is_too_fast or is_mismatched  # Even if it ends before it becomes a fault.

    cdef double following_error(self, int j, Cycle* cycle) noexcept nogil:
        """A drive that takes positions is stiff but late, so its error counts from the nearest of the recent ones."""
        cdef Watch* watch = &self.watches[j]
        cdef double position = self.joints.position[j], sent = self.joints.position_applied[j]
        cdef double share = cycle.period_s / SERVO_LAG_S
        if not self.limits[j].takes_position:
            return self.joints.position_desired[j] - position
        watch.trail_low = fmin(watch.trail_low + share * (sent - watch.trail_low), sent)
        watch.trail_high = fmax(watch.trail_high + share * (sent - watch.trail_high), sent)
        return clamp(position, watch.trail_low, watch.trail_high) - position

    cdef void follow_trust(self, Cycle* cycle) noexcept nogil:
        """The load that the joints were armed with stays while the model fades in, so that nothing sags."""
        cdef double step = cycle.period_s / self.fade_s
        cdef double shortfall = clamp(self.joints.trust[0], 0, 1) - self.joints.fade[0]
        self.joints.fade[0] = self.joints.fade[0] + clamp(shortfall, -step, step)
        if shortfall <= step:
            self.handover = fmax(self.handover - cycle.period_s / HANDOVER_S, 0)

    cdef double blend(self, int j, Cycle* cycle) noexcept nogil:
        """The command of a moving joint: feedback, the learned torque, what is left of the arming load, and a nudge."""
        cdef double fade = self.joints.fade[0], largest = self.learned_share * self.limits[j].torque
        cdef double feedforward = (
            fade * clamp(self.joints.learned_gain[j], 0, 1) * clamp(self.joints.torque_learned[j], -largest, largest)
        )
        # A joint that is pushed off its path is no reason to blame the model.
        cdef bint is_pushed = self.expecting_contact != NULL and self.expecting_contact[0] != 0
        self.feedforwards[j].torque = 0 if self.limits[j].takes_position or is_pushed else feedforward
        self.holds.follow(j, cycle)
        cdef double load = (1 - fade) * self.handover * self.watches[j].arming_load
        return self.joints.torque_feedback[j] + feedforward + load + (self.nudge[j] if self.nudge else 0)

    cdef double prepare(self, int j, Cycle* cycle) noexcept nogil:
        """Enable a drive once its command matches its load, and hold the joint while the others follow."""
        if self.limits[j].takes_position and not self.joints.active[j]:  # It may sink until its drive takes hold.
            self.joints.enable[j] = self.joints.encoder_sound[j]
            self.holds.begin(j, 0)
            return 0
        if self.joints.enable[j] or self.limits[j].takes_position:
            return self.holds.torque(j, cycle)
        cdef double limit = self.limits[j].torque, largest = self.learned_share * limit
        cdef double load = clamp(self.joints.torque_measured[j], -limit, limit)
        if fabs(load) < NO_LOAD * limit:  # A brake may be carrying it.
            load = clamp(finite_or_zero(self.joints.load_expected[j]), -largest, largest) or load
        if self.joints.encoder_sound[j] and fabs(self.joints.torque_applied[j] - load) < NO_LOAD * limit:
            self.joints.enable[j] = 1
            self.holds.begin(j, load)
        return load

    cdef double make_safe(self, int j, Cycle* cycle) noexcept nogil:
        """Disable the drive, unless that would drop a joint that can still be held."""
        self.joints.enable[j] = self.holds.keeps(j)
        return self.holds.torque(j, cycle) if self.joints.enable[j] else 0
