"""Mock servos on a mock line."""

from libc.math cimport llrint
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memmove

from hil_drivers.mock.faults cimport SILENT_NODE
from hil_drivers.mock.joint cimport MockJoint
from hil_drivers.mock.stream cimport MockStream
from hil_drivers.packing cimport little_endian, put_little_endian
from hil_drivers.tuples cimport tuple_item, tuple_size

from serial_servos.frame cimport COMMAND, IS_ENABLED, NODE, REPLY, SIZE, START, VALUE, WATCHDOG_MS, is_sound, seal


cdef class MockServo:
    cdef MockJoint joint
    cdef uint8_t node
    cdef double position_scale, position_offset, torque_scale
    cdef double trips_at_s
    cdef bint has_tripped

    def __init__(self, MockJoint joint, drive):
        self.joint, self.node, self.torque_scale = joint, drive.node, drive.torque_scale
        self.position_scale, self.position_offset = drive.position_scale, drive.position_offset

    cdef bint answer(self, const uint8_t* command, uint8_t* reply, double now_s, double ends_s) noexcept nogil:
        """If the command is its own. `ends_s` is when the command's last byte arrives."""
        if command[NODE] != self.node or self.joint.faults.is_on(SILENT_NODE, now_s):
            return False
        self.has_tripped &= command[IS_ENABLED]
        self.joint.actuator.is_powered = command[IS_ENABLED] and not self.has_tripped
        self.trips_at_s = now_s + 1e-3 * little_endian(command + WATCHDOG_MS, 2)
        self.joint.command(<int32_t>little_endian(command + VALUE, 4) * self.torque_scale, now_s)
        self.joint.sample(now_s, now_s - ends_s)
        memcpy(reply, command, SIZE)
        reply[START], reply[IS_ENABLED] = REPLY, self.joint.actuator.is_powered
        put_little_endian(reply + VALUE, llrint((self.joint.position - self.position_offset) / self.position_scale), 4)
        seal(reply)
        return True

    cdef void step(self, double now_s) noexcept nogil:
        self.joint.step(now_s)
        if self.joint.actuator.is_powered and now_s > self.trips_at_s and self.joint.has_watchdog(now_s):
            self.joint.actuator.is_powered, self.has_tripped = False, True


cdef class MockLine(MockStream):
    cdef tuple servos
    cdef uint8_t received[4096]
    cdef int n_received

    def __init__(self, port, faults, rng, byte_s, servos):
        super().__init__(port, faults, rng, byte_s)
        self.servos = tuple([<MockServo?>servo for servo in servos])

    cdef void receive(self, double now_s, double wall_to_world_s) noexcept nogil:
        cdef int used = 0
        MockStream.receive(self, now_s, wall_to_world_s)
        self.n_received += self.read(self.received + self.n_received, sizeof(self.received) - self.n_received)
        while used + SIZE <= self.n_received:
            if self.received[used] == COMMAND and is_sound(self.received + used):
                self.deliver(self.received + used, now_s, now_s + (used + SIZE) * self.byte_s)
                used += SIZE
            else:
                used += 1
        self.n_received -= used
        memmove(self.received, self.received + used, self.n_received)

    cdef void deliver(self, const uint8_t* command, double now_s, double ends_s) noexcept nogil:
        cdef uint8_t reply[SIZE]
        cdef Py_ssize_t i
        for i in range(tuple_size(self.servos)):
            if (<MockServo>tuple_item(self.servos, i)).answer(command, reply, now_s, ends_s) and not self.babble(now_s):
                self.send(reply, SIZE, ends_s)

    cdef void step(self, double now_s) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(tuple_size(self.servos)):
            (<MockServo>tuple_item(self.servos, i)).step(now_s)
