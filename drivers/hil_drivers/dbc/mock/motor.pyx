"""The mock of a drive that a DBC file describes. It knows no more of the drive than the rig says."""

from libc.string cimport memcmp

from hil_drivers.canbus.codec cimport ERROR_CODE, SETPOINT, STATUS_WORD, Layout, compile_layout, decode, matches
from hil_drivers.canbus.drive cimport MAX_FEEDBACK
from hil_drivers.canbus.mock.drive cimport MockDrive
from hil_drivers.canbus.port cimport Frame


cdef enum:
    MAX_OTHER_STEPS = 16


cdef struct Report:
    Layout layout
    bint answers_commands
    bint has_request
    Layout request
    double period_s  # 0 if it never comes unasked.
    double due_s


cdef bint is_frame(const Layout* layout, const Frame* frame) noexcept nogil:
    return (
        frame.can_id == layout.blank.can_id and frame.length == layout.blank.length
        and memcmp(frame.data, layout.blank.data, frame.length) == 0
    )


cdef class Motor(MockDrive):
    """It is switched by the last of each kind of frames. After an error it stays off until it is disabled."""

    cdef Layout command, enable, disable
    cdef Layout others[MAX_OTHER_STEPS]
    cdef int n_others
    cdef bint needs_enabling
    cdef Report reports[MAX_FEEDBACK]
    cdef int n_reports
    cdef long enabled_status, disabled_status, error_status
    cdef bint has_failed

    def __init__(self, joint, protocol, double watchdog_s):
        cdef Report* report
        super().__init__(joint)
        state, self.watchdog_s = protocol.state, watchdog_s
        compile_layout(protocol.command, &self.command)
        compile_layout(protocol.disable[len(protocol.disable) - 1], &self.disable)
        self.needs_enabling = len(protocol.enable) > 0
        for step in (protocol.enable + protocol.disable)[:MAX_OTHER_STEPS]:
            compile_layout(step, &self.others[self.n_others])
            self.n_others += 1
        if self.needs_enabling:
            self.enable = self.others[len(protocol.enable) - 1]
        for message, request in list(zip(protocol.feedback, protocol.requests))[:MAX_FEEDBACK]:
            report = &self.reports[self.n_reports]
            compile_layout(message, &report.layout)
            report.has_request = request is not None
            if request:
                compile_layout(request, &report.request)
            report.answers_commands = message.is_requested and not request
            report.period_s = message.unasked_period_s if message.is_requested else message.period_s
            self.n_reports += 1
        if state.enabled is not None:
            self.enabled_status = state.enabled
            another = 0 if state.enabled else state.mask & -state.mask
            self.disabled_status = another if state.disabled is None else state.disabled
        self.error_status = state.fault_bits & -state.fault_bits

    cdef bint obey(self, const Frame* frame) noexcept nogil:
        """Whether the frame is a command, or one of those that take its place."""
        cdef int i
        if is_frame(&self.disable, frame):
            self.joint.actuator.is_powered, self.joint.actuator.setpoint, self.has_failed = False, 0, False
            self.values[ERROR_CODE] = 0
        elif self.needs_enabling and is_frame(&self.enable, frame):
            self.joint.actuator.is_powered = not self.has_failed
        elif matches(&self.command, frame):
            decode(&self.command, frame, self.values)
            self.joint.command(self.values[SETPOINT], self.now_s)
            self.joint.actuator.is_powered |= not (self.needs_enabling or self.has_failed)
        else:
            for i in range(self.n_others):
                if is_frame(&self.others[i], frame):
                    return True
            return False
        return True

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        cdef Report* report
        cdef bint is_request = False, is_command
        cdef int i
        if self.is_cut_off():
            return
        for i in range(self.n_reports):
            report = &self.reports[i]
            if report.has_request and is_frame(&report.request, frame):
                is_request = True
                self.tell(report, at_s, now_s)
        is_command = not is_request and self.obey(frame)
        if not is_command:
            return
        self.commanded_at_s = now_s
        for i in range(self.n_reports):
            report = &self.reports[i]
            # No time passes during set-up, in which an unasked report could fall due.
            if report.answers_commands or (self.bus.is_frozen and not report.has_request):
                self.tell(report, at_s, now_s)

    cdef void tell(self, const Report* report, double at_s, double now_s) noexcept nogil:
        self.sample(now_s - at_s)
        self.values[STATUS_WORD] = self.enabled_status if self.joint.actuator.is_powered else self.disabled_status
        if self.has_failed:
            self.values[STATUS_WORD] = self.disabled_status | self.error_status
        self.transmit(&report.layout, at_s)

    cdef void step(self, double now_s) noexcept nogil:
        cdef Report* report
        cdef int i
        MockDrive.step(self, now_s)
        for i in range(self.n_reports):
            report = &self.reports[i]
            if self.comes_due(&report.due_s, report.period_s):
                self.tell(report, report.due_s - report.period_s, now_s)

    cdef void fail(self, int code) noexcept nogil:
        self.joint.actuator.is_powered, self.has_failed, self.values[ERROR_CODE] = False, True, code

    cdef void reboot(self) noexcept nogil:
        self.joint.actuator.is_powered = False
