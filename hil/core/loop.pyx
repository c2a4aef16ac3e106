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
from hil.core.interrupt cimport count_interrupts, latest_interrupt
from hil_drivers.cycle cimport (
    ARMING, ARMING_FAILED, FAULTED, HOLDING, HOST, IDLE, LINK_LOST, NO_FAULT, OVERRUN, RUNNING, STOPPING, Cycle,
    Fault, Mode, is_moving, is_stopped, latch,
)
from hil_drivers.device cimport Device
from hil_drivers.lineup cimport headcount, member
from hil_drivers.signals cimport Signals

import numpy as np

from hil.core.controller import require_compiled

STAGES = ("read", "estimate", "control", "guard", "write", "learn", "record")
BUFFERED_S = 8  # How long the log's writer may stall before records are dropped.
MAILBOX_SIZE = 512

cdef double ARMING_TIMEOUT_S = 2.0
cdef double STOPPING_S = 0.4


cdef enum:
    READ, ESTIMATE, CONTROL, GUARD, WRITE, LEARN, RECORD


cdef enum Hook:  # A controller's methods.
    ON_PREPARE, ON_START, ON_CONTROL, ON_LEARN


# Scalar signals, in this order.
cdef struct Status:
    double time_s
    double mode
    double requested_mode
    double letting_go  # 1 once the program is ending: held joints are lowered.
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
    cdef int64_t tripped, quitting, resetting
    cdef int64_t interrupts_forgiven
    cdef int64_t[::1] is_detached  # For each device.
    cdef int[::1] protected_places  # In the signal table,
    cdef double[::1] protected_values  # and what they held before the controllers or the mail had their turn.

    def __init__(
        self, Signals signals, Clock clock, *, double rate_hz, double longest_gap_s,
        devices, Estimator estimator not None, controllers, Guard guard not None, observers,
    ):
        """Make the loop last: the signal table must be complete."""
        self.signals, self.clock, self.estimator, self.guard = signals, clock, estimator, guard
        self.devices = tuple([<Device?>device for device in devices])
        self.controllers = tuple(controllers)
        for controller in self.controllers:
            require_compiled(controller)
        self.observers = tuple([<Observer?>observer for observer in observers])
        self.period_ns = 1e9 / rate_hz
        self.cycle.period_s = 1 / rate_hz
        self.longest_gap_s = longest_gap_s
        self.status = <Status*>signals.claim("time_s", "s")
        for name in ("mode", "requested_mode", "letting_go", "fault", "fault_culprit", "fault_detail", "suspect"):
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
        self.is_detached = np.zeros(len(self.devices), np.int64)
        columns = np.arange(signals.width, dtype=np.intc)
        self.protected_places = np.sort(np.hstack([columns[signals.by_name[n].columns] for n in signals.protected]))
        self.protected_values = np.zeros(len(self.protected_places))
        self.cycle.now_ns = -1
        self.forgive()

    def detach(self, Device device):
        """From the next cycle on, leave a device alone, so that its link can be opened again."""
        release(&self.is_detached[self.devices.index(device)], 1)

    def attach(self, Device device, int fd):
        device.attach(fd, self.clock.now_s)
        release(&self.is_detached[self.devices.index(device)], 0)

    def forgive(self):
        """Let a reset clear the trips and interrupts so far. One that comes while it is under way still counts."""
        release(&self.tripped, NO_FAULT)
        release(&self.interrupts_forgiven, count_interrupts())

    def reset(self):
        """Clear the fault in the next cycle. Held joints stay held, and the others start afresh."""
        release(&self.resetting, 1)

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

        if acquire(&self.resetting):
            self.clear_fault()
        self.open_mail()
        for i in range(headcount(self.devices)):
            if not acquire(&self.is_detached[i]):
                (<Device>member(self.devices, i)).read(cycle)
            elif not is_stopped(cycle):
                latch(cycle, LINK_LOST, (<Device>member(self.devices, i)).culprit, 0)
        self.lap(READ)

        self.estimator.estimate(cycle)
        self.change_mode()
        self.lap(ESTIMATE)

        if is_moving(cycle):
            self.call_controllers(ON_CONTROL)
        elif cycle.mode == ARMING:
            self.call_controllers(ON_PREPARE)
        self.lap(CONTROL)

        self.guard.apply(cycle, self.status.letting_go != 0)
        if is_stopped(cycle):
            cycle.mode = HOLDING if self.guard.is_live() else IDLE
        self.lap(GUARD)

        cycle.write_s = 1e-9 * self.clock.now_ns()
        for i in range(headcount(self.devices)):
            if not acquire(&self.is_detached[i]):
                (<Device>member(self.devices, i)).write(cycle)
        self.lap(WRITE)

        if is_moving(cycle):
            self.call_controllers(ON_LEARN)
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

    cdef void clear_fault(self) noexcept nogil:
        cdef Py_ssize_t i
        release(&self.resetting, 0)
        if not (self.cycle.mode == FAULTED or is_stopped(&self.cycle)):
            return
        self.cycle.mode, self.cycle.fault, self.cycle.culprit, self.cycle.detail = IDLE, NO_FAULT, HOST, 0
        self.status.requested_mode = <int>IDLE
        for i in range(headcount(self.devices)):
            (<Device>member(self.devices, i)).reset(&self.cycle)
        for i in range(self.guard.joints.count):
            if not self.guard.joints.enable[i]:
                self.estimator.restart(i)

    cdef void open_mail(self) noexcept nogil:
        cdef const double* letter
        cdef int64_t _
        if self.mailbox.peek() != NULL:
            self.save_protected()
            for _ in range(self.mailbox.capacity):
                letter = self.mailbox.peek()
                if letter == NULL:
                    break
                if 0 <= letter[0] < self.signals.width:
                    self.signals.values[<int>letter[0]] = letter[1]
                self.mailbox.drop()
            self.restore_protected()
        if count_interrupts() != acquire(&self.interrupts_forgiven):
            latch(&self.cycle, latest_interrupt(), HOST, 0)
        cdef int64_t tripped = acquire(&self.tripped)
        if tripped:
            latch(&self.cycle, <Fault>tripped, HOST, 0)

    cdef void call_controllers(self, Hook hook) noexcept nogil:
        """Of what the guard relies on they can change nothing, except to doubt the cycle or to latch a fault."""
        cdef Cycle copy = self.cycle
        cdef Py_ssize_t i
        self.save_protected()
        for i in range(headcount(self.controllers)):
            if hook == ON_CONTROL:
                (<Controller>member(self.controllers, i)).control(&copy)
            elif hook == ON_LEARN:
                (<Controller>member(self.controllers, i)).learn(&copy)
            elif hook == ON_PREPARE:
                (<Controller>member(self.controllers, i)).prepare(&copy)
            else:
                (<Controller>member(self.controllers, i)).start(&copy)
        self.restore_protected()
        self.cycle.suspect |= copy.suspect
        if copy.fault != NO_FAULT:
            latch(&self.cycle, copy.fault, copy.culprit, copy.detail)

    cdef inline void save_protected(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.protected_places.shape[0]):
            self.protected_values[i] = self.signals.values[self.protected_places[i]]

    cdef inline void restore_protected(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.protected_places.shape[0]):
            self.signals.values[self.protected_places[i]] = self.protected_values[i]

    cdef void change_mode(self) noexcept nogil:
        cdef Cycle* cycle = &self.cycle
        cdef bint wants_to_run = self.status.requested_mode == <int>RUNNING
        cdef Py_ssize_t i
        if is_stopped(cycle) and wants_to_run:
            self.enter(ARMING)
        elif cycle.mode == ARMING and not wants_to_run:
            self.enter(IDLE)
        elif cycle.mode == ARMING and self.guard.first_inactive() < 0:
            self.enter(RUNNING)
            self.guard.start()
            self.call_controllers(ON_START)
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
