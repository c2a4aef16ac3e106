"""A drive with its maker's own frames, inside the loop: it is switched on and off, and its state is followed."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from hil_drivers.atomics cimport acquire, release
from hil_drivers.canbus.codec cimport ERROR_CODE, SETPOINT, STATUS_WORD, TORQUE, Layout, compile_layout, encode
from hil_drivers.canbus.drive cimport MAX_FEEDBACK, CanDriver
from hil_drivers.canbus.port cimport Frame, FramePort
from hil_drivers.cycle cimport Cycle


cdef enum:
    MAX_STEPS = 8

MOST_STEPS = MAX_STEPS

# A drive that does not tell its state must answer its switching frames this often, without a gap. The first
# answers may still be to the frames before.
cdef int ROUNDS = 2
cdef double ENABLING_S = 0.02  # For a drive to act on its enabling frames. To repeat them sooner could restart that.
cdef double NO_TORQUE = 0.2  # Of the command: more than the noise of a current that is off.
cdef double NO_TORQUE_S = 0.025  # A current loop follows ten times as fast, and a few commands may be lost.


cdef struct Steps:
    int count
    Layout layouts[MAX_STEPS + 1]


cdef int compile_steps(object messages, Steps* steps) except -1:
    if not 0 < len(messages) <= MAX_STEPS + 1:
        raise ValueError(f"a drive is switched with 1 to {MAX_STEPS} frames")
    steps.count = len(messages)
    for i, message in enumerate(messages):
        compile_layout(message, &steps.layouts[<int>i])
    return 0


cdef class ProtocolDriver(CanDriver):
    cdef int64_t is_muted
    cdef Steps enabling, disabling
    cdef bint idles_on_command
    cdef Frame polls[MAX_FEEDBACK]
    cdef int poll_cycles[MAX_FEEDBACK]  # From one to the next,
    cdef int poll_wait[MAX_FEEDBACK]  # and until the next.
    cdef int n_polls
    cdef int position_poll  # The one after which only the first position is a reply, or -1.
    cdef bint awaits_position
    cdef bint answers_every_cycle, tells_state, error_is_fault
    cdef int64_t enabled_status, disabled_status, status_mask, fault_bits
    cdef double telling_torque
    cdef double retry_s

    cdef bint is_switched_on  # As the host has asked.
    cdef int64_t n_sent  # Cycles since then, or since the steps were begun again.
    cdef double switched_at_s
    cdef int n_answered  # Of those cycles, in a row.
    cdef bint is_answered
    cdef bint is_confirmed  # That the steps have arrived.
    cdef int n_bad_states, n_errors
    cdef double last_error
    cdef double limp_s

    def __init__(self, joints, settings, plan):
        cdef Layout layout
        super().__init__(joints, settings, plan)
        protocol, state = plan.traffic, plan.traffic.state
        compile_steps((*protocol.enable, protocol.command), &self.enabling)
        compile_steps(protocol.disable, &self.disabling)
        self.idles_on_command = protocol.idles_on_command
        for message in protocol.polls[:MAX_FEEDBACK]:
            compile_layout(message, &layout)
            self.polls[self.n_polls] = layout.blank
            self.poll_cycles[self.n_polls] = max(round(message.period_s / plan.period_s), 1)
            self.n_polls += 1
        self.position_poll = -1
        for i, (message, request) in enumerate(zip(protocol.feedback, protocol.requests)):
            if request and message.field("position") and message.unasked_period_s and self.counted in (-1, i):
                self.position_poll = protocol.polls.index(request)
        self.answers_every_cycle = not all([message.period_s for message in protocol.feedback])
        self.tells_state, self.enabled_status = state.enabled is not None, state.enabled or 0
        self.disabled_status = -1 if state.disabled is None else state.disabled
        self.status_mask, self.fault_bits = state.mask, state.fault_bits
        self.error_is_fault, self.telling_torque = state.error_is_fault, state.telling_torque
        report_s = max([plan.period_s] + [each.period_s for each in protocol.feedback if each.field("status_word")])
        self.retry_s = self.enabling.count * plan.period_s + ENABLING_S + 2 * report_s

    cdef void restart(self, double now_s) noexcept nogil:
        CanDriver.restart(self, now_s)
        self.switch(False, now_s)
        self.values[STATUS_WORD] = self.values[ERROR_CODE] = 0

    cdef void switch(self, bint on, double now_s) noexcept nogil:
        self.is_switched_on, self.is_confirmed = on, False
        self.n_sent = self.n_answered = self.n_bad_states = self.n_errors = 0
        self.switched_at_s, self.limp_s = now_s, 0

    def set_muted(self, bint is_muted):
        """While set-up has the drive to itself."""
        release(&self.is_muted, is_muted)

    cdef void check_silence(self, Cycle* cycle) noexcept nogil:
        if acquire(&self.is_muted):
            self.restart(cycle.now_s)
        CanDriver.check_silence(self, cycle)

    cdef void send(self, FramePort port, Cycle* cycle) noexcept nogil:
        cdef Frame frame
        cdef int i
        if acquire(&self.is_muted):
            return
        self.compose(&frame, cycle)
        port.queue(&frame)
        for i in range(self.n_polls):
            self.poll_wait[i] -= 1
            if self.poll_wait[i] <= 0:
                self.poll_wait[i] = self.poll_cycles[i]
                self.awaits_position |= i == self.position_poll
                port.queue(&self.polls[i])

    cdef void take_position(self, double asked_at_s, Cycle* cycle) noexcept nogil:
        if self.position_poll < 0 or self.awaits_position:
            CanDriver.take_position(self, asked_at_s, cycle)
        self.awaits_position = False

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        cdef int j = self.joint
        cdef bint on = self.joints.enable[j] != 0
        cdef Steps* steps = &self.enabling if on else &self.disabling
        cdef bint is_switching
        if on != self.is_switched_on:
            self.switch(on, cycle.now_s)
            if on:  # A slow report of the last time that it was enabled may still stand.
                self.joints.active[j] = 0
        if not on:
            is_switching = not (self.idles_on_command and self.is_confirmed and not self.joints.active[j])
        elif self.tells_state:
            if not self.joints.active[j] and cycle.now_s - self.switched_at_s > self.retry_s:
                self.switch(on, cycle.now_s)
            is_switching = self.n_sent < steps.count
        else:
            is_switching = not self.joints.active[j]
        if self.answers_every_cycle and not self.is_answered:
            self.n_answered = 0
        self.values[SETPOINT] = self.joints.torque_applied[j] if on else 0
        encode(&steps.layouts[self.n_sent % steps.count] if is_switching else &self.command, self.values, frame)
        self.n_sent, self.is_answered = self.n_sent + 1, False

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        cdef int n_steps = self.enabling.count if self.is_switched_on else self.disabling.count
        if not self.is_answered:
            self.is_answered, self.n_answered = True, self.n_answered + 1
            self.is_confirmed |= self.n_answered >= ROUNDS * n_steps + self.joints.reply_delay[self.joint]
        if quantities & (1 << ERROR_CODE) and self.error_is_fault:
            self.follow_error(cycle)
        if self.tells_state:
            if quantities & (1 << STATUS_WORD):
                self.follow_state(cycle)
        elif self.is_confirmed and (quantities & (1 << STATUS_WORD) or not self.fault_bits or not self.n_bad_states):
            self.follow_answer(cycle)

    cdef void report(self, bint says_active, int* n_bad, Cycle* cycle) noexcept nogil:
        """Each kind of report has its own count, so that good ones of one kind do not excuse another's."""
        self.n_bad_reports = n_bad[0]
        self.take_report(says_active, self.values[ERROR_CODE] or self.values[STATUS_WORD], cycle)
        n_bad[0] = self.n_bad_reports

    cdef bint has_fault(self) noexcept nogil:
        return <int64_t>self.values[STATUS_WORD] & self.fault_bits != 0 or (
            self.error_is_fault and self.values[ERROR_CODE] != 0 and not self.joints.active[self.joint]
        )

    cdef void follow_error(self, Cycle* cycle) noexcept nogil:
        """A real error comes again with the same code, and the damage to a frame does not."""
        if self.values[ERROR_CODE] != self.last_error:
            self.last_error, self.n_errors = self.values[ERROR_CODE], 0
        if self.last_error != 0 and self.is_switched_on:
            self.report(False, &self.n_errors, cycle)

    cdef void follow_state(self, Cycle* cycle) noexcept nogil:
        cdef int64_t status = <int64_t>self.values[STATUS_WORD] & self.status_mask
        cdef bint is_enabled = status == self.enabled_status
        if self.is_switched_on:  # Until its last enabling frame has left, it speaks of an earlier time.
            is_enabled &= self.n_sent >= self.enabling.count - 1 and not self.has_fault()
        self.report(is_enabled, &self.n_bad_states, cycle)
        if status == self.disabled_status:
            self.report(False, &self.n_bad_states, cycle)

    cdef void follow_answer(self, Cycle* cycle) noexcept nogil:
        """A drive that does not tell its state is as it was switched, until a fault or its torque says otherwise."""
        cdef double asked = fabs(self.values[SETPOINT])
        if not 0 < self.telling_torque < asked or fabs(self.values[TORQUE]) > NO_TORQUE * asked:
            self.limp_s = 0
        else:
            self.limp_s += cycle.period_s  # Not the time that has passed, since the host may have stalled.
        cdef bint is_limp = self.limp_s > NO_TORQUE_S
        self.report(self.is_switched_on and not (is_limp or self.has_fault()), &self.n_bad_states, cycle)
