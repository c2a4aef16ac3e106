"""From encoder samples to position and velocity at the time of the cycle, with checks of their plausibility."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, fabs, fmax, fmin
from libc.string cimport memset

from hil_drivers.cycle cimport ENCODER_FROZEN, ENCODER_JUMP, SPEED_LIMIT, STALE_FEEDBACK, clamp, is_moving, latch

# One or two may be damaged frames, and it takes several to see whether the readings race on.
cdef int REJECTIONS_TO_FAULT = 3
# No joint changes its speed by more than this share of its limit from one sample to the next.
cdef double LARGEST_SPEED_STEP = 0.25
# Times the speed limit: a joint that is out of control may get this fast before the third sample.
cdef double RUNAWAY_SPEED = 5
# No joint goes from this share of its speed limit to a perfectly constant reading.
cdef double DEAD_STOP_SPEED = 0.05
# Several samples, so that a repeated one is no fault. Meanwhile feedback acts on a false position.
cdef double DEAD_STOP_S = 0.015
# A reading that rests while it should move is not learned from, well before it becomes a fault.
cdef double SUSPECT_REST_S = 0.025
# Shorter takes stiction for a frozen encoder, and longer lets feedback push blindly for longer.
cdef double UNMOVED_S = 0.05
cdef double RESPONSE_S = 0.015  # From a push to the first count, beside the two cycles on the bus.
cdef double DEAD_STOP_COUNTS = 8  # In a sample. A light joint with stiction can stop dead from three.
cdef double STICKING_COUNTS = 3  # Rounding and noise alone can leave a reading a count or two behind.


cdef inline bint is_between_samples(const Track* track, double sample_period_s, const Cycle* cycle) noexcept nogil:
    """Whether no sample is due. A slow one is up to a cycle old when it is read, and may just miss another."""
    return sample_period_s > 0 and track.sampled_at_s >= 0 and (
        cycle.now_s - track.sampled_at_s < sample_period_s + 2 * cycle.period_s
    )


cdef class Estimator:
    def __init__(self, Joints joints, limits, guard, double sticking_share=0):
        """A joint may stick behind by `sticking_share` of its range, or a few counts, before the cycle is suspect."""
        self.joints = joints
        self.limits = limits
        self.tracks = <Track*>PyMem_Calloc(joints.count + 1, sizeof(Track))
        if self.tracks == NULL:
            raise MemoryError
        self.samples_missed = joints.claim("samples_missed", "")
        self.velocity_lag_s = guard.velocity_filter_s
        self.timeout_s = guard.feedback_timeout_s
        self.breakaway_share = guard.breakaway_share
        self.sticking_share = sticking_share
        for j in range(joints.count):
            self.restart(j)

    def __dealloc__(self):
        PyMem_Free(self.tracks)

    cdef void restart(self, int j) noexcept nogil:
        """Believe the joint's next sample, wherever it lies."""
        memset(&self.tracks[j], 0, sizeof(Track))
        self.tracks[j].sampled_at_s = self.tracks[j].examined_at_s = -1
        self.tracks[j].finest_step = INFINITY
        self.joints.velocity[j] = self.joints.encoder_sound[j] = 0

    cdef void estimate(self, Cycle* cycle) noexcept nogil:
        cdef Track* track
        cdef double age_s, ahead_s, sample_period_s
        cdef int j
        for j in range(self.joints.count):
            track, sample_period_s = &self.tracks[j], self.joints.sample_period_s[j]
            if not (self.take_sample(j, cycle) if self.joints.sampled_at_s[j] > track.examined_at_s
                    else is_between_samples(track, sample_period_s, cycle)):
                cycle.suspect = True
                self.samples_missed[j] += track.sampled_at_s >= 0
            age_s = cycle.now_s - track.sampled_at_s
            ahead_s = fmin(age_s + self.joints.reply_delay[j] * cycle.period_s, self.timeout_s)
            self.joints.position[j] = track.position + self.joints.velocity[j] * ahead_s
            self.joints.velocity_age_s[j] = ahead_s + fmax(cycle.period_s, sample_period_s) / 2 + self.velocity_lag_s
            if age_s > self.timeout_s + sample_period_s + cycle.elapsed_s:
                self.joints.encoder_sound[j] = 0
            # The joint's driver should have said so by now, with a better name for the cause.
            if age_s > 2 * self.timeout_s + cycle.elapsed_s and is_moving(cycle):
                latch(cycle, STALE_FEEDBACK, self.joints.culprits[j], age_s)

    cdef bint take_sample(self, int j, Cycle* cycle) noexcept nogil:
        cdef Track* track = &self.tracks[j]
        cdef double* velocity = &self.joints.velocity[j]
        cdef double step = self.joints.position_measured[j] - track.position
        # Two replies that arrive together must not make a huge velocity.
        cdef double interval_s = fmax(self.joints.sampled_at_s[j] - track.sampled_at_s, cycle.period_s / 2)
        cdef double speed_step = step / interval_s - velocity[0]
        cdef double largest_step = LARGEST_SPEED_STEP * self.limits[j].speed
        track.examined_at_s = self.joints.sampled_at_s[j]
        if track.sampled_at_s < 0:
            self.joints.encoder_sound[j] = 1
        elif fabs(speed_step) > self.limits[j].speed:
            self.reject_sample(j, cycle)
            return False
        else:
            cycle.suspect |= fabs(speed_step) > largest_step
            self.watch_for_freeze(j, step, interval_s, cycle)
            speed_step = clamp(speed_step, -largest_step, largest_step)
            velocity[0] += speed_step * interval_s / (interval_s + self.velocity_lag_s)
        track.n_rejected = 0
        track.position = self.joints.position_measured[j]
        track.sampled_at_s = self.joints.sampled_at_s[j]
        return True

    cdef void reject_sample(self, int j, Cycle* cycle) noexcept nogil:
        """After an encoder's jump the readings go on as before. If they race on instead, so does the joint."""
        cdef Track* track = &self.tracks[j]
        cdef double position = self.joints.position_measured[j], at_s = self.joints.sampled_at_s[j]
        if track.n_rejected == 0:
            track.first_rejected, track.first_rejected_at_s = position, at_s
        track.n_rejected += 1
        if track.n_rejected < REJECTIONS_TO_FAULT:
            return
        cdef double limit = self.limits[j].speed, step = position - track.position
        cdef double speed = (position - track.first_rejected) / (at_s - track.first_rejected_at_s)
        cdef bint races_on = (
            fabs(speed - self.joints.velocity[j]) > LARGEST_SPEED_STEP * limit
            and fabs(step) < RUNAWAY_SPEED * limit * (at_s - track.sampled_at_s)
        )
        if races_on and not self.joints.enable[j]:  # It is free to fall, and to strike its end stop.
            track.position, track.sampled_at_s, track.n_rejected = position, at_s, 0
            self.joints.velocity[j] = speed
            return
        self.joints.encoder_sound[j] = 0
        if races_on:
            latch(cycle, SPEED_LIMIT, self.joints.culprits[j], step / (at_s - track.sampled_at_s))
        else:
            latch(cycle, ENCODER_JUMP, self.joints.culprits[j], step)

    cdef void watch_for_freeze(self, int j, double step, double interval_s, Cycle* cycle) noexcept nogil:
        """A reading may rest, but not from full flight, and not under a push that must move the joint."""
        cdef Track* track = &self.tracks[j]
        cdef double speed = fabs(self.joints.velocity[j])
        if step != 0:
            track.finest_step = fmin(track.finest_step, fabs(step))
        if step != 0 or not is_moving(cycle):
            track.changed_at_s = track.unpushed_at_s = cycle.now_s
            track.desired_at_change = self.joints.position_desired[j]
            track.least_torque = track.most_torque = self.joints.torque_feedback[j]
            track.stopped_dead = False
            return
        track.least_torque = fmin(track.least_torque, self.joints.torque_feedback[j])
        track.most_torque = fmax(track.most_torque, self.joints.torque_feedback[j])
        if speed > DEAD_STOP_SPEED * self.limits[j].speed and speed * interval_s > DEAD_STOP_COUNTS * track.finest_step:
            track.stopped_dead = True
        cdef double rested_s = cycle.now_s - track.changed_at_s
        cdef double missed_motion = fabs(self.joints.position_desired[j] - track.desired_at_change)
        cdef double push = (track.most_torque - track.least_torque) / self.limits[j].torque
        if self.limits[j].takes_position:  # Its drive pushes by the error, with all its torque long before the limit.
            push = (missed_motion - STICKING_COUNTS * track.finest_step) / self.limits[j].following_error
        if not push > self.breakaway_share:
            track.unpushed_at_s = cycle.now_s
        cdef bint is_pushed = cycle.now_s - track.unpushed_at_s > RESPONSE_S + 2 * cycle.period_s
        cdef double span = self.limits[j].position_high - self.limits[j].position_low
        cdef bint is_left_behind = missed_motion > fmax(STICKING_COUNTS * track.finest_step, self.sticking_share * span)
        cdef double dead_stop_s = DEAD_STOP_S + self.joints.sample_period_s[j]
        cycle.suspect |= track.stopped_dead or (is_left_behind and rested_s > SUSPECT_REST_S)
        if (track.stopped_dead and rested_s > dead_stop_s) or (is_pushed and rested_s > UNMOVED_S):
            self.joints.encoder_sound[j] = 0
            latch(cycle, ENCODER_FROZEN, self.joints.culprits[j], track.position)
