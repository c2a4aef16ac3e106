"""Recognises the two ways in which feedback fails: the joint oscillates, or it runs away from its command."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport copysign, fabs, fmax
from libc.string cimport memset

cdef double REVERSAL_SPEED = 0.03  # Of the speed limit: above the noise of a velocity estimate.
cdef double LEAST_COUNTS = 4  # A coarse encoder's flicker has speed, but goes nowhere.
cdef double QUICK_SWING_S = 0.1  # 5 Hz, the most that a task can ask for: anything quicker is the loop's own.
cdef double SLOWEST_SWING_S = 0.25  # Down to 2 Hz, an error far beyond the desired speed explains a fault.
cdef int FEWEST_SWINGS = 3  # A knock gives two: out and back.
cdef double HIGH_SPEED = 0.25  # Of the speed limit. Healthy joints ring with a tenth.
cdef double RINGING_S = 0.25  # After a knock they have died down by then.
cdef double UNDAMPED = 0.8  # Of the peak a period before. A damping ratio of 0.04 already leaves less.
cdef double LAG_S = 0.01  # Long enough for a smooth acceleration, and short beside a runaway's 30 to 100 ms.
cdef double IMPACT_S = 0.02  # A knock, as of a neighbour on its end stop, is over by then.
# Of the speed before it. A joint that only brakes keeps more over so short a time.
cdef double LEFT_AFTER_IMPACT = 0.25
cdef double NEW_PEAK = 1.05  # Over the last peak of the acceleration, and
cdef double FALLEN_OFF = 0.8  # under it. Between the two is noise.
cdef double UNPLANNED_SWING = 2  # Times the desired speed. A joint that only lags its path errs by less.
cdef double HIGH_FEEDBACK = 0.5  # Of the torque limit. Swings that grow under this much will soon saturate it.
# Of the torque limit. With less, a heavy load passes for a runaway. The guard asks for more while all is well.
cdef double LEAST_RUNAWAY_RISE = 0.25


cdef class Monitor:
    def __init__(self, Estimator estimator not None):
        self.estimator = estimator
        self.motions = <Motion*>PyMem_Calloc(estimator.joints.count + 1, sizeof(Motion))
        if self.motions == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.motions)

    cdef void reset(self) noexcept nogil:
        """The command has changed hands, so what the joints did before says nothing about it."""
        memset(self.motions, 0, self.estimator.joints.count * sizeof(Motion))

    cdef void observe(self, int j, double velocity_desired, double feedback, Cycle* cycle) noexcept nogil:
        cdef Motion* motion = &self.motions[j]
        cdef double limit = self.estimator.limits[j].speed
        motion.error = (self.estimator.joints.velocity[j] - velocity_desired) / limit
        if motion.swing.direction == 0:  # The first since reset().
            motion.lagged[0] = motion.lagged[1] = motion.error
            motion.swing.direction, motion.swing.began_at_s = copysign(1, motion.error), cycle.now_s
        self.follow_swing(j, velocity_desired / limit, cycle)
        if self.estimator.limits[j].takes_position:  # The host has no feedback on it that could push the wrong way.
            return
        # Only what reaches the joint counts: not what the limits cut off, nor what the drive fails to deliver.
        feedback -= self.estimator.joints.torque_desired[j]
        if self.estimator.limits[j].reports_torque:
            feedback += self.estimator.joints.torque_measured[j]
        else:
            feedback += self.estimator.joints.torque_applied[j]
        self.follow_growth(j, feedback / self.estimator.limits[j].torque, cycle)

    cdef void follow_swing(self, int j, double desired, Cycle* cycle) noexcept nogil:
        cdef Motion* motion = &self.motions[j]
        cdef Swing* swing = &motion.swing
        cdef double lasted_s = cycle.now_s - swing.began_at_s
        cdef bint is_unplanned = swing.peak > UNPLANNED_SWING * swing.desired_peak
        cdef bint is_own = lasted_s < (SLOWEST_SWING_S if is_unplanned else QUICK_SWING_S)
        cdef bint is_large = swing.peak > HIGH_SPEED and lasted_s < QUICK_SWING_S
        if not is_own:
            motion.n_swings, motion.large_s = 0, 0
        if motion.error * swing.direction < -REVERSAL_SPEED:
            is_own &= swing.travel > LEAST_COUNTS * self.estimator.tracks[j].finest_step
            motion.n_swings = motion.n_swings + 1 if is_own else 0
            motion.large_s = motion.large_s + lasted_s if is_own and is_large else 0
            motion.peaks[2], motion.peaks[1], motion.peaks[0] = motion.peaks[1], motion.peaks[0], swing.peak
            motion.swing_s = lasted_s
            swing[0] = Swing(direction=-swing.direction, began_at_s=cycle.now_s, peak=0, desired_peak=0, travel=0)
        swing.peak = fmax(swing.peak, fabs(motion.error))
        swing.desired_peak = fmax(swing.desired_peak, fabs(desired))
        swing.travel += swing.direction * motion.error * self.estimator.limits[j].speed * cycle.elapsed_s

    cdef void follow_growth(self, int j, double feedback, Cycle* cycle) noexcept nogil:
        """Under a load, rising feedback takes the acceleration away. With a wrong sign it adds to it."""
        cdef Motion* motion = &self.motions[j]
        cdef double share = cycle.period_s / (cycle.period_s + LAG_S)
        motion.lagged[0] += share * (motion.error - motion.lagged[0])
        motion.lagged[1] += share * (motion.lagged[0] - motion.lagged[1])
        motion.feedback[0] = feedback
        motion.feedback[1] += share * (motion.feedback[0] - motion.feedback[1])
        motion.feedback[2] += share * (motion.feedback[1] - motion.feedback[2])
        cdef double away = copysign(1, motion.lagged[0]), opposition = -away * motion.feedback[2]
        cdef double acceleration = away * (motion.lagged[0] - motion.lagged[1])
        if acceleration <= FALLEN_OFF * motion.peak_acceleration or fabs(motion.lagged[0]) < REVERSAL_SPEED:
            motion.peak_acceleration, motion.feedback_rise = fmax(acceleration, 0), 0
            motion.first_opposition, motion.began_at_s = fmax(opposition, 0), cycle.now_s
        elif acceleration > NEW_PEAK * motion.peak_acceleration:
            motion.peak_acceleration = acceleration
            if cycle.now_s - motion.began_at_s > IMPACT_S:
                motion.feedback_rise = opposition - motion.first_opposition
        cdef double earlier_rise = motion.largest_feedback_rise if motion.error * motion.lagged[0] > 0 else 0
        motion.largest_feedback_rise = fmax(earlier_rise, motion.feedback_rise)

    cdef double oscillation(self, int j) noexcept nogil:
        """The size of the latest swings as a share of the speed limit, or 0 if the joint does not swing."""
        cdef const Motion* motion = &self.motions[j]
        cdef bint is_flung_back = motion.n_swings > 0 and HIGH_SPEED < motion.peaks[0] < motion.swing.peak
        if motion.n_swings >= FEWEST_SWINGS:  # A whole period, since a doubted reading can cut one swing short.
            return fmax(motion.peaks[0], motion.peaks[1])
        return motion.peaks[0] if is_flung_back else 0

    cdef bint is_unstable(self, int j) noexcept nogil:
        """Whether quick swings are large and last, or grow under most of the torque."""
        cdef const Motion* motion = &self.motions[j]
        return motion.large_s > RINGING_S or (
            motion.n_swings >= FEWEST_SWINGS and motion.swing_s < QUICK_SWING_S
            and HIGH_SPEED / 2 < motion.peaks[0] < motion.swing.peak and fabs(motion.feedback[0]) > HIGH_FEEDBACK
        )

    cdef double lasting_oscillation(self, int j) noexcept nogil:
        """The size of the latest swings as a share of the speed limit, or 0 if they are dying down."""
        cdef const Motion* motion = &self.motions[j]
        if motion.n_swings > FEWEST_SWINGS and motion.peaks[0] > UNDAMPED * motion.peaks[2]:
            return motion.peaks[0]
        return 0

    cdef double runaway(self, int j) noexcept nogil:
        """By how much feedback has risen in vain as a share of the torque limit, or 0 if a load could explain it."""
        cdef double rise = self.motions[j].feedback_rise
        return rise if rise > LEAST_RUNAWAY_RISE else 0

    cdef double recent_runaway(self, int j) noexcept nogil:
        """The largest runaway() since the joint's velocity error last changed its sign."""
        cdef double rise = self.motions[j].largest_feedback_rise
        return rise if rise > LEAST_RUNAWAY_RISE else 0

    cdef double frequency_hz(self, int j) noexcept nogil:
        return 0.5 / (self.motions[j].swing_s or SLOWEST_SWING_S)

    cdef bint has_stopped_dead(self, int j) noexcept nogil:
        """Whether it has lost most of a high speed within two lags, as no actuator would make it."""
        cdef const Motion* motion = &self.motions[j]
        return fabs(motion.lagged[1]) > HIGH_SPEED and motion.error / motion.lagged[1] < LEFT_AFTER_IMPACT
