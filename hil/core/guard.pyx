"""The last word on every command. It alone enables drives and writes the torque that they are sent."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport fabs, fmax, fmin, isfinite

from hil.core.estimator cimport Estimator
from hil_drivers.cycle cimport (
    ARMING, ENCODER_JUMP, FOLLOWING_ERROR, HOST, LEARNER_DIVERGED, NO_FAULT, NOT_FINITE, OSCILLATION, POSITION_LIMIT,
    RUNAWAY, SPEED_LIMIT, TORQUE_MISMATCH, Fault, clamp, is_moving, latch,
)

cdef double HANDOVER_S = 2.0
cdef double LET_GO_S = 2.0
cdef double BRAKING_S = 0.02  # Position limits are checked this far ahead.
cdef double ARMING_SLACK = 0.01  # Of the range: room for a joint that is armed at or beyond its limit.
cdef double NO_LOAD = 0.02  # Of the torque limit: a reading below this may be the sensor's bias.
cdef double SPEED_DEBOUNCE_S = 0.005
cdef double LOAD_LAG_S = 0.5
# Times the torque limit. The learner's output stays within its data's range and as much again, so within this.
cdef double ABSURD_TORQUE = 3
cdef double BLAMED_SWING = 0.15  # Of the speed limit: a smaller oscillation breaks no limit.
cdef double HELD_SWING = 0.05  # Of the speed limit: a hold may buzz this much.
# Of the torque limit. Against a load that is too heavy to carry, feedback rises by less before it begins to tell.
cdef double RUNAWAY_DEFIANCE = 0.4
cdef double BLAMED_DEFIANCE = 0.25  # Once a limit is broken, less will do.
cdef double UNASKED_SPEED = 0.5  # Of the speed limit: beyond this error, slowing the plan down would not help.
cdef double FAR_FROM_HOLD = 0.1  # Of the range: a hold that works has pulled the joint back from there in time.
cdef double HOLD_TIMEOUT_S = 0.2  # Braking from the speed limit takes half as long.


cdef inline bint persists(double* lasted_s, bint is_wrong, double limit_s, Cycle* cycle) noexcept nogil:
    lasted_s[0] = lasted_s[0] + cycle.period_s if is_wrong else 0
    return lasted_s[0] > limit_s


cdef inline double finite_or_zero(double value) noexcept nogil:
    return value if isfinite(value) else 0


cdef class Guard:
    def __init__(self, Estimator estimator not None, settings):
        """The gains that the joints have now are the rig's, and are the ones that it holds them with."""
        self.joints, self.limits, self.monitor = estimator.joints, estimator.limits, Monitor(estimator)
        self.watches = <Watch*>PyMem_Calloc(self.joints.count + 1, sizeof(Watch))
        self.holds = <Hold*>PyMem_Calloc(self.joints.count + 1, sizeof(Hold))
        if self.watches == NULL or self.holds == NULL:
            raise MemoryError
        self.rig_kp, self.rig_kd = self.joints.signals.view("kp").copy(), self.joints.signals.view("kd").copy()
        self.grip = 1
        self.learned_share = settings.learned_share
        self.fade_s = settings.fade_s
        self.mismatch_share = settings.mismatch_share
        self.mismatch_timeout_s = settings.mismatch_timeout_s
        self.divergence_timeout_s = settings.divergence_timeout_s

    def __dealloc__(self):
        PyMem_Free(self.watches)
        PyMem_Free(self.holds)

    cdef int first_inactive(self) noexcept nogil:
        """The first joint whose drive does not follow commands yet, or -1."""
        cdef int j
        for j in range(self.joints.count):
            if not (self.joints.active[j] and self.joints.enable[j]):
                return j
        return -1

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
            self.holds[j].load = self.joints.torque_applied[j]
            self.watches[j] = Watch(
                low=fmin(limits.position_low, position - slack), high=fmax(limits.position_high, position + slack),
                arming_load=self.holds[j].load, feedforward=0, too_fast_s=0, mismatch_s=0, saturated_s=0,
            )
        self.handover = self.grip = 1
        self.joints.fade[0] = 0
        self.monitor.forget()

    cdef void apply(self, Cycle* cycle, bint lets_go) noexcept nogil:
        cdef double step, torque
        cdef int j
        if is_moving(cycle):
            if not isfinite(self.joints.trust[0]):
                latch(cycle, NOT_FINITE, HOST, 0)
            for j in range(self.joints.count):
                self.check(j, cycle)
        if is_moving(cycle):
            self.follow_trust(cycle)
        elif self.was_moving:
            self.name_cause(cycle)
            self.monitor.forget()
        else:
            self.check_holds(cycle)
            self.grip = fmax(self.grip - lets_go * cycle.period_s / LET_GO_S, 0)
        self.was_moving = is_moving(cycle)

        for j in range(self.joints.count):
            if is_moving(cycle):
                torque = self.blend(j, cycle)
            elif cycle.mode == ARMING:
                torque = self.prepare(j, cycle)
            else:
                torque = self.make_safe(j, cycle)
            self.joints.torque_desired[j] = torque
            torque = clamp(finite_or_zero(torque), -self.limits[j].torque, self.limits[j].torque)
            step = self.limits[j].torque_rate * cycle.period_s
            self.joints.torque_applied[j] = clamp(
                torque, self.joints.torque_applied[j] - step, self.joints.torque_applied[j] + step
            )

    cdef void check(self, int j, Cycle* cycle) noexcept nogil:
        cdef const Limits* limits = &self.limits[j]
        cdef Watch* watch = &self.watches[j]
        cdef int culprit = self.joints.culprits[j]
        cdef double position = self.joints.position[j], velocity = self.joints.velocity[j]
        cdef double error = self.joints.position_desired[j] - position
        cdef double feedback = self.joints.torque_feedback[j], learned = self.joints.torque_learned[j]
        cdef double mismatch = self.joints.torque_measured[j] - self.joints.torque_applied[j]
        cdef double slack = ARMING_SLACK * (limits.position_high - limits.position_low)
        cdef bint is_too_fast = fabs(velocity) > limits.speed
        cdef bint is_mismatched = limits.reports_torque and fabs(mismatch) > self.mismatch_share * limits.torque
        cdef bint is_saturated = fabs(self.joints.fade[0] * learned) > self.learned_share * limits.torque

        if not isfinite(error + velocity + feedback + learned + self.joints.learned_gain[j]):
            latch(cycle, NOT_FINITE, culprit, 0)
        if not watch.low <= position + BRAKING_S * velocity <= watch.high:
            latch(cycle, POSITION_LIMIT, culprit, position)
        watch.low = clamp(position - 2 * slack, watch.low, limits.position_low)
        watch.high = clamp(position + 2 * slack, limits.position_high, watch.high)
        if persists(&watch.too_fast_s, is_too_fast, SPEED_DEBOUNCE_S, cycle):
            latch(cycle, SPEED_LIMIT, culprit, velocity)
        if fabs(error) > limits.following_error:
            latch(cycle, FOLLOWING_ERROR, culprit, error)
        if persists(&watch.mismatch_s, is_mismatched, self.mismatch_timeout_s, cycle):
            latch(cycle, TORQUE_MISMATCH, culprit, mismatch)
        # A model that is merely wrong is clamped, and mends itself from the samples that go on coming.
        if persists(&watch.saturated_s, is_saturated, self.divergence_timeout_s, cycle):
            if fabs(learned) > ABSURD_TORQUE * limits.torque:
                latch(cycle, LEARNER_DIVERGED, culprit, learned)
        self.monitor.observe(j, finite_or_zero(self.joints.velocity_desired[j]), feedback, cycle)
        if self.monitor.is_unstable(j):
            latch(cycle, OSCILLATION, culprit, self.monitor.frequency_hz(j))
        if self.monitor.motions[j].defiance > RUNAWAY_DEFIANCE:
            latch(cycle, RUNAWAY, culprit, velocity)
        cycle.suspect |= is_too_fast or is_mismatched  # Even if it ends before it becomes a fault.

    cdef void name_cause(self, Cycle* cycle) noexcept nogil:
        """A broken limit is a symptom, and often of another joint's trouble. Blame the cause where it shows."""
        cdef bint is_off_path = cycle.fault in (POSITION_LIMIT, SPEED_LIMIT, FOLLOWING_ERROR, RUNAWAY)
        cdef int j, swinging = -1, running = -1, pushed = -1
        cdef double swing = BLAMED_SWING, defied = BLAMED_DEFIANCE, push = 0, feedback, learned
        if not (is_off_path or cycle.fault in (ENCODER_JUMP, TORQUE_MISMATCH)):
            return
        for j in range(self.joints.count):
            feedback, learned = self.joints.torque_feedback[j], self.watches[j].feedforward
            if not (is_off_path or self.joints.culprits[j] == cycle.culprit):
                continue  # One joint does not upset another's encoder or drive.
            if self.monitor.oscillation(j) > swing:
                swinging, swing = j, self.monitor.oscillation(j)
            if self.monitor.motions[j].most_defied > defied and cycle.fault != ENCODER_JUMP:
                running, defied = j, self.monitor.motions[j].most_defied
            if running < 0 and cycle.fault == SPEED_LIMIT and self.joints.culprits[j] == cycle.culprit:
                if fabs(self.monitor.motions[j].error) > UNASKED_SPEED and feedback * self.joints.velocity[j] < 0:
                    running = j
            # Most of what feedback fights is the learned torque.
            if is_off_path and learned * feedback < 0 and fabs(learned) > fmax(fabs(feedback) / 2, push):
                if self.joints.culprits[j] == cycle.culprit or self.watches[j].saturated_s > 0:
                    pushed, push = j, fabs(learned)
        if swinging >= 0:
            rename(cycle, OSCILLATION, self.joints.culprits[swinging], self.monitor.frequency_hz(swinging))
        elif pushed >= 0:
            rename(cycle, LEARNER_DIVERGED, self.joints.culprits[pushed], self.joints.torque_learned[pushed])
        elif running >= 0:
            rename(cycle, RUNAWAY, self.joints.culprits[running], self.joints.velocity[running])
            if self.monitor.motions[running].defiance > BLAMED_DEFIANCE:  # A hold would only push it on.
                self.holds[running].is_on = False

    cdef void follow_trust(self, Cycle* cycle) noexcept nogil:
        """The load that the joints were armed with stays while the model fades in, so that nothing sags."""
        cdef double step = cycle.period_s / self.fade_s
        cdef double shortfall = clamp(self.joints.trust[0], 0, 1) - self.joints.fade[0]
        self.joints.fade[0] = self.joints.fade[0] + clamp(shortfall, -step, step)
        if shortfall <= step:
            self.handover = fmax(self.handover - cycle.period_s / HANDOVER_S, 0)

    cdef double blend(self, int j, Cycle* cycle) noexcept nogil:
        cdef Watch* watch = &self.watches[j]
        cdef double fade = self.joints.fade[0], largest = self.learned_share * self.limits[j].torque
        watch.feedforward = (
            fade * clamp(self.joints.learned_gain[j], 0, 1) * clamp(self.joints.torque_learned[j], -largest, largest)
        )
        self.begin_hold(j)  # In case this is the last cycle of motion.
        self.holds[j].load += (self.joints.torque_applied[j] - self.holds[j].load) * cycle.period_s / LOAD_LAG_S
        return self.joints.torque_feedback[j] + watch.feedforward + (1 - fade) * self.handover * watch.arming_load

    cdef double prepare(self, int j, Cycle* cycle) noexcept nogil:
        """Enable a drive once its command matches its load, and hold the joint while the others follow."""
        if self.joints.enable[j]:
            return self.hold(j, cycle)
        cdef double limit = self.limits[j].torque, largest = self.learned_share * limit
        cdef double load = clamp(self.joints.torque_measured[j], -limit, limit)
        if fabs(load) < NO_LOAD * limit:  # A brake may be carrying it.
            load = clamp(finite_or_zero(self.joints.load_expected[j]), -largest, largest) or load
        if self.joints.encoder_sound[j] and fabs(self.joints.torque_applied[j] - load) < NO_LOAD * limit:
            self.joints.enable[j] = 1
            self.holds[j].load = load
            self.begin_hold(j)
        return load

    cdef double make_safe(self, int j, Cycle* cycle) noexcept nogil:
        """Disable the drive, unless that would drop a joint that can still be held."""
        cdef bint can_be_held = self.joints.encoder_sound[j] and self.joints.active[j] and self.grip > 0
        if self.limits[j].holds_when_disabled or not can_be_held:
            self.holds[j].is_on = False
        self.joints.enable[j] = self.holds[j].is_on
        return self.hold(j, cycle) if self.holds[j].is_on else 0

    cdef void begin_hold(self, int j) noexcept nogil:
        """With the rig's gains where it gives any, since those that a script has set may be the trouble."""
        cdef Hold* hold = &self.holds[j]
        hold.is_on, hold.position, hold.failing_s, hold.has_struck = True, self.joints.position[j], 0, False
        hold.n_reversals, hold.limit_sign = 0, 0
        hold.kp = self.rig_kp[j] or fmax(finite_or_zero(self.joints.kp[j]), 0)
        hold.kd = self.rig_kd[j] or fmax(finite_or_zero(self.joints.kd[j]), 0)

    cdef double hold(self, int j, Cycle* cycle) noexcept nogil:
        cdef const Hold* hold = &self.holds[j]
        cdef double spring = hold.kp * (hold.position - self.joints.position[j])
        cdef double damper = -hold.kd * self.joints.velocity[j]
        self.monitor.observe(j, 0, spring + damper, cycle)
        return self.grip * self.grip * (hold.load + spring) + damper

    cdef bint is_thrashing(self, int j, Cycle* cycle) noexcept nogil:
        """A stable hold may brake at full torque and even catch the rebound so, but does not go on."""
        cdef Hold* hold = &self.holds[j]
        cdef double torque = self.joints.torque_desired[j]
        if fabs(torque) < self.limits[j].torque:
            return False
        if cycle.now_s - hold.at_limit_s > HOLD_TIMEOUT_S:
            hold.n_reversals = 0
        elif torque * hold.limit_sign < 0:
            hold.n_reversals += 1
        hold.limit_sign, hold.at_limit_s = torque, cycle.now_s
        return hold.n_reversals >= 2

    cdef bint is_pressed_on_stop(self, int j) noexcept nogil:
        """Beyond its limits a joint may just be sagging under a load, but then it comes to rest gently."""
        cdef const Limits* limits = &self.limits[j]
        cdef Hold* hold = &self.holds[j]
        cdef double position = self.joints.position[j]
        if limits.position_low <= position <= limits.position_high:
            hold.has_struck = False
            return False
        hold.has_struck |= self.monitor.has_stopped_dead(j)
        cdef bint is_far = fabs(position - hold.position) > FAR_FROM_HOLD * (limits.position_high - limits.position_low)
        return (hold.has_struck and is_far) or fabs(self.joints.torque_applied[j]) >= limits.torque

    cdef void check_holds(self, Cycle* cycle) noexcept nogil:
        """Give up a hold that does not work. Its joint shakes the others, so the worst goes first, and alone."""
        cdef Hold* hold
        cdef Fault fault = NO_FAULT
        cdef int j, worst = -1
        cdef double speed, size, largest = 0
        cdef bint is_pressed, is_failing
        for j in range(self.joints.count):
            hold = &self.holds[j]
            if not hold.is_on:
                continue
            speed = fabs(self.joints.velocity[j]) / self.limits[j].speed
            is_pressed = self.is_pressed_on_stop(j)
            is_failing = persists(&hold.failing_s, is_pressed or speed > 1, HOLD_TIMEOUT_S, cycle)
            size = 1 if self.is_thrashing(j, cycle) else self.monitor.lasting_oscillation(j)
            if size > fmax(HELD_SWING, largest):
                worst, largest, fault = j, size, OSCILLATION
            size = self.monitor.motions[j].defiance
            if size > fmax(BLAMED_DEFIANCE, largest):
                worst, largest, fault = j, size, RUNAWAY
            if is_failing and worst < 0:
                worst, fault = j, RUNAWAY
        if worst >= 0:
            size = self.monitor.frequency_hz(worst) if fault == OSCILLATION else self.joints.velocity[worst]
            latch(cycle, fault, self.joints.culprits[worst], size)
            self.holds[worst].is_on = False
            self.monitor.forget()


cdef inline void rename(Cycle* cycle, Fault fault, int culprit, double detail) noexcept nogil:
    cycle.fault, cycle.culprit, cycle.detail = fault, culprit, detail
