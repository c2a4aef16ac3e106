"""The mock of a moteus controller: it reads any run of register subframes, and has a console for its settings."""

from libc.math cimport M_PI, NAN, isnan, rint
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint32_t
from libc.string cimport memset

from hil_drivers.canbus.port cimport Frame
from hil_drivers.cycle cimport clamp
from hil_drivers.vendors.mock.shaft cimport ShaftDrive, get_float, get_word, put_float, put_word

cdef uint32_t EXTENDED = 0x80000000
cdef double STARTING_S = 0.01  # It measures its current sensors' offsets on the way out of the stopped mode.
cdef double DEFAULT_TIMEOUT_S = 0.1
cdef double KP = 4, KD = 0.05  # In N·m for each turn, and each turn per second.
cdef double DAMPING_LIMIT = 5  # In N·m.


cdef enum:
    STOPPED = 0
    FAULT = 1
    CALIBRATING = 3
    POSITION = 10
    TIMEOUT = 11
    FLOAT = 3  # After int8, int16 and int32.


cdef double unit_of(int register, int kind) noexcept nogil:
    """What one step of an integer stands for."""
    if register == 0x01 or register == 0x20:
        return 0.01 if kind == 0 else 0.0001 if kind == 1 else 0.00001
    if register == 0x03 or register == 0x22:
        return 0.5 if kind == 0 else 0.01 if kind == 1 else 0.001
    if register == 0x27:
        return 0.01 if kind == 0 else 0.001 if kind == 1 else 0.000001
    if register == 0x23 or register == 0x24:
        return 1.0 / (127 if kind == 0 else 32767 if kind == 1 else 2147483647)
    return 1


cdef double get_value(const uint8_t* data, int register, int kind) noexcept nogil:
    if kind == FLOAT:
        return get_float(data)
    cdef long number = <int8_t>data[0] if kind == 0 else <int16_t>(data[0] | data[1] << 8)
    if kind == 2:
        number = <int32_t>get_word(data)
    return NAN if number == -(<long>1 << (8 << kind) - 1) else number * unit_of(register, kind)


cdef class Moteus(ShaftDrive):
    cdef int mode, asked_mode, fault, timeout_mode
    cdef double target, feedforward, kp_scale, kd_scale, started_at_s
    cdef dict saved, config
    cdef bytes typed, printed
    cdef bint has_rebooted

    def __init__(self, joint, settings, config):
        """`config` has the settings that its owner has saved."""
        super().__init__(joint, settings)
        self.saved = {"servo.timeout_mode": 12, "servopos.position_min": -0.01, "servopos.position_max": 0.01} | config
        self.timeout_mode, self.has_rebooted = 12, True

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        if frame.can_id & 0x1FFF00FF != self.node or self.is_cut_off():
            return
        cdef uint8_t reply[128]
        cdef int length
        memset(reply, 0x50, sizeof(reply))
        if frame.length >= 3 and (frame.data[0] == 0x40 or frame.data[0] == 0x42):
            with gil:
                length = self.serve_console(frame, reply)
        else:
            self.sense(at_s)
            length = self.serve_registers(frame, reply)
        if length and frame.can_id & 0x8000:
            length = length if length <= 8 else (length + 3) // 4 * 4 if length <= 24 else (length + 15) // 16 * 16
            self.answer(
                self.node << 8 | frame.can_id >> 8 & 0x7F | (EXTENDED if self.node >= 8 else 0),
                reply, min(length, 64), True, at_s,
            )

    cdef int serve_registers(self, const Frame* frame, uint8_t* reply) noexcept nogil:
        """Reads are answered before the frame's own command has taken effect."""
        cdef int at = 0, length = 0, head, kind, size, count, register, i
        cdef bint is_command = False
        while at + 2 <= frame.length and frame.data[at] < 0x20 and length < 64:
            head, count = frame.data[at], frame.data[at] & 3
            kind = head >> 2 & 3
            size = 4 if kind >= 2 else 1 + kind
            if count == 0:
                at += 1
                count = min(frame.data[at], 14)
            register, at = frame.data[min(at + 1, 63)], at + 2
            if head < 0x10:
                for i in range(min(count, (frame.length - at) // size)):
                    is_command |= register + i == 0
                    self.write(register + i, get_value(&frame.data[at + i * size], register + i, kind))
                at += count * size
                continue
            reply[length], reply[length + 1] = head + 0x10, count
            length += 2 if head & 3 else 3
            reply[length - 1] = register
            for i in range(count):
                self.read(register + i, kind, &reply[length])
                length += size
        memset(&reply[length], 0x50, 4)
        if is_command:
            self.obey()
        return length

    cdef void write(self, int register, double value) noexcept nogil:
        if register == 0x00:  # It begins a command, whose other registers go back to their defaults.
            self.asked_mode, self.target, self.feedforward = <int>value, 0, 0
            self.kp_scale, self.kd_scale, self.watchdog_s = 1, 1, DEFAULT_TIMEOUT_S
        elif register == 0x20:
            self.target = value
        elif register == 0x22:
            self.feedforward = value
        elif register == 0x23:
            self.kp_scale = value
        elif register == 0x24:
            self.kd_scale = value
        elif register == 0x27 and value != 0:
            self.watchdog_s = 0 if isnan(value) else value

    cdef void read(self, int register, int kind, uint8_t* data) noexcept nogil:
        cdef double value = 0
        if register == 0x00 or register == 0x0F:
            value = self.fault if register else self.mode
        elif register == 0x01 or register == 0x03:
            value = self.angle / (2 * M_PI) if register == 0x01 else self.torque
        if kind == FLOAT:
            put_float(data, value)
        else:
            put_word(data, <int32_t>rint(value / unit_of(register, kind)))

    cdef void obey(self) noexcept nogil:
        """Only a stop ends a fault or a timeout."""
        self.commanded_at_s = self.now_s
        if self.asked_mode == STOPPED:
            self.mode, self.fault = STOPPED, 0
            self.power(False)
        elif self.asked_mode == POSITION and self.mode == STOPPED:
            self.mode, self.started_at_s = CALIBRATING, self.now_s + STARTING_S
        cdef double error = 0 if isnan(self.target) else self.target - self.angle / (2 * M_PI)
        self.exert(self.feedforward + self.kp_scale * KP * error - self.kd_scale * KD * self.speed / (2 * M_PI))

    cdef int serve_console(self, const Frame* frame, uint8_t* reply) noexcept:
        if self.has_rebooted:
            self.config, self.typed, self.printed, self.has_rebooted = dict(self.saved), b"", b"", False
        if frame.data[0] == 0x40:
            *lines, self.typed = (self.typed + (<const char*>frame.data)[3:min(3 + frame.data[2], 64)]).split(b"\n")
            for line in filter(None, lines):
                self.printed += self.run(line.decode(errors="replace").split()).encode() + b"\r\n"
            return 0
        n_bytes = min(frame.data[2], 61, len(self.printed))
        for i, byte in enumerate(bytes([0x41, 1, n_bytes]) + self.printed[:n_bytes]):
            reply[<int>i] = byte
        self.printed = self.printed[n_bytes:]
        return 3 + n_bytes

    def run(self, words):
        if words == ["tel", "stop"]:
            return "OK"
        if words[:2] == ["conf", "get"] and len(words) == 3 and words[2] in self.config:
            return str(self.config[words[2]])
        if words[:3] == ["conf", "set", "servo.timeout_mode"] and len(words) == 4 and words[3].isdecimal():
            self.timeout_mode = self.config[words[2]] = min(int(words[3]), 255)
            return "OK"
        return "ERR unknown command"

    cdef void step(self, double now_s) noexcept nogil:
        cdef double turns_per_s
        ShaftDrive.step(self, now_s)
        if self.mode == CALIBRATING and now_s >= self.started_at_s:
            self.mode = POSITION
            self.power(True)
        elif self.mode == TIMEOUT:  # Each mode that leaves it powered is taken for the damping one.
            turns_per_s = self.joint.actuator.velocity * self.gear_ratio / (2 * M_PI)
            self.exert(clamp(-KD * turns_per_s, -DAMPING_LIMIT, DAMPING_LIMIT))

    cdef void time_out(self) noexcept nogil:
        self.mode = TIMEOUT
        self.power(self.timeout_mode == 10 or self.timeout_mode == 12)

    cdef void fail(self, int code) noexcept nogil:
        self.mode, self.fault = FAULT, 38  # Too hot.
        self.power(False)

    cdef void reboot(self) noexcept nogil:
        self.mode, self.fault, self.timeout_mode, self.has_rebooted = STOPPED, 0, 12, True
        self.power(False)
