"""wait → read → estimate → control → guard → write → learn → record

Between its first and its last cycle, run() takes no GIL and no lock, allocates nothing, and blocks only
in the clock.
"""

from libc.math cimport ceil, fmax, llround
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from hil.core.clock cimport Clock
from hil.core.controller cimport Controller, Observer
from hil.core.estimator cimport Estimator
from hil.core.exchange cimport SeqLock, Ring
from hil.core.guard cimport Guard
from hil.core.interrupt cimport count_interrupts, latest_interrupt
from hil_drivers.atomics cimport acquire, release, swap
from hil_drivers.clocks cimport monotonic_ns
from hil_drivers.cycle cimport (
    ARMING, ARMING_FAILED, FAULTED, HOLDING, HOST, IDLE, LINK_LOST, NO_FAULT, OVERRUN, RUNNING, STOPPING, Cycle,
    Fault, Mode, is_moving, is_stopped, latch,
)
from hil_drivers.device cimport Device
from hil_drivers.signals cimport Signals
from hil_drivers.tuples cimport tuple_item, tuple_size

import numpy as np

from hil.core.controller import require_compiled

STAGES = ("read", "estimate", "control", "guard", "write", "learn", "record")
BUFFERED_S = 8  # How long the log's writer may stall before records are dropped.
MAILBOX_SIZE = 1280  # A target, both gains and a torque for the most joints that a rig may have, twice.

cdef double ARMING_TIMEOUT_S = 2.0  # A drive takes a few cycles to enable, and a brake some tenths of a second.
cdef double STOPPING_S = 0.4  # Twice what the follower takes to brake.


cdef enum:
    READ, ESTIMATE, CONTROL, GUARD, WRITE, LEARN, RECORD


cdef enum Hook:  # A controller's methods, and an observer's.
    ON_PREPARE, ON_START, ON_CONTROL, ON_LEARN, ON_OBSERVE


cdef class Loop:
    cdef readonly Signals signals
    cdef readonly Clock clock
    cdef readonly Ring records  # One copy of the signal table for each cycle.
    cdef readonly SeqLock latest
    cdef readonly Ring mailbox  # Rows of (place in the signal table, new value).
    cdef tuple devices, controllers, observers
    cdef Estimator estimator
    cdef Guard guard
    cdef Cycle cycle
    cdef double period_ns
    cdef double longest_gap_s
    cdef double mode_since_s
    cdef int64_t tick  # The number of the next deadline.
    cdef int64_t lap_ns
    cdef int64_t tripped, quitting, resetting
    cdef int64_t interrupts_acknowledged
    cdef int64_t[::1] is_detached  # For each device.
    cdef unsigned char[::1] is_input  # For each place in the signal table.
    cdef double[::1] protected_values  # What the joints' protected signals held before the task had its turn.

    # Its signals.
    cdef double* time_s
    cdef double* mode
    cdef double* requested_mode
    cdef double* letting_go  # 1 once the program is ending: held joints are lowered.
    cdef double* fault
    cdef double* fault_culprit
    cdef double* fault_detail
    cdef double* suspect
    cdef double* missed_deadlines
    cdef double* wake_us
    cdef double* compute_us
    cdef double* records_dropped
    cdef double* stage_us

    def __init__(
        self, Signals signals, Clock clock, *, double rate_hz, double longest_gap_s,
        devices, Estimator estimator not None, controllers, Guard guard not None, observers,
    ):
        """Make the loop last: the signal table must be complete."""
        self.signals, self.clock, self.estimator, self.guard = signals, clock, estimator, guard
        self.devices = tuple([require_compiled(each, Device, ("read", "write")) for each in devices])
        self.controllers = tuple(
            [require_compiled(each, Controller, ("prepare", "start", "control", "learn")) for each in controllers]
        )
        self.observers = tuple([require_compiled(each, Observer, ("observe",)) for each in observers])
        self.period_ns = 1e9 / rate_hz
        self.cycle.period_s = 1 / rate_hz
        self.longest_gap_s = longest_gap_s
        self.claim_signals()
        self.records = Ring(round(BUFFERED_S * rate_hz), signals.width)
        self.latest = SeqLock(np.zeros(signals.width + 1))
        self.mailbox = Ring(MAILBOX_SIZE, 2)
        self.is_detached = np.zeros(len(self.devices), np.int64)
        self.is_input = np.zeros(signals.width, np.uint8)
        for name in signals.inputs:
            np.asarray(self.is_input)[signals.by_name[name].columns] = True
        self.protected_values = np.zeros(guard.joints.n_protected)
        self.cycle.now_ns = -1
        self.acknowledge()

    cdef claim_signals(self):
        self.time_s = self.signals.claim("time_s", "s")
        self.mode = self.signals.claim("mode", "")
        self.requested_mode = self.signals.claim_input("requested_mode", "")
        self.letting_go = self.signals.claim_input("letting_go", "")
        self.fault = self.signals.claim("fault", "")
        self.fault_culprit = self.signals.claim("fault_culprit", "")
        self.fault_detail = self.signals.claim("fault_detail", "")
        self.suspect = self.signals.claim("suspect", "")
        self.missed_deadlines = self.signals.claim("missed_deadlines", "")
        # These alone differ between two runs on the virtual clock, so they come last and are logged apart.
        self.wake_us = self.signals.claim("wake_us", "µs")
        self.compute_us = self.signals.claim("compute_us", "µs")
        self.records_dropped = self.signals.claim("records_dropped", "")
        self.stage_us = self.signals.claim("stage_us", "µs", STAGES)

    def detach(self, Device device):
        """From the next cycle on, leave a device alone, so that its link can be opened again."""
        release(&self.is_detached[self.devices.index(device)], 1)

    def attach(self, Device device, int fd):
        device.attach(fd, self.clock.now_s)
        release(&self.is_detached[self.devices.index(device)], 0)

    def acknowledge(self):
        """Let a reset clear the trips and interrupts so far. One that comes while it is under way still counts."""
        release(&self.tripped, NO_FAULT)
        release(&self.interrupts_acknowledged, count_interrupts())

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

        if swap(&self.resetting, 0):
            self.clear_fault()
        self.take_requests()
        for i in range(tuple_size(self.devices)):
            if not acquire(&self.is_detached[i]):
                (<Device>tuple_item(self.devices, i)).read(cycle)
            elif not is_stopped(cycle):
                latch(cycle, LINK_LOST, (<Device>tuple_item(self.devices, i)).culprit, 0)
        self.lap(READ)

        self.estimator.estimate(cycle)
        self.change_mode()
        self.lap(ESTIMATE)

        if is_moving(cycle):
            self.call_task(ON_CONTROL)
        elif cycle.mode == ARMING:
            self.call_task(ON_PREPARE)
        self.lap(CONTROL)

        self.guard.apply(cycle, self.letting_go[0] != 0)
        if is_stopped(cycle):
            cycle.mode = HOLDING if self.guard.is_live() else IDLE
        self.lap(GUARD)

        cycle.write_s = 1e-9 * self.clock.now_ns()
        for i in range(tuple_size(self.devices)):
            if not acquire(&self.is_detached[i]):
                (<Device>tuple_item(self.devices, i)).write(cycle)
        self.lap(WRITE)

        if is_moving(cycle):
            self.call_task(ON_LEARN)
        self.lap(LEARN)

        self.record(began_ns)

    cdef void wait(self) noexcept nogil:
        cdef int64_t deadline_ns = llround(self.tick * self.period_ns)
        cdef int64_t now_ns = self.clock.wait_until(deadline_ns)
        self.wake_us[0] = 1e-3 * (now_ns - deadline_ns)
        self.cycle.elapsed_s = 1e-9 * (now_ns - self.cycle.now_ns)
        self.cycle.now_ns = now_ns
        self.cycle.now_s = 1e-9 * now_ns
        self.cycle.suspect = not 0.75 < self.cycle.elapsed_s / self.cycle.period_s < 1.25
        if self.cycle.elapsed_s > self.longest_gap_s and self.cycle.mode != IDLE:
            latch(&self.cycle, OVERRUN, HOST, self.cycle.elapsed_s)

    cdef void clear_fault(self) noexcept nogil:
        cdef Py_ssize_t i
        if not (self.cycle.mode == FAULTED or is_stopped(&self.cycle)):
            return
        self.cycle.mode, self.cycle.fault, self.cycle.culprit, self.cycle.detail = IDLE, NO_FAULT, HOST, 0
        self.requested_mode[0] = <int>IDLE
        for i in range(tuple_size(self.devices)):
            (<Device>tuple_item(self.devices, i)).reset(&self.cycle)
        for i in range(self.guard.joints.count):
            if not self.guard.joints.enable[i]:
                self.estimator.restart(i)

    cdef void take_requests(self) noexcept nogil:
        cdef const double* change
        cdef int64_t _
        for _ in range(self.mailbox.capacity):
            change = self.mailbox.peek()
            if change == NULL:
                break
            if 0 <= change[0] < self.signals.width and self.is_input[<int>change[0]]:
                self.signals.values[<int>change[0]] = change[1]
            self.mailbox.drop()
        if count_interrupts() != acquire(&self.interrupts_acknowledged):
            latch(&self.cycle, latest_interrupt(), HOST, 0)
        cdef int64_t tripped = acquire(&self.tripped)
        if tripped:
            latch(&self.cycle, <Fault>tripped, HOST, 0)

    cdef void call_task(self, Hook hook) noexcept nogil:
        """Of what the guard relies on a task can change nothing, except to doubt the cycle or to latch a fault."""
        cdef Cycle copy = self.cycle
        cdef double* protected_signals = self.guard.joints.position_measured
        cdef size_t size = self.protected_values.shape[0] * sizeof(double)
        cdef void* part
        cdef Py_ssize_t i
        memcpy(&self.protected_values[0], protected_signals, size)
        for i in range(tuple_size(self.observers) if hook == ON_OBSERVE else tuple_size(self.controllers)):
            part = tuple_item(self.observers, i) if hook == ON_OBSERVE else tuple_item(self.controllers, i)
            if hook == ON_CONTROL:
                (<Controller>part).control(&copy)
            elif hook == ON_LEARN:
                (<Controller>part).learn(&copy)
            elif hook == ON_OBSERVE:
                (<Observer>part).observe(&copy)
            elif hook == ON_PREPARE:
                (<Controller>part).prepare(&copy)
            else:
                (<Controller>part).start(&copy)
        memcpy(protected_signals, &self.protected_values[0], size)
        self.cycle.suspect |= copy.suspect
        if copy.fault != self.cycle.fault and copy.fault != NO_FAULT:
            latch(&self.cycle, copy.fault, copy.culprit, copy.detail)

    cdef void change_mode(self) noexcept nogil:
        cdef Cycle* cycle = &self.cycle
        cdef bint wants_to_run = self.requested_mode[0] == <int>RUNNING
        cdef bint is_overdue = cycle.now_s - self.mode_since_s > ARMING_TIMEOUT_S + 4 * self.longest_gap_s
        cdef Py_ssize_t i
        if is_stopped(cycle) and wants_to_run:
            self.enter(ARMING)
        elif cycle.mode == ARMING and not wants_to_run:
            self.enter(IDLE)
        elif cycle.mode == ARMING and self.guard.first_inactive() < 0:
            # A joint that will not slow down is the guard's to judge.
            if is_overdue or not self.guard.is_catching(cycle):
                self.enter(RUNNING)
                self.guard.start()
                self.call_task(ON_START)
        elif cycle.mode == ARMING and is_overdue:
            i = self.guard.first_inactive()
            latch(cycle, ARMING_FAILED, self.guard.joints.culprits[i], self.guard.joints.status_word[i])
        elif cycle.mode == RUNNING and not wants_to_run:
            self.enter(STOPPING)
        elif cycle.mode == STOPPING and cycle.now_s - self.mode_since_s > STOPPING_S:
            self.enter(IDLE)
        if cycle.mode == FAULTED:
            self.requested_mode[0] = <int>IDLE

    cdef inline void enter(self, Mode mode) noexcept nogil:
        self.cycle.mode = mode
        self.mode_since_s = self.cycle.now_s

    cdef inline void lap(self, int stage) noexcept nogil:
        cdef int64_t now_ns = monotonic_ns()
        self.stage_us[stage] = 1e-3 * (now_ns - self.lap_ns)
        self.lap_ns = now_ns

    cdef void skip_missed_deadlines(self) noexcept nogil:
        """A late cycle runs at once. The next is the first still ahead and half a period after it."""
        cdef double earliest_ns = fmax(self.cycle.now_ns + self.period_ns / 2, self.clock.now_ns())
        cdef int64_t tick = max(self.tick + 1, <int64_t>ceil(earliest_ns / self.period_ns))
        self.missed_deadlines[0] += tick - self.tick - 1
        self.tick = tick

    cdef void publish_status(self) noexcept nogil:
        self.time_s[0] = self.cycle.now_s
        self.mode[0] = <int>self.cycle.mode
        self.fault[0] = <int>self.cycle.fault
        self.fault_culprit[0] = self.cycle.culprit
        self.fault_detail[0] = self.cycle.detail
        self.suspect[0] = self.cycle.suspect

    cdef void record(self, int64_t began_ns) noexcept nogil:
        """A record cannot hold the time of its own copying, so that counts in the next one."""
        cdef double copying_us = self.stage_us[RECORD]
        self.call_task(ON_OBSERVE)
        self.skip_missed_deadlines()
        self.publish_status()
        self.lap(RECORD)
        self.stage_us[RECORD] += copying_us
        self.compute_us[0] = 1e-3 * (self.lap_ns - began_ns) + copying_us
        if not self.records.add(&self.signals.values[0]):
            self.records_dropped[0] += 1
        self.latest.post(&self.signals.values[0])
        self.lap(RECORD)
