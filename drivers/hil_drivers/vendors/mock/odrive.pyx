"""The mock of one axis of an ODrive with firmware 0.5.6, calibrated, and with its messages at their usual rates."""

from libc.math cimport M_PI
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from hil_drivers.canbus.port cimport Frame
from hil_drivers.vendors.mock.shaft cimport ShaftDrive, get_float, get_word, put_float, put_word

cdef uint32_t REMOTE = 0x40000000
cdef double ESTIMATES_EVERY_S = 0.01
cdef double ARMING_S = 0.002  # Its state machine is a thread that sleeps for a millisecond at a time.
cdef double CLOCK_ERROR = 1.0002  # Its periods are not quite the host's.


cdef enum:
    AXIS_WATCHDOG_EXPIRED = 0x800
    AXIS_MOTOR_FAILED = 0x40
    MOTOR_TOO_HOT = 0x20000


cdef class Odrive(ShaftDrive):
    """Every frame feeds its watchdog, which also runs while it is idle. It starts in position control."""

    cdef double torque_constant, heartbeat_s
    cdef double heartbeat_due_s, estimates_due_s, armed_at_s
    cdef uint32_t axis_error, motor_error, control_mode, input_mode
    cdef double input_torque
    cdef bint is_closed_loop
    cdef double set_up_silence_s

    def __init__(self, joint, settings, double watchdog_s):
        super().__init__(joint, settings)
        self.torque_constant, self.heartbeat_s = settings.torque_constant or 0.04, settings.heartbeat_s
        self.watchdog_s, self.control_mode, self.input_mode = watchdog_s, 3, 1
        self.estimates_due_s, self.set_up_silence_s = 0.0013 * self.node % ESTIMATES_EVERY_S, -1

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        if (frame.can_id & ~REMOTE) >> 5 != self.node or self.is_cut_off():
            return
        cdef int command = frame.can_id & 0x1F
        self.commanded_at_s, self.set_up_silence_s = now_s, 0
        if frame.can_id & REMOTE or (frame.length == 0 and command != 0x18):
            if command == 0x03 or command == 0x09 or command == 0x0A or command == 0x14:
                self.tell(command, at_s)
        elif command == 0x07:  # Any request ends the closed loop, even one for that.
            self.disarm()
            self.is_closed_loop = get_word(frame.data) == 8 and not (self.axis_error or self.motor_error)
            self.armed_at_s = at_s + ARMING_S
        elif command == 0x0B:
            self.control_mode, self.input_mode = get_word(frame.data), get_word(&frame.data[4])
        elif command == 0x0E:
            self.input_torque = get_float(frame.data)
        elif command == 0x18:
            self.axis_error = self.motor_error = 0
        self.exert(self.input_torque if self.control_mode == 1 and self.input_mode == 1 else 0)

    cdef void disarm(self) noexcept nogil:
        self.is_closed_loop = False
        self.power(False)

    cdef void tell(self, int command, double at_s) noexcept nogil:
        cdef uint8_t data[8]
        memset(data, 0, 8)
        if command == 0x01:
            put_word(data, self.axis_error)
            data[4], data[5] = 8 if self.is_closed_loop else 1, self.motor_error != 0
        elif command == 0x03:
            put_word(data, self.motor_error)
        else:
            self.sense(at_s)
        if command == 0x09:
            put_float(data, self.angle / (2 * M_PI))
            put_float(&data[4], self.speed / (2 * M_PI))
        elif command == 0x0A:
            put_word(data, <int>(8192 * self.angle / (2 * M_PI)))
        elif command == 0x14:
            put_float(data, self.input_torque / self.torque_constant)
            put_float(&data[4], self.torque / self.torque_constant)
        self.answer(self.node << 5 | command, data, 8, False, at_s)

    cdef void step(self, double now_s) noexcept nogil:
        ShaftDrive.step(self, now_s)
        if self.bus.is_frozen:
            self.beat_for_set_up()
            return
        if self.is_overdue():
            self.time_out()
        self.power(self.is_closed_loop and now_s >= self.armed_at_s)
        if self.comes_due(&self.heartbeat_due_s, CLOCK_ERROR * self.heartbeat_s):
            self.tell(0x01, now_s)
        if self.comes_due(&self.estimates_due_s, CLOCK_ERROR * ESTIMATES_EVERY_S):
            self.tell(0x09, now_s)

    cdef void beat_for_set_up(self) noexcept nogil:
        """No time passes for the rest of the world. For an idle axis, a heartbeat's does at each step."""
        if self.set_up_silence_s < 0 or self.is_closed_loop or self.is_cut_off():
            return
        self.set_up_silence_s += self.heartbeat_s
        if self.set_up_silence_s > self.watchdog_s and self.joint.has_watchdog(self.now_s):
            self.time_out()
            self.set_up_silence_s = -1
        self.tell(0x01, self.now_s)

    cdef void time_out(self) noexcept nogil:
        self.disarm()
        self.axis_error |= AXIS_WATCHDOG_EXPIRED

    cdef void fail(self, int code) noexcept nogil:
        self.disarm()
        self.axis_error, self.motor_error = self.axis_error | AXIS_MOTOR_FAILED, MOTOR_TOO_HOT

    cdef void reboot(self) noexcept nogil:
        self.disarm()
        self.axis_error, self.motor_error, self.control_mode, self.input_torque = 0, 0, 3, 0
        self.heartbeat_due_s = self.commanded_at_s = self.awake_at_s
