"""wait → read → estimate → control → guard → write → learn → record

Between its first and its last cycle, run() takes no GIL and no lock, allocates nothing, and blocks only
in the clock.
"""

from libc.math cimport ceil, fmax, llround
from libc.stdint cimport int64_t

from hil.core.clock cimport Clock, monotonic_ns
from hil.core.controller cimport Controller, Observer
from hil.core.estimator cimport Estimator
from hil.core.exchange cimport Board, Ring, acquire, release
from hil.core.guard cimport Guard
from hil_drivers.cycle cimport (
    ARMING, ARMING_FAILED, FAULTED, HOST, IDLE, NO_FAULT, OVERRUN, RUNNING, STOPPING, Cycle, Fault, Mode,
    is_moving, latch,
)
from hil_drivers.device cimport Device
from hil_drivers.lineup cimport headcount, member
from hil_drivers.signals cimport Signals

import numpy as np

STAGES = ("read", "estimate", "control", "guard", "write", "learn", "record")
BUFFERED_S = 8  # How long the log's writer may stall before records are dropped.
MAILBOX_SIZE = 512

cdef double ARMING_TIMEOUT_S = 2.0
cdef double STOPPING_S = 0.4


cdef enum:
    READ, ESTIMATE, CONTROL, GUARD, WRITE, LEARN, RECORD


# Scalar signals, in this order.
cdef struct Status:
    double time_s
    double mode
    double requested_mode
    double fault
    double fault_culprit
    double fault_detail
    double suspect
    double missed_deadlines


# These alone differ between two runs on the virtual clock, so they come last and are logged apart.
cdef struct Timing:
    double wake_us
    double compute_us
    double records_dropped
    double stage_us[7]


cdef class Loop:
    cdef readonly Signals signals
    cdef readonly Clock clock
    cdef readonly Ring records  # One copy of the signal table for each cycle.
    cdef readonly Board latest
    cdef readonly Ring mailbox  # Rows of (place in the signal table, new value).
    cdef readonly int first_timing_column
    cdef tuple devices, controllers, observers
    cdef Estimator estimator
    cdef Guard guard
    cdef Cycle cycle
    cdef Status* status
    cdef Timing* timing
    cdef double period_ns
    cdef double longest_gap_s
    cdef double mode_since_s
    cdef int64_t tick  # The number of the next deadline.
    cdef int64_t lap_ns
    cdef int64_t tripped, quitting

    def __init__(
        self, Signals signals, Clock clock, *, double rate_hz, double longest_gap_s,
        devices, Estimator estimator not None, controllers, Guard guard not None, observers,
    ):
        """Make the loop last: the signal table must be complete."""
        self.signals, self.clock, self.estimator, self.guard = signals, clock, estimator, guard
        self.devices = tuple([<Device?>device for device in devices])
        self.controllers = tuple([<Controller?>controller for controller in controllers])
        self.observers = tuple([<Observer?>observer for observer in observers])
        self.period_ns = 1e9 / rate_hz
        self.cycle.period_s = 1 / rate_hz
        self.longest_gap_s = longest_gap_s
        self.status = <Status*>signals.claim("time_s", "s")
        for name in ("mode", "requested_mode", "fault", "fault_culprit", "fault_detail", "suspect"):
            signals.claim(name, "")
        signals.claim("missed_deadlines", "")
        self.first_timing_column = signals.width
        self.timing = <Timing*>signals.claim("wake_us", "µs")
        signals.claim("compute_us", "µs")
        signals.claim("records_dropped", "")
        signals.claim("stage_us", "µs", STAGES)
        if signals.width - signals.by_name["time_s"].start != (sizeof(Status) + sizeof(Timing)) // 8:
            raise ValueError("a controller has taken the name of one of the loop's own signals")
        self.records = Ring(round(BUFFERED_S * rate_hz), signals.width)
        self.latest = Board(np.zeros(signals.width + 1))
        self.mailbox = Ring(MAILBOX_SIZE, 2)

    def restart(self):
        """Clear the fault and begin at the next deadline. Only while no thread is in run()."""
        self.cycle.mode, self.cycle.fault, self.cycle.culprit, self.cycle.detail = IDLE, NO_FAULT, HOST, 0
        self.status.requested_mode = <int>IDLE
        self.tripped = self.quitting = 0
        self.cycle.now_ns = -1
        self.estimator.restart()
        self.publish_status()
        self.latest.post(&self.signals.values[0])

    def trip(self, Fault fault):
        """Latch a fault in the next cycle. Safe from any thread and from a signal handler."""
        release(&self.tripped, fault)

    def quit(self):
        release(&self.quitting, 1)

    def run(self, double until_s=float("inf")):
        """Run the cycles that are due up to a time on the clock, or until quit()."""
        with nogil:
            if self.cycle.now_ns < 0:
                self.tick = <int64_t>(self.clock.now_ns() / self.period_ns + 1.5)
                self.cycle.now_ns = llround((self.tick - 1) * self.period_ns)
            while (self.tick - 0.5) * self.cycle.period_s < until_s and not acquire(&self.quitting):
                self.run_cycle()

    cdef void run_cycle(self) noexcept nogil:
        cdef Cycle* cycle = &self.cycle
        cdef Py_ssize_t i
        self.wait()
        cdef int64_t began_ns = monotonic_ns()
        self.lap_ns = began_ns

        self.open_mail()
        for i in range(headcount(self.devices)):
            (<Device>member(self.devices, i)).read(cycle)
        self.lap(READ)

        self.estimator.estimate(cycle)
        self.change_mode()
        self.lap(ESTIMATE)

        if is_moving(cycle):
            for i in range(headcount(self.controllers)):
                (<Controller>member(self.controllers, i)).control(cycle)
        self.lap(CONTROL)

        self.guard.apply(cycle)
        self.lap(GUARD)

        cycle.write_s = 1e-9 * self.clock.now_ns()
        for i in range(headcount(self.devices)):
            (<Device>member(self.devices, i)).write(cycle)
        self.lap(WRITE)

        if is_moving(cycle):
            for i in range(headcount(self.controllers)):
                (<Controller>member(self.controllers, i)).learn(cycle)
        self.lap(LEARN)

        self.record(began_ns)

    cdef void wait(self) noexcept nogil:
        cdef int64_t deadline_ns = llround(self.tick * self.period_ns)
        cdef int64_t now_ns = self.clock.wait_until(deadline_ns)
        self.timing.wake_us = 1e-3 * (now_ns - deadline_ns)
        self.cycle.elapsed_s = 1e-9 * (now_ns - self.cycle.now_ns)
        self.cycle.now_ns = now_ns
        self.cycle.now_s = 1e-9 * now_ns
        self.cycle.suspect = not 0.75 < self.cycle.elapsed_s / self.cycle.period_s < 1.25
        if self.cycle.elapsed_s > self.longest_gap_s and self.cycle.mode != IDLE:
            latch(&self.cycle, OVERRUN, HOST, self.cycle.elapsed_s)

    cdef void open_mail(self) noexcept nogil:
        cdef const double* letter
        cdef int64_t _
        for _ in range(self.mailbox.capacity):
            letter = self.mailbox.peek()
            if letter == NULL:
                break
            self.signals.values[<int>letter[0]] = letter[1]
            self.mailbox.drop()
        if acquire(&self.tripped):
            latch(&self.cycle, <Fault>self.tripped, HOST, 0)

    cdef void change_mode(self) noexcept nogil:
        cdef Cycle* cycle = &self.cycle
        cdef bint wants_to_run = self.status.requested_mode == <int>RUNNING
        cdef Py_ssize_t i
        if cycle.mode == IDLE and wants_to_run:
            self.enter(ARMING)
        elif cycle.mode == ARMING and not wants_to_run:
            self.enter(IDLE)
        elif cycle.mode == ARMING and self.guard.first_inactive() < 0:
            self.enter(RUNNING)
            self.guard.start()
            for i in range(headcount(self.controllers)):
                (<Controller>member(self.controllers, i)).start(cycle)
        elif cycle.mode == ARMING and cycle.now_s - self.mode_since_s > ARMING_TIMEOUT_S + 4 * self.longest_gap_s:
            i = self.guard.first_inactive()
            latch(cycle, ARMING_FAILED, self.guard.joints.culprits[i], self.guard.joints.status_word[i])
        elif cycle.mode == RUNNING and not wants_to_run:
            self.enter(STOPPING)
        elif cycle.mode == STOPPING and cycle.now_s - self.mode_since_s > STOPPING_S:
            self.enter(IDLE)
        if cycle.mode == FAULTED:
            self.status.requested_mode = <int>IDLE

    cdef inline void enter(self, Mode mode) noexcept nogil:
        self.cycle.mode = mode
        self.mode_since_s = self.cycle.now_s

    cdef inline void lap(self, int stage) noexcept nogil:
        cdef int64_t now_ns = monotonic_ns()
        self.timing.stage_us[stage] = 1e-3 * (now_ns - self.lap_ns)
        self.lap_ns = now_ns

    cdef void skip_missed_deadlines(self) noexcept nogil:
        """A late cycle runs at once. The next is the first still ahead and half a period after it."""
        cdef double earliest_ns = fmax(self.cycle.now_ns + self.period_ns / 2, self.clock.now_ns())
        cdef int64_t tick = max(self.tick + 1, <int64_t>ceil(earliest_ns / self.period_ns))
        self.status.missed_deadlines += tick - self.tick - 1
        self.tick = tick

    cdef void publish_status(self) noexcept nogil:
        self.status.time_s = self.cycle.now_s
        self.status.mode = <int>self.cycle.mode
        self.status.fault = <int>self.cycle.fault
        self.status.fault_culprit = self.cycle.culprit
        self.status.fault_detail = self.cycle.detail
        self.status.suspect = self.cycle.suspect

    cdef void record(self, int64_t began_ns) noexcept nogil:
        """A record cannot hold the time of its own copying, so that counts in the next one."""
        cdef Py_ssize_t i
        cdef double copying_us = self.timing.stage_us[RECORD]
        for i in range(headcount(self.observers)):
            (<Observer>member(self.observers, i)).observe(&self.cycle)
        self.skip_missed_deadlines()
        self.publish_status()
        self.lap(RECORD)
        self.timing.stage_us[RECORD] += copying_us
        self.timing.compute_us = 1e-3 * (self.lap_ns - began_ns) + copying_us
        if not self.records.add(&self.signals.values[0]):
            self.timing.records_dropped += 1
        self.latest.post(&self.signals.values[0])
        self.lap(RECORD)
