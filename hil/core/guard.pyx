"""The last word on every command. It alone enables drives and writes the torque that they are sent."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport fabs, fmax, fmin, isfinite

from hil_drivers.cycle cimport (
    ARMING, FOLLOWING_ERROR, HOST, LEARNER_DIVERGED, NOT_FINITE, POSITION_LIMIT, SPEED_LIMIT, TORQUE_MISMATCH,
    clamp, is_moving, latch,
)

cdef double HANDOVER_S = 2.0
cdef double LET_GO_S = 2.0
cdef double BRAKING_S = 0.02  # Position limits are checked this far ahead.
cdef double ARMING_SLACK = 0.01  # Of the range: room for a joint that is armed at or beyond its limit.
cdef double SPEED_DEBOUNCE_S = 0.005
cdef double MEAN_TORQUE_LAG_S = 0.5


cdef inline bint persists(double* lasted_s, bint is_wrong, double limit_s, Cycle* cycle) noexcept nogil:
    """Nothing is learned while something is wrong, even if it ends before it becomes a fault."""
    cycle.suspect |= is_wrong
    lasted_s[0] = lasted_s[0] + cycle.period_s if is_wrong else 0
    return lasted_s[0] > limit_s


cdef class Guard:
    def __init__(self, Joints joints, limits, settings):
        self.joints = joints
        self.limits = limits
        self.watches = <Watch*>PyMem_Calloc(joints.count + 1, sizeof(Watch))
        if self.watches == NULL:
            raise MemoryError
        self.torque_desired = joints.claim("torque_desired", "N·m")
        self.encoder_sound = joints.claim("encoder_sound", "")
        self.fade = joints.signals.claim("fade", "")
        self.letting_go = joints.signals.claim("letting_go", "")
        self.learned_share = settings.learned_share
        self.fade_s = settings.fade_s
        self.mismatch_share = settings.mismatch_share
        self.mismatch_timeout_s = settings.mismatch_timeout_s
        self.divergence_timeout_s = settings.divergence_timeout_s

    def __dealloc__(self):
        PyMem_Free(self.watches)

    cdef int first_inactive(self) noexcept nogil:
        """The first joint whose drive does not follow commands yet, or -1."""
        cdef int j
        for j in range(self.joints.count):
            if not (self.joints.active[j] and self.joints.enable[j]):
                return j
        return -1

    cdef void start(self) noexcept nogil:
        cdef const Limits* limits
        cdef double position, slack, torque
        cdef int j
        for j in range(self.joints.count):
            limits, position, torque = &self.limits[j], self.joints.position[j], self.joints.torque_applied[j]
            slack = ARMING_SLACK * (limits.position_high - limits.position_low)
            self.watches[j] = Watch(
                fmin(limits.position_low, position - slack), fmax(limits.position_high, position + slack),
                torque, torque, position, False, 0, 0, 0,
            )
        self.handover = self.grip = 1
        self.fade[0] = 0

    cdef void apply(self, Cycle* cycle) noexcept nogil:
        cdef double step = cycle.period_s / self.fade_s, torque
        cdef int j
        if is_moving(cycle):
            if not isfinite(self.joints.trust[0]):
                latch(cycle, NOT_FINITE, HOST, 0)
            for j in range(self.joints.count):
                self.check(j, cycle)
        if is_moving(cycle):
            self.fade[0] += clamp(clamp(self.joints.trust[0], 0, 1) - self.fade[0], -step, step)
            self.handover = fmax(self.handover - cycle.period_s / HANDOVER_S, 0)
        elif self.letting_go[0]:
            self.grip = fmax(self.grip - cycle.period_s / LET_GO_S, 0)

        for j in range(self.joints.count):
            if is_moving(cycle):
                self.torque_desired[j] = self.blend(j, cycle)
            elif cycle.mode == ARMING:
                self.torque_desired[j] = self.prepare(j)
            else:
                self.torque_desired[j] = self.make_safe(j)
            torque = clamp(self.torque_desired[j], -self.limits[j].torque, self.limits[j].torque)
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
        cdef double learned = self.joints.torque_learned[j]
        cdef double mismatch = self.joints.torque_measured[j] - self.joints.torque_applied[j]
        cdef double slack = ARMING_SLACK * (limits.position_high - limits.position_low)

        if not isfinite(error + velocity + self.joints.torque_feedback[j] + learned):
            latch(cycle, NOT_FINITE, culprit, 0)
        if not watch.low <= position + BRAKING_S * velocity <= watch.high:
            latch(cycle, POSITION_LIMIT, culprit, position)
        watch.low = clamp(position - 2 * slack, watch.low, limits.position_low)
        watch.high = clamp(position + 2 * slack, limits.position_high, watch.high)
        if persists(&watch.too_fast_s, fabs(velocity) > limits.speed, SPEED_DEBOUNCE_S, cycle):
            latch(cycle, SPEED_LIMIT, culprit, velocity)
        if fabs(error) > limits.following_error:
            latch(cycle, FOLLOWING_ERROR, culprit, error)
        if persists(
            &watch.mismatch_s,
            limits.reports_torque and fabs(mismatch) > self.mismatch_share * limits.torque,
            self.mismatch_timeout_s,
            cycle,
        ):
            latch(cycle, TORQUE_MISMATCH, culprit, mismatch)
        if persists(
            &watch.saturated_s,
            fabs(self.fade[0] * learned) > self.learned_share * limits.torque,
            self.divergence_timeout_s,
            cycle,
        ):
            latch(cycle, LEARNER_DIVERGED, culprit, learned)

    cdef double blend(self, int j, Cycle* cycle) noexcept nogil:
        """The load that the joint was armed with gives way to the learner, so that nothing drops."""
        cdef Watch* watch = &self.watches[j]
        cdef double largest = self.learned_share * self.limits[j].torque
        cdef double learned = clamp(self.joints.torque_learned[j], -largest, largest)
        cdef double holding = self.handover * watch.holding_torque
        watch.is_caught = not self.limits[j].holds_when_disabled
        watch.caught_at = self.joints.position[j]
        watch.mean_torque += (
            (self.joints.torque_applied[j] - watch.mean_torque) * cycle.period_s / MEAN_TORQUE_LAG_S
        )
        return self.joints.torque_feedback[j] + self.fade[0] * learned + (1 - self.fade[0]) * holding

    cdef double prepare(self, int j) noexcept nogil:
        """Enable a drive once its command matches the load that it already carries."""
        if self.watches[j].is_caught:
            return self.make_safe(j)
        if self.joints.enable[j]:
            return self.torque_desired[j]
        cdef double load = clamp(self.joints.torque_measured[j], -self.limits[j].torque, self.limits[j].torque)
        if self.encoder_sound[j] and fabs(self.joints.torque_applied[j] - load) < 0.02 * self.limits[j].torque:
            self.joints.enable[j] = 1
        return load

    cdef double make_safe(self, int j) noexcept nogil:
        """Disable the drive, unless that would drop a joint that can still be held."""
        cdef Watch* watch = &self.watches[j]
        if not (self.encoder_sound[j] and self.joints.active[j] and self.grip > 0):
            watch.is_caught = False
        self.joints.enable[j] = watch.is_caught
        if not watch.is_caught:
            return 0
        cdef double spring = self.joints.kp[j] * (watch.caught_at - self.joints.position[j])
        return self.grip * self.grip * (watch.mean_torque + spring) - self.joints.kd[j] * self.joints.velocity[j]
