"""One CAN link inside the loop: drains it, grades its errors, and sends commands and their trigger."""

from libc.math cimport floor, fmax, fmin
from libc.stdint cimport int64_t

from hil_drivers.atomics cimport acquire, release
from hil_drivers.canbus.codec cimport Layout, compile_layout
from hil_drivers.canbus.drive cimport CanDriver
from hil_drivers.canbus.port cimport (
    ERROR_BUS_OFF, ERROR_CONTROLLER, ERROR_FRAME, ERROR_NO_ACKNOWLEDGEMENT, Frame, FramePort,
)
from hil_drivers.cycle cimport BUS_OFF, FAULTED, LINK_LOST, TRANSMIT_BLOCKED, Cycle, latch
from hil_drivers.device cimport Device
from hil_drivers.signals cimport Signals
from hil_drivers.tuples cimport tuple_item, tuple_size

COUNTERS = ("error_frames", "warnings", "unknown_frames", "unsent_frames")


cdef enum:
    MAX_KEEP_ALIVES = 64  # Two for each drive, though they mostly share one.


cdef struct Counters:
    double error_frames
    double warnings  # Error frames that point to wiring, termination or a missing node.
    double unknown_frames
    double unsent_frames


cdef class CanBus(Device):
    cdef FramePort port, relay
    cdef int64_t relay_fd
    cdef tuple drives
    cdef Layout trigger
    cdef bint has_trigger
    cdef Frame keep_alives[MAX_KEEP_ALIVES]
    cdef int n_keep_alives, keep_alive_turn
    cdef double keep_alive_s, keep_alives_due
    cdef Counters* counters
    cdef double asked_at_s  # When the last whole batch left.
    cdef double blocked_since_s
    cdef double blocked_timeout_s

    def __init__(self, Signals signals, plan, drives, double timeout_s, double keep_alive_s=0):
        """Each message for a drive's watchdog is sent at least once in `keep_alive_s`, or else in every cycle."""
        super().__init__(signals, plan.name)
        self.port, self.relay, self.relay_fd = FramePort(), FramePort(), -1
        self.drives = tuple(drives)
        self.has_trigger = plan.trigger is not None
        if self.has_trigger:
            compile_layout(plan.trigger, &self.trigger)
        self.keep_alive_s = fmax(floor(keep_alive_s * plan.rate_hz + 1e-6), 1) / plan.rate_hz
        self.counters = <Counters*>signals.claim(f"can_{plan.name}", "", COUNTERS)
        # Sooner than the silence that follows, so that the fault names the cause.
        self.blocked_timeout_s = timeout_s / 2

    def add_keep_alive(self, message):
        cdef Layout layout
        if self.n_keep_alives == MAX_KEEP_ALIVES:
            raise ValueError(f"a link takes at most {MAX_KEEP_ALIVES} frames for its drives' watchdogs")
        compile_layout(message, &layout)
        self.keep_alives[self.n_keep_alives] = layout.blank
        self.n_keep_alives += 1

    def relay_through(self, int fd):
        """While it is not -1, set-up shares the bus with the loop through this socket."""
        release(&self.relay_fd, fd)

    def attach(self, fd, now_s):
        super().attach(fd, now_s)
        self.asked_at_s = self.blocked_since_s = -1
        self.keep_alives_due = self.n_keep_alives
        for drive in self.drives:
            (<CanDriver?>drive).restart(now_s)

    cdef void reset(self, Cycle* cycle) noexcept nogil:
        cdef Py_ssize_t i
        self.asked_at_s = self.blocked_since_s = -1
        for i in range(tuple_size(self.drives)):
            if not (<CanDriver>tuple_item(self.drives, i)).joints.enable[(<CanDriver>tuple_item(self.drives, i)).joint]:
                (<CanDriver>tuple_item(self.drives, i)).restart(cycle.now_s)

    cdef void relay_frames(self, int relay_fd) noexcept nogil:
        """Set-up hears all that this cycle read, and its own frames follow the commands."""
        cdef int i
        for i in range(self.port.inbox.count):
            self.relay.queue(&self.port.inbox.frames[i])
        self.relay.flush(relay_fd)
        self.relay.receive(relay_fd)
        for i in range(self.relay.inbox.count):
            self.port.queue(&self.relay.inbox.frames[i])

    cdef void grade_error(self, const Frame* frame, Cycle* cycle) noexcept nogil:
        self.counters.error_frames += 1
        if frame.can_id & ERROR_BUS_OFF:
            latch(cycle, BUS_OFF, self.culprit, 0)
        elif frame.can_id & (ERROR_CONTROLLER | ERROR_NO_ACKNOWLEDGEMENT):
            self.counters.warnings += 1
            cycle.suspect = True

    cdef void deliver(self, const Frame* frame, Cycle* cycle) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(tuple_size(self.drives)):
            if (<CanDriver>tuple_item(self.drives, i)).accept(frame, self.asked_at_s, cycle):
                return
        self.counters.unknown_frames += 1

    cdef void read(self, Cycle* cycle) noexcept nogil:
        cdef const Frame* frame
        cdef Py_ssize_t i
        if self.port.receive(self.fd) < 0:
            latch(cycle, LINK_LOST, self.culprit, 0)
        for i in range(self.port.inbox.count):
            frame = &self.port.inbox.frames[i]
            if frame.can_id & ERROR_FRAME:
                self.grade_error(frame, cycle)
            elif self.asked_at_s >= 0:  # Anything earlier is left over from set-up.
                self.deliver(frame, cycle)
        if 0 <= self.blocked_since_s < cycle.now_s - self.blocked_timeout_s:
            latch(cycle, TRANSMIT_BLOCKED, self.culprit, 0)
        for i in range(tuple_size(self.drives)):
            (<CanDriver>tuple_item(self.drives, i)).check_silence(cycle)

    cdef bint pauses(self, Cycle* cycle) noexcept nogil:
        """Whether this cycle sends nothing, for a drive to find out how late its replies are."""
        cdef bint is_wanted = False
        cdef Py_ssize_t i
        for i in range(tuple_size(self.drives)):
            is_wanted |= (<CanDriver>tuple_item(self.drives, i)).wants_pause(cycle)
        if not is_wanted or cycle.mode == FAULTED:  # The safe state must go out at once.
            return False
        for i in range(tuple_size(self.drives)):
            (<CanDriver>tuple_item(self.drives, i)).note_pause(cycle)
        return True

    cdef void queue_keep_alives(self, Cycle* cycle) noexcept nogil:
        """They take turns, so that no cycle has them all. While frames may be getting lost, each cycle has one."""
        cdef double due = self.keep_alives_due + self.n_keep_alives * cycle.elapsed_s / self.keep_alive_s
        self.keep_alives_due = fmin(fmax(due, cycle.suspect), self.n_keep_alives)
        while self.keep_alives_due > 0.999:  # A sum of fifths may fall just short.
            self.keep_alives_due -= 1
            self.keep_alive_turn = (self.keep_alive_turn + 1) % self.n_keep_alives
            self.port.queue(&self.keep_alives[self.keep_alive_turn])

    cdef void write(self, Cycle* cycle) noexcept nogil:
        cdef Py_ssize_t i
        cdef int relay_fd = acquire(&self.relay_fd)
        if relay_fd < 0 and self.pauses(cycle):
            return
        for i in range(tuple_size(self.drives)):
            (<CanDriver>tuple_item(self.drives, i)).send(self.port, cycle)
        if self.has_trigger:
            self.port.queue(&self.trigger.blank)
        self.queue_keep_alives(cycle)
        if relay_fd >= 0:
            self.relay_frames(relay_fd)
        cdef int unsent = self.port.flush(self.fd)
        if unsent < 0:
            latch(cycle, LINK_LOST, self.culprit, 0)
        elif unsent == 0:
            self.asked_at_s = cycle.write_s
            self.blocked_since_s = -1
            for i in range(tuple_size(self.drives)):
                (<CanDriver>tuple_item(self.drives, i)).note_request()
        else:
            self.counters.unsent_frames += unsent
            cycle.suspect = True
            if self.blocked_since_s < 0:
                self.blocked_since_s = cycle.now_s
