"""Mocks of the motors that speak the MIT frame: the Mini Cheetah's two firmwares, CubeMars' and Damiao's."""

from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy

from hil_drivers.canbus.port cimport Frame
from hil_drivers.vendors.mock.shaft cimport ShaftDrive, from_code, get_word, put_float, put_word, to_code

cdef double SPEED_RANGE = 45  # In rad/s. It differs between models, and no driver here reads or sets a speed.
cdef double MENU_S = 0.003  # To print its menu on the serial port.
cdef const char* SEVEN_ONES = b"\xff\xff\xff\xff\xff\xff\xff"


cdef class MitMotor(ShaftDrive):
    cdef double position_range, torque_range
    cdef unsigned int master_id

    def __init__(self, joint, settings, double torque_range):
        super().__init__(joint, settings)
        self.position_range, self.torque_range = settings.position_range, torque_range
        self.master_id = settings.feedback_id or 0

    cdef int special(self, const Frame* frame) noexcept nogil:
        """The last byte of a frame that is no command, or 0."""
        return frame.data[7] if memcmp(frame.data, SEVEN_ONES, 7) == 0 and frame.data[7] >= 0xFB else 0

    cdef void follow(self, const Frame* frame) noexcept nogil:
        cdef double angle = from_code(frame.data[0] << 8 | frame.data[1], -self.position_range, self.position_range, 16)
        cdef double speed = from_code(frame.data[2] << 4 | frame.data[3] >> 4, -SPEED_RANGE, SPEED_RANGE, 12)
        cdef double kp = from_code((frame.data[3] & 0xF) << 8 | frame.data[4], 0, 500, 12)
        cdef double kd = from_code(frame.data[5] << 4 | frame.data[6] >> 4, 0, 5, 12)
        cdef double torque = from_code(
            (frame.data[6] & 0xF) << 8 | frame.data[7], -self.torque_range, self.torque_range, 12
        )
        self.exert(kp * (angle - self.angle) + kd * (speed - self.speed) + torque)

    cdef void tell(self, int first, int seventh, int eighth, int length, double at_s) noexcept nogil:
        cdef unsigned int angle = to_code(self.angle, self.position_range, 16)
        cdef unsigned int speed = to_code(self.speed, SPEED_RANGE, 12)
        cdef unsigned int torque = to_code(self.torque, self.torque_range, 12)
        cdef uint8_t data[8]
        data[0], data[1], data[2], data[3] = first, angle >> 8, angle & 0xFF, speed >> 4
        data[4], data[5], data[6], data[7] = (speed & 0xF) << 4 | torque >> 8, torque & 0xFF, seventh, eighth
        self.answer(self.master_id, data, length, False, at_s)

    cdef void reboot(self) noexcept nogil:
        self.power(False)
        self.exert(0)


cdef class MiniCheetah(MitMotor):
    """It never says whether it is on. Its timeout takes the torque away, and leaves it on."""

    cdef bint is_second_firmware
    cdef double printing_until_s

    def __init__(self, joint, settings, double torque_range, bint is_second_firmware):
        super().__init__(joint, settings, torque_range)
        self.is_second_firmware, self.watchdog_s = is_second_firmware, settings.watchdog_s

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        if frame.can_id != self.node or frame.length != 8 or self.is_cut_off():
            return
        cdef int special = self.special(frame)
        if at_s >= self.printing_until_s or self.bus.is_frozen:  # It prints in the interrupt that reads the encoder.
            self.sense(at_s)
        if not (special and self.is_second_firmware):
            self.commanded_at_s = now_s
        if special == 0xFC:
            self.power(True)
        elif special == 0xFD:
            self.power(False)
            if self.is_second_firmware:
                self.exert(0)
            elif not self.bus.is_frozen:
                self.printing_until_s = at_s + MENU_S
        elif not special and (self.is_second_firmware or self.joint.actuator.is_powered):
            self.follow(frame)
        self.tell(self.node, 153, 0, 7 if self.is_second_firmware else 6, at_s)  # The seventh byte is its supply.

    cdef void time_out(self) noexcept nogil:
        self.exert(0)

    cdef void fail(self, int code) noexcept nogil:
        self.power(False)


cdef class CubeMars(MitMotor):
    """It reports errors, but not whether it is on. Its timeout is taken to act as the Mini Cheetah's does."""

    cdef int error

    def __init__(self, joint, settings, double torque_range):
        super().__init__(joint, settings, torque_range)
        self.watchdog_s = settings.watchdog_s
        if settings.feedback_id is None:
            self.master_id = settings.node

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        if frame.can_id != self.node or frame.length != 8 or self.is_cut_off():
            return
        cdef int special = self.special(frame)
        self.sense(at_s)
        self.commanded_at_s = now_s
        if special == 0xFC:
            self.power(self.error == 0)
        elif special == 0xFD:
            self.power(False)
            self.error = 0
        elif not special and self.joint.actuator.is_powered:
            self.follow(frame)
        self.tell(self.node, 40 + 30, self.error, 8, at_s)  # 30 °C.

    cdef void time_out(self) noexcept nogil:
        self.exert(0)

    cdef void fail(self, int code) noexcept nogil:
        self.power(False)
        self.error = 1  # Too hot.


cdef class Damiao(MitMotor):
    """An earlier program has left it in another mode. It boots in MIT mode, with no timeout."""

    cdef int error
    cdef unsigned int mode, timeout_steps

    def __init__(self, joint, settings, double torque_range):
        super().__init__(joint, settings, torque_range)
        self.mode = 2

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        if frame.length != 8 or self.is_cut_off():
            return
        if frame.can_id == 0x7FF and <unsigned int>(frame.data[0] | frame.data[1] << 8) == self.node:
            self.serve_register(frame, at_s)
        cdef int special = self.special(frame)
        if frame.can_id != self.node or not (special or self.mode == 1):
            return
        self.sense(at_s)
        self.commanded_at_s = now_s
        if special == 0xFB:
            self.error = 0
        elif special == 0xFC:
            self.power(self.error == 0)
        elif special == 0xFD:
            self.power(False)
            self.exert(0)
        elif not special:
            self.follow(frame)
        cdef int state = self.error if self.error else <int>self.joint.actuator.is_powered
        self.tell(self.node | state << 4, 30, 30, 8, at_s)

    cdef void serve_register(self, const Frame* frame, double at_s) noexcept nogil:
        cdef uint8_t data[8]
        memcpy(data, frame.data, 8)
        if data[2] == 0x55 and data[3] == 9:
            self.timeout_steps = get_word(&data[4])
            self.watchdog_s = self.timeout_steps / 20000.0
        elif data[2] == 0x55 and data[3] == 10:
            self.mode = get_word(&data[4])
        elif data[2] != 0x33:
            return
        if data[3] == 21 or data[3] == 23:
            put_float(&data[4], self.position_range if data[3] == 21 else self.torque_range)
        elif data[3] == 7:
            put_word(&data[4], self.master_id)
        elif data[3] == 9 or data[3] == 10:
            put_word(&data[4], self.timeout_steps if data[3] == 9 else self.mode)
        else:
            return
        self.answer(self.master_id, data, 8, False, at_s)

    cdef void time_out(self) noexcept nogil:
        self.power(False)
        self.error = 0xD

    cdef void fail(self, int code) noexcept nogil:
        self.power(False)
        self.error = 0xB  # Its transistors are too hot.

    cdef void reboot(self) noexcept nogil:
        MitMotor.reboot(self)
        self.error, self.mode, self.timeout_steps, self.watchdog_s = 0, 1, 0, 0
