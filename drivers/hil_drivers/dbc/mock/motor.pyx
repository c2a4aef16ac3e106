"""The mock of a drive that a DBC file describes."""

from libc.string cimport memcmp

from hil_drivers.canbus.codec cimport SETPOINT, STATUS_WORD, Layout, compile_layout, decode, matches
from hil_drivers.canbus.mock.drive cimport MockDrive
from hil_drivers.canbus.port cimport Frame


cdef class Motor(MockDrive):
    """Answers each frame. After an error it stays off until it is told to disable and then to enable."""

    cdef Layout command, feedback
    cdef bytes enable_payload, disable_payload
    cdef const char* enable_frame
    cdef const char* disable_frame
    cdef long error_status

    def __init__(self, joint, settings, traffic):
        super().__init__(joint)
        compile_layout(traffic.command, &self.command)
        compile_layout(traffic.feedback[0], &self.feedback)
        self.enable_payload = bytes.fromhex(settings.enable_frame).ljust(64, b"\0")
        self.disable_payload = bytes.fromhex(settings.disable_frame).ljust(64, b"\0")
        self.enable_frame, self.disable_frame = self.enable_payload, self.disable_payload
        self.watchdog_s = settings.watchdog_s
        self.error_status = settings.fault_bits & -settings.fault_bits

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        if frame.can_id != self.command.blank.can_id or frame.length == 0 or self.is_cut_off():
            return
        if memcmp(frame.data, self.disable_frame, frame.length) == 0:
            self.joint.actuator.is_powered, self.joint.actuator.setpoint, self.values[STATUS_WORD] = False, 0, 0
        elif memcmp(frame.data, self.enable_frame, frame.length) == 0:
            self.joint.actuator.is_powered = self.values[STATUS_WORD] == 0
        elif matches(&self.command, frame):
            decode(&self.command, frame, self.values)
            self.joint.command(self.values[SETPOINT], self.now_s)
        self.commanded_at_s = now_s
        self.sample(now_s - at_s)
        self.transmit(&self.feedback, at_s)

    cdef void fail(self, int code) noexcept nogil:
        self.joint.actuator.is_powered = False
        self.values[STATUS_WORD] = self.error_status

    cdef void reboot(self) noexcept nogil:
        self.joint.actuator.is_powered = False
