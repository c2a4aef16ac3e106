"""The mock of a RobStride motor in its private protocol."""

from libc.math cimport M_PI, remainder
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from hil_drivers.canbus.port cimport Frame
from hil_drivers.vendors.mock.shaft cimport ShaftDrive, from_code, get_word, put_word, to_code

cdef uint32_t EXTENDED = 0x80000000
cdef double SPEED_RANGE = 44  # In rad/s. It differs between models, and no driver here reads or sets a speed.


cdef class RobStride(ShaftDrive):
    """An earlier program has left it in position mode. It boots in operation mode, with no timeout."""

    cdef double torque_range
    cdef uint32_t host, faults, run_mode, timeout_steps

    def __init__(self, joint, settings, double torque_range):
        super().__init__(joint, settings)
        self.torque_range, self.run_mode = torque_range, 1

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        if not frame.can_id & EXTENDED or frame.can_id & 0xFF != self.node or frame.length != 8 or self.is_cut_off():
            return
        cdef uint32_t kind = frame.can_id >> 24 & 0x1F, middle = frame.can_id >> 8 & 0xFFFF
        cdef int index = frame.data[0] | frame.data[1] << 8
        self.commanded_at_s = now_s
        if kind != 1:
            self.host = middle & 0xFF
        if kind == 17:
            self.read_parameter(frame, index, at_s)
            return
        self.sense(at_s)
        if kind == 1:
            self.operate(frame, middle)
        elif kind == 3:
            self.power(self.faults == 0)
        elif kind == 4:
            self.power(False)
            self.exert(0)
            if frame.data[0] == 1:
                self.faults = 0
        elif kind == 18 and index == 0x7005:
            self.run_mode = frame.data[4]
        elif kind == 18 and index == 0x7028:
            self.timeout_steps = get_word(&frame.data[4])
            self.watchdog_s = self.timeout_steps * 50e-6
        elif kind != 18:
            return
        self.tell(at_s)

    cdef void operate(self, const Frame* frame, uint32_t torque_code) noexcept nogil:
        cdef double angle = from_code(frame.data[0] << 8 | frame.data[1], -4 * M_PI, 4 * M_PI, 16)
        cdef double speed = from_code(frame.data[2] << 8 | frame.data[3], -SPEED_RANGE, SPEED_RANGE, 16)
        cdef double kp = from_code(frame.data[4] << 8 | frame.data[5], 0, 500, 16)
        cdef double kd = from_code(frame.data[6] << 8 | frame.data[7], 0, 5, 16)
        cdef double torque = from_code(torque_code, -self.torque_range, self.torque_range, 16)
        if self.run_mode == 0:
            self.exert(kp * (angle - self.angle) + kd * (speed - self.speed) + torque)

    cdef void read_parameter(self, const Frame* frame, int index, double at_s) noexcept nogil:
        cdef uint8_t data[8]
        cdef uint32_t is_unknown = index != 0x7005 and index != 0x7028
        memcpy(data, frame.data, 8)
        put_word(&data[4], self.run_mode if index == 0x7005 else self.timeout_steps)
        self.answer(EXTENDED | 17 << 24 | is_unknown << 16 | self.node << 8 | self.host, data, 8, False, at_s)

    cdef void tell(self, double at_s) noexcept nogil:
        cdef uint32_t state = 2 if self.joint.actuator.is_powered else 0
        cdef unsigned int words[4]
        cdef uint8_t data[8]
        cdef int i
        words[0] = to_code(remainder(self.angle, 8 * M_PI), 4 * M_PI, 16)
        words[1], words[2] = to_code(self.speed, SPEED_RANGE, 16), to_code(self.torque, self.torque_range, 16)
        words[3] = 300  # 30 °C.
        for i in range(4):
            data[2 * i], data[2 * i + 1] = words[i] >> 8, words[i] & 0xFF
        cdef uint32_t can_id = EXTENDED | 2 << 24 | state << 22 | self.faults << 16 | self.node << 8 | self.host
        self.answer(can_id, data, 8, False, at_s)

    cdef void time_out(self) noexcept nogil:
        self.power(False)

    cdef void fail(self, int code) noexcept nogil:
        self.power(False)
        self.faults = 4  # Too hot.

    cdef void reboot(self) noexcept nogil:
        self.power(False)
        self.faults, self.run_mode, self.timeout_steps, self.watchdog_s = 0, 0, 0, 0
