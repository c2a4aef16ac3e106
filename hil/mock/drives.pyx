"""The sensors, watchdog and faults of every mock drive, and the plainest drive: one that a DBC file describes."""

from libc.string cimport memcmp

from hil.mock.actuator cimport read_encoder, read_torque
from hil.mock.injection cimport (
    EMERGENCY, ENCODER_FREEZE, ENCODER_JUMP, ENCODER_WRAP, NODE_REBOOT, REVERSED_TORQUE, SILENT_NODE, STUCK_VALVE,
    fires, is_on,
)
from hil_drivers.canbus.codec cimport (
    POSITION, SETPOINT, STATUS_WORD, TORQUE, compile_layout, decode, encode, matches,
)
from hil_drivers.canbus.port cimport Frame

cdef double REPLY_DELAY_S = 20e-6
cdef int RPDO_TIMEOUT = 0x8250


cdef class MockDrive(Station):
    def __init__(self, Plant plant, int joint, faults):
        self.plant = plant
        self.actuator = &plant.actuators[joint]
        self.faults = faults

    cdef bint is_cut_off(self) noexcept nogil:
        return self.now_s < self.awake_at_s or is_on(&self.faults[SILENT_NODE], self.now_s)

    cdef double polarity(self) noexcept nogil:
        """A reversed drive also reports its torque reversed, so that only the motion gives it away."""
        return -1 if is_on(&self.faults[REVERSED_TORQUE], self.now_s) else 1

    cdef void sample(self, double ago_s) noexcept nogil:
        self.values[TORQUE] = self.polarity() * read_torque(self.actuator)
        if is_on(&self.faults[ENCODER_FREEZE], self.now_s):
            return
        self.values[POSITION] = read_encoder(self.actuator, ago_s)
        if is_on(&self.faults[ENCODER_JUMP], self.now_s):
            self.values[POSITION] += self.faults[ENCODER_JUMP].amount
        if is_on(&self.faults[ENCODER_WRAP], self.now_s):
            self.values[POSITION] -= self.faults[ENCODER_WRAP].amount

    cdef void transmit(self, const Layout* layout, double at_s) noexcept nogil:
        cdef Frame frame
        encode(layout, self.values, &frame)
        self.wire.send(&frame, at_s + REPLY_DELAY_S)

    cdef void fail(self, int code) noexcept nogil:
        pass

    cdef void reboot(self) noexcept nogil:
        pass

    cdef void tick(self, double now_s) noexcept nogil:
        self.now_s = now_s
        self.actuator.is_stuck = is_on(&self.faults[STUCK_VALVE], now_s)
        if self.actuator.is_stuck:
            self.actuator.spool = self.faults[STUCK_VALVE].amount
        if fires(&self.faults[EMERGENCY], now_s):
            self.fail(<int>self.faults[EMERGENCY].amount)
        if fires(&self.faults[NODE_REBOOT], now_s):
            self.awake_at_s = now_s + self.faults[NODE_REBOOT].amount
            self.reboot()
        if self.actuator.is_powered and 0 < self.watchdog_s < now_s - self.commanded_at_s:
            self.fail(RPDO_TIMEOUT)


cdef class DbcDrive(MockDrive):
    """Answers each frame. After an error it stays off until it is told to disable and then to enable."""

    cdef Layout command, feedback
    cdef bytes enable_payload, disable_payload
    cdef const char* enable_frame
    cdef const char* disable_frame
    cdef long error_status

    def __init__(self, plant, joint, faults, settings, traffic):
        super().__init__(plant, joint, faults)
        compile_layout(traffic.command, &self.command)
        compile_layout(traffic.feedback[0], &self.feedback)
        self.enable_payload = bytes.fromhex(settings.enable_frame).ljust(64, b"\0")
        self.disable_payload = bytes.fromhex(settings.disable_frame).ljust(64, b"\0")
        self.enable_frame, self.disable_frame = self.enable_payload, self.disable_payload
        self.watchdog_s = settings.watchdog_s
        self.error_status = settings.fault_bits & -settings.fault_bits

    cdef void hear(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        if frame.can_id != self.command.blank.can_id or frame.length == 0 or self.is_cut_off():
            return
        if memcmp(frame.data, self.disable_frame, frame.length) == 0:
            self.actuator.is_powered, self.actuator.setpoint, self.values[STATUS_WORD] = False, 0, 0
        elif memcmp(frame.data, self.enable_frame, frame.length) == 0:
            self.actuator.is_powered = self.values[STATUS_WORD] == 0
        elif matches(&self.command, frame):
            decode(&self.command, frame, self.values)
            self.actuator.setpoint = self.polarity() * self.values[SETPOINT]
        self.commanded_at_s = now_s
        self.sample(now_s - at_s)
        self.transmit(&self.feedback, at_s)

    cdef void fail(self, int code) noexcept nogil:
        self.actuator.is_powered = False
        self.values[STATUS_WORD] = self.error_status

    cdef void reboot(self) noexcept nogil:
        self.actuator.is_powered = False
