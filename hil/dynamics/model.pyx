"""The path of one sample through the model (docs/dynamics.md).

Samples become ticks. The regressor and the torque of each tick pass through one low-pass filter, which keeps the
linear relation between them, and are judged for a contact. Every few ticks the filter's output becomes a frame. Frames
are held back for a moment, in case they turn out to be the start of a contact or of a new payload, and are then
learned in small jobs that are spread over the next samples.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, NAN, exp, fabs, fmax, fmin, sqrt
from libc.string cimport memcpy

from hil.dynamics.kalman cimport Columns, row_times
from hil.dynamics.motion cimport set_load, sliding
from hil.dynamics.observer cimport FREE, LOADED, TOUCHED

import contextlib
import math

import numpy as np

cnp.import_array()

cdef extern from * nogil:
    """
    #define dynamics_try_take(flag) (!__atomic_test_and_set(flag, __ATOMIC_ACQUIRE))
    #define dynamics_give_back(flag) __atomic_clear(flag, __ATOMIC_RELEASE)
    """
    bint try_take "dynamics_try_take"(char*)
    void give_back "dynamics_give_back"(char*)

LONGEST_GAP_S = 0.25  # Between the samples of one stretch.
LARGEST_VALUE = 1e9  # Of any position, velocity, acceleration or torque.
cdef double longest_gap_s = LONGEST_GAP_S, largest_value = LARGEST_VALUE

cdef double FILTER_S = 0.015  # Of each stage. Half of a sudden push shows after 25 ms.
cdef double FRAME_S = 0.04  # That filter leaves little that is faster.
cdef double FRAME_S_PER_JOINT = 0.004  # Large robots get fewer frames, so that a cycle at 500 Hz has about one job.
# Both, and the wait of UNSEEN_S, are this much faster where accelerations are given and there are no links: the fields
# then do much of the work, and what is not linear does not pass through a filter intact.
cdef double FINE = 4
cdef double WORKING_SHARE = 0.85  # Of a frame's time. Its jobs are then done before the sample that makes the next.
cdef double HOLD_S = 0.3  # A hand's push takes about this long to build up.
cdef double CHANGEOVER_S = 0.2  # After an announcement: for the drives to take up the load, and the filter to show it.
cdef double UNSEEN_S = 1  # The fields learn this late, so that they are judged away from what they have just learned.
cdef double RESTING_RAD = 0.01  # A robot that stays within this shows nothing new,
cdef double RESTING_S = 1  # and its whole rest counts for this long.
cdef double SHORTEST_CONTACT_S = 0.008  # One tick alone may be a glitch, or a drive's jolt.
cdef double LONGEST_WEIGHING_S = 3 * HOLD_S  # What could be a payload, but has not proved steady by then, is a contact.
cdef double RELEASE = 0.8  # Of the threshold: a contact ends only below this, so that a weak one counts once.
cdef double LONGEST_CONTACT_S = 5  # Of sliding against it. What lasts longer is a change in the robot.
cdef Py_ssize_t ROWS_PER_SIGNAL_CHECK = 4096

cdef enum:  # What follows the regressor in a line, in units of the number of joints.
    POSITION = 0
    VELOCITY = 1
    TORQUE = 3
    STICKING = 4
    GUESS = 5  # The fields' outputs, which take two.
    PAST = 7  # The torque by the parameters of the past.
    N_PARTS = 8


cdef inline bint is_sound(const double* values, int n) noexcept nogil:
    cdef bint sound = True
    cdef int j
    if values:
        for j in range(n):
            sound &= fabs(values[j]) <= largest_value
    return sound


cdef inline void low_pass(
    double* first, double* second, const double* values, Py_ssize_t n, double gain
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        # Adding and taking away a tiny number rounds what decays to zero, before it becomes a slow subnormal one.
        first[i] = first[i] + gain * (values[i] - first[i]) + 1e-100 - 1e-100
        second[i] = second[i] + gain * (first[i] - second[i]) + 1e-100 - 1e-100


cdef inline const double* row_of(const double[:, ::1] table, Py_ssize_t i) noexcept nogil:
    if table is None:
        return NULL
    return &table[i, 0]


cdef class Model:
    def __init__(self, layout, lwpr):
        n = self.n_joints = len(layout.robot.joints)
        self._layout, self._physics, self._measured, self.ticks = layout, Physics(layout), Motion(layout), Ticks(n)
        self._observer = Observer(self._physics, self._measured.rows.shape[1])
        self._fields = None if lwpr is None else Fields(lwpr, n)
        self.frame_s = max(FRAME_S, FRAME_S_PER_JOINT * n)
        self.capacity = math.ceil(UNSEEN_S / self.frame_s * (1 if layout.robot.links else FINE)) + 2
        self.n_regressor = n * self._measured.rows.shape[1]
        self.stages = np.full((2, self.n_regressor + N_PARTS * n), 0.0)  # Written, so that its pages exist.
        self.frames = np.full((self.capacity, self.n_regressor + N_PARTS * n), 0.0)
        self.values, self.resting_place = np.zeros(3 * n), np.zeros(n)
        self.entries = <Entry*>PyMem_Calloc(self.capacity, sizeof(Entry))
        if self.entries == NULL:
            raise MemoryError
        self.next_job = self.n_jobs = 2 * n + 1
        self._last_s, self.suspected_s, self.touched_s, self.is_learning = NAN, INFINITY, -INFINITY, True
        self.ticks.restart(-INFINITY)

    def __dealloc__(self):
        PyMem_Free(self.entries)

    cdef Outcome learn_sample(
        self, double time_s, const double* position, const double* torque, const double* velocity,
        const double* acceleration
    ) noexcept nogil:
        cdef int n = self.n_joints
        cdef double elapsed_s = time_s - self._last_s
        if not (
            fabs(time_s) < INFINITY
            and is_sound(position, n) and is_sound(torque, n) and is_sound(velocity, n) and is_sound(acceleration, n)
        ):
            return NOT_FINITE
        if not try_take(&self.in_use):
            return BUSY
        if not 0 <= elapsed_s <= longest_gap_s:
            self.ticks.restart(time_s)
            self._measured.has_begun = self.is_filtering = self.in_contact = False
            self.suspected_s, self.touched_s, elapsed_s = INFINITY, -INFINITY, 0
            self._observer.n_expectations, self.loaded_s = 0, 0
        self._last_s = time_s
        self.pace = FINE if acceleration and self._physics.payload < 0 else 1
        self.job_credit += self.n_jobs * elapsed_s * self.pace / (WORKING_SHARE * self.frame_s)
        while self.job_credit >= 1 and self.next_job < self.n_jobs:
            self.job_credit -= 1
            self.run_job()
        if self.ticks.add(time_s, position, velocity, acceleration, torque):
            self.take_tick()
        self.n_samples += self.is_learning and not self.in_contact
        give_back(&self.in_use)
        return OK

    cdef void interrupt(self) noexcept nogil:
        self._last_s = NAN

    cdef void take_tick(self) noexcept nogil:
        cdef int j, k, n = self.n_joints
        cdef const double* parameters = &self._physics.kalman.mean[0]
        cdef const double* tick = &self.ticks.values[0]
        cdef double* first = &self.stages[0, self.n_regressor]
        cdef double* second = &self.stages[1, self.n_regressor]
        cdef double* sticking = &self.values[n]
        cdef double gain = 1 - exp(-self.pace * self.ticks.span_s / FILTER_S) if self.is_filtering else 1
        cdef Verdict verdict
        cdef bint is_due, goes_on
        self._measured.advance(self.ticks.span_s, tick, tick + n, tick + 2 * n)
        for j in range(n):
            self.values[j] = sliding(tick[VELOCITY * n + j])
        low_pass(&self.stages[0, 0], &self.stages[1, 0], &self._measured.rows[0, 0], self.n_regressor, gain)
        for j in range(n):  # After the filter, since the size of a noisy load would be mostly its noise.
            for k in range(2):
                set_load(&self._physics.columns[j], &self.stages[k, j * self._measured.rows.shape[1]], parameters)
        low_pass(first, second, tick, STICKING * n, gain)
        low_pass(first + STICKING * n, second + STICKING * n, &self.values[0], n, gain)
        for j in range(n):  # After the filter, a quick reversal counts as sticking too.
            sticking[j] = 1 - second[STICKING * n + j] * second[STICKING * n + j]
        # Until the filter has forgotten its first, raw tick, that tick's noise could pass for anything.
        self.since_frame_s = self.since_frame_s + self.ticks.span_s if self.is_filtering else -5 * FILTER_S
        self.is_filtering = True
        if self.since_frame_s < 0:
            return

        is_due = self.since_frame_s >= self.frame_s / self.pace - self.ticks.span_s / 2
        verdict = self._observer.judge(
            &self.stages[1, 0], &self.stages[0, 0], second + TORQUE * n, sticking, gain, is_due
        )
        self.loaded_s = 0 if verdict == FREE or not self.is_learning else self.loaded_s + self.ticks.span_s
        if self.loaded_s > HOLD_S / 2:  # By now a large change has thrown the robot off its desired motion.
            self._observer.settling_s = fmax(self._observer.settling_s, HOLD_S)
        if self.loaded_s > LONGEST_WEIGHING_S:
            verdict = TOUCHED
        self.suspected_s = fmin(self.suspected_s, self.ticks.time_s) if verdict == TOUCHED else INFINITY
        goes_on = self.in_contact and self._observer.excess > RELEASE
        if goes_on or self.ticks.time_s - self.suspected_s >= SHORTEST_CONTACT_S:
            self.touched_s = self.ticks.time_s
            self.drop_frames(self.n_released, self.n_frames)
        self.in_contact = self.ticks.time_s - self.touched_s < HOLD_S
        if is_due:
            self.take_frame(verdict)

    cdef void drop_frames(self, long start, long end) noexcept nogil:
        cdef long i
        for i in range(start, end):
            self.entries[i % self.capacity].is_usable = self.entries[i % self.capacity].is_loaded = False

    cdef long release(self, long* count, long end, double age_s) noexcept nogil:
        """The place of the next frame before `end`, if that is old enough or the ring is full, and otherwise -1."""
        cdef long place = count[0] % self.capacity
        if count[0] == end:
            return -1
        if self.clock_s - self.entries[place].clock_s < age_s and self.n_frames - count[0] < self.capacity:
            return -1
        count[0] += 1
        return place

    cdef void take_frame(self, Verdict verdict) noexcept nogil:
        cdef int j, n = self.n_joints
        cdef Entry* entry = &self.entries[self.n_frames % self.capacity]
        cdef double* frame = &self.frames[self.n_frames % self.capacity, 0]
        cdef double* parts = frame + self.n_regressor
        cdef Py_ssize_t stride = self._measured.rows.shape[1]
        while self.next_job < self.n_jobs:
            self.run_job()
        self.n_frames += 1
        memcpy(frame, &self.stages[1, 0], self.frames.shape[1] * sizeof(double))
        memcpy(parts + STICKING * n, &self.values[n], n * sizeof(double))
        if self._fields is not None:
            entry.trust = self._fields.guess(parts, parts + GUESS * n)
            self._physics.update_past(self.since_frame_s)
            for j in range(n):
                parts[PAST * n + j] = row_times(&self._physics.columns[j], frame + j * stride, &self._physics.past[0])

        for j in range(n):
            if fabs(parts[POSITION * n + j] - self.resting_place[j]) > RESTING_RAD:
                memcpy(&self.resting_place[0], parts + POSITION * n, n * sizeof(double))
                self.rested_s = 0
        self.clock_s += self.since_frame_s
        entry.clock_s, entry.elapsed_s = self.clock_s, self.since_frame_s
        entry.span_s = entry.elapsed_s / ((1 + self.rested_s / RESTING_S) * (1 + self.rested_s / RESTING_S))
        entry.is_usable = self.is_learning and not self.in_contact and verdict == FREE
        entry.is_loaded = self.is_learning and not self.in_contact and verdict == LOADED
        self.rested_s += entry.elapsed_s
        self.since_frame_s, self.next_job, self.job_credit = 0, 0, 0

        if self._physics.payload >= 0:
            entry.weighing = self._observer.weigh()
            self._observer.follow_hand(parts + VELOCITY * n, entry.weighing, entry.elapsed_s)
            self.watch_payload()
        self.for_physics = self.release(&self.n_released, self.n_frames, HOLD_S)
        self.for_fields = self.release(&self.n_taught, self.n_released, UNSEEN_S / self.pace)
        self.watch_refusals(entry, parts[STICKING * n + self._observer.culprit])
        if self.clock_s < self.mixed_until_s:
            self.drop_frames(self.n_frames - 1, self.n_frames)

    cdef void watch_refusals(self, const Entry* entry, double sticking) noexcept nogil:
        """Begin to learn again if the robot has changed for good. A held joint does not slide, so it never counts."""
        if entry.is_usable or not self.is_learning:
            self.refused_s = fmax(self.refused_s - entry.elapsed_s, 0)
        elif sticking < 0.1:
            self.refused_s += entry.span_s
        if self.refused_s > LONGEST_CONTACT_S:
            self.refused_s = 0
            self._physics.evidence_s[:] = 0
            if self._physics.payload >= 0:
                self._physics.doubt_payload()

    cdef void watch_payload(self) noexcept nogil:
        """Accept a change of payload when the held frames agree on it, before any of them is learned."""
        cdef Weighing[2] halves = [Weighing(0, 0, 0), Weighing(0, 0, 0)]
        cdef Weighing* half
        cdef Entry* entry
        cdef long i, middle = (self.n_released + self.n_frames) // 2
        for i in range(self.n_released, self.n_frames):
            entry, half = &self.entries[i % self.capacity], &halves[<int>(i >= middle)]
            if not (entry.is_usable or entry.is_loaded) or entry.weighing.n_frames == 0:
                return
            half.moment += entry.weighing.moment
            half.precision += entry.weighing.precision
            half.n_frames += 1
        if not self._observer.confirms_payload(halves[0], halves[1]):
            return
        self.drop_frames(self.n_taught, middle)  # They may be of the old payload.
        for i in range(middle, self.n_frames):
            entry = &self.entries[i % self.capacity]
            entry.is_usable, entry.span_s, entry.weighing = True, entry.elapsed_s, Weighing(0, 0, 0)
        self._physics.doubt_payload()
        self._observer.note_payload(halves[1].moment > 0)
        self.n_payload_changes += 1
        self.rested_s = 0

    cdef void run_job(self) noexcept nogil:
        """First teach the fields a frame. Then, for each joint in turn, learn a newer one and revise a prior."""
        cdef int n = self.n_joints, job = self.next_job, j = (job - 1) // 2
        cdef long place = self.for_physics if job else self.for_fields
        self.next_job += 1
        if place < 0 or not (self.entries[place].is_usable and self.is_learning):
            return
        cdef const Entry* entry = &self.entries[place]
        cdef double* frame = &self.frames[place, 0]
        cdef const double* parts = frame + self.n_regressor
        cdef Py_ssize_t stride = self._measured.rows.shape[1]
        if job % 2:
            self._physics.drift(j, entry.span_s)
            self._physics.learn(j, frame + j * stride, parts[TORQUE * n + j], parts[STICKING * n + j], entry.span_s)
        elif job:
            self._physics.revise_prior(j)
        elif self._fields is not None and entry.span_s > entry.elapsed_s / 2:  # Not in a long rest.
            for j in range(n):
                self.values[j] = self._physics.kalman.predict(&self._physics.columns[j], frame + j * stride)
            self._fields.judge(parts + TORQUE * n, parts + PAST * n, parts + GUESS * n, entry.trust, entry.span_s)
            self._fields.learn(parts, parts + TORQUE * n, &self.values[0])

    cdef Outcome predict_sample(
        self, Motion motion, double elapsed_s, const double* position, const double* velocity,
        const double* acceleration, double* torque, double* deviation
    ) noexcept nogil:
        cdef int j, n = self.n_joints
        cdef const Columns* at
        cdef double held
        if not (
            0 <= elapsed_s < INFINITY and is_sound(position, n) and is_sound(velocity, n) and is_sound(acceleration, n)
        ):
            return NOT_FINITE
        motion.advance(elapsed_s, position, velocity, acceleration)
        memcpy(&self.values[0], position, n * sizeof(double))
        memcpy(&self.values[n], velocity, n * sizeof(double))
        memcpy(&self.values[2 * n], acceleration, n * sizeof(double))
        for j in range(n):
            at = &self._physics.columns[j]
            set_load(at, &motion.rows[j, 0], &self._physics.kalman.mean[0])
            torque[j] = self._physics.kalman.predict(at, &motion.rows[j, 0])
            if deviation:
                held = sliding(self.values[n + j])
                held = (1 - held * held) * self._physics.static_friction(j, &motion.rows[j, 0])
                deviation[j] = sqrt(
                    self._physics.noise[j] + self._physics.kalman.spread(at, &motion.rows[j, 0]) + held * held / 3
                )
        if self._fields is not None:
            self._fields.correct(&self.values[0], torque)
        return OK

    cdef Outcome announce(self, double mass_kg, const double* centre_m) noexcept nogil:
        if self._physics.payload < 0 or not (is_sound(&mass_kg, 1) and is_sound(centre_m, 3)):
            return NOT_FINITE
        if not try_take(&self.in_use):
            return BUSY
        self.drop_frames(0, self.capacity)  # They are of the old payload.
        self.mixed_until_s = self.clock_s + CHANGEOVER_S
        self._physics.set_payload(mass_kg, centre_m)
        self._observer.note_payload(False)
        self.rested_s = 0
        give_back(&self.in_use)
        return OK

    cdef void read_payload(self, double* values) noexcept nogil:
        cdef Py_ssize_t first = self._physics.payload
        cdef double mass_kg, variance, precision, radius_m = self._physics.payload_radius_m
        cdef int k
        if first < 0:
            for k in range(8):
                values[k] = NAN
            return
        values[0] = mass_kg = self._physics.kalman.mean[first]
        values[4] = sqrt(fmax(self._physics.kalman.variance_of(first)[0], 0))
        for k in range(1, 4):
            # The first moment over the mass, pulled towards the hand so that no mass gives no wild centre.
            variance = self._physics.kalman.variance_of(first + k)[0] + 1e-30
            variance += values[4] * values[4] * radius_m * radius_m
            precision = mass_kg * mass_kg / variance + 1 / (radius_m * radius_m)
            values[k] = mass_kg * self._physics.kalman.mean[first + k] / variance / precision
            values[4 + k] = 1 / sqrt(precision)

    def learn_one(self, double time_s, position, torque, velocity=None, acceleration=None):
        """Learn one sample, and allocate nothing. The arrays are of float64, with one value for each joint."""
        check_not_lent(self)
        check(self.learn_sample(
            time_s,
            joint_values(self, "position", position, True),
            joint_values(self, "torque", torque, True),
            joint_values(self, "velocity", velocity, False),
            joint_values(self, "acceleration", acceleration, False),
        ))

    def predict_one(
        self, Motion motion not None, double elapsed_s, position, velocity, acceleration, torque, deviation=None
    ):
        """Write the torques for the next state of `motion` into `torque`, and allocate nothing.

        `elapsed_s` is the time since its last state. `deviation`, if given, gets their standard deviations.
        """
        check_not_lent(self)
        if motion.robot is not self._measured.robot:
            raise ValueError("the motion is another model's; make one with new_motion()")
        if elapsed_s < 0:
            raise ValueError("elapsed_s must not be negative")
        check(self.predict_sample(
            motion,
            elapsed_s,
            joint_values(self, "position", position, True),
            joint_values(self, "velocity", velocity, True),
            joint_values(self, "acceleration", acceleration, True),
            output(self, "torque", torque, True),
            output(self, "deviation", deviation, False),
        ))

    def _learn_rows(
        self, const double[::1] times_s, const double[:, ::1] positions, const double[:, ::1] torques,
        const double[:, ::1] velocities, const double[:, ::1] accelerations
    ):
        """Return the contacts on the way, as [start_s, end_s]."""
        cdef Py_ssize_t i, start
        cdef bint was_in_contact = False
        cdef double touched_s = self.touched_s
        contacts = []
        for start in range(0, times_s.shape[0], ROWS_PER_SIGNAL_CHECK):
            with nogil:
                for i in range(start, min(start + ROWS_PER_SIGNAL_CHECK, times_s.shape[0])):
                    self.learn_sample(
                        times_s[i], &positions[i, 0], &torques[i, 0], row_of(velocities, i), row_of(accelerations, i)
                    )
                    was_in_contact &= self.in_contact
                    if self.in_contact and self.touched_s != touched_s:
                        touched_s = self.touched_s
                        with gil:
                            if not was_in_contact:
                                contacts.append([touched_s, touched_s])
                            contacts[len(contacts) - 1][1] = times_s[i]
                        was_in_contact = True
            PyErr_CheckSignals()
        return contacts

    def _predict_rows(
        self, Motion motion, const double[::1] elapsed_s, const double[:, ::1] positions,
        const double[:, ::1] velocities, const double[:, ::1] accelerations, double[:, ::1] torques,
        double[:, ::1] deviations
    ):
        cdef Py_ssize_t i, start
        cdef Outcome outcome = OK
        for start in range(0, elapsed_s.shape[0], ROWS_PER_SIGNAL_CHECK):
            with nogil:
                for i in range(start, min(start + ROWS_PER_SIGNAL_CHECK, elapsed_s.shape[0])):
                    outcome = self.predict_sample(
                        motion, elapsed_s[i], &positions[i, 0], &velocities[i, 0], &accelerations[i, 0],
                        &torques[i, 0], NULL if deviations is None else &deviations[i, 0],
                    )
                    if outcome != OK:
                        break
            check(outcome)
            PyErr_CheckSignals()

    def _spread_rows(
        self, Motion motion, const double[:, ::1] positions, const double[:, ::1] velocities,
        const double[:, ::1] accelerations, double[:, ::1] variances
    ):
        cdef Py_ssize_t i, j
        with nogil:
            for i in range(positions.shape[0]):
                motion.has_begun = False
                motion.advance(0, &positions[i, 0], &velocities[i, 0], &accelerations[i, 0])
                for j in range(self.n_joints):
                    set_load(&self._physics.columns[j], &motion.rows[j, 0], &self._physics.kalman.mean[0])
                    variances[i, j] = self._physics.kalman.spread(&self._physics.columns[j], &motion.rows[j, 0])

    def _announce(self, double mass_kg, const double[:, ::1] centre_m):
        check(self.announce(mass_kg, row_of(centre_m, 0)))

    def _payload(self):
        cdef double[8] values
        self.read_payload(values)
        return values

    @contextlib.contextmanager
    def _paused(self):
        """Between two samples. A native thread leaves out those that come meanwhile."""
        with nogil:
            while not try_take(&self.in_use):
                pass
        try:
            yield
        finally:
            give_back(&self.in_use)


cdef int check(Outcome outcome) except -1:
    if outcome == NOT_FINITE:
        raise ValueError(f"a value is not a number, or is beyond {LARGEST_VALUE:g}")
    if outcome == BUSY:
        raise RuntimeError("another thread is using the model")
    return 0


cdef int check_not_lent(Model model) except -1:
    if model._is_lent:
        raise RuntimeError("the model is lent to a native thread, which alone may use it sample by sample")
    return 0


cdef double* joint_values(Model model, str name, object values, bint is_needed) except? NULL:
    if values is None and not is_needed:
        return NULL
    if not (
        cnp.PyArray_Check(values)
        and cnp.PyArray_TYPE(values) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY_RO(values)
        and cnp.PyArray_NDIM(values) == 1
        and cnp.PyArray_DIM(values, 0) == model.n_joints
    ):
        raise ValueError(f"{name} must be a contiguous NumPy array of float64, of shape ({model.n_joints},)")
    return <double*>cnp.PyArray_DATA(values)


cdef double* output(Model model, str name, object values, bint is_needed) except? NULL:
    cdef double* data = joint_values(model, name, values, is_needed)
    if data and not cnp.PyArray_ISWRITEABLE(values):
        raise ValueError(f"{name} must be writeable")
    return data
