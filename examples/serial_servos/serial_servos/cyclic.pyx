"""The part of the driver that runs in the loop. It may not block, allocate or take the GIL."""

from libc.errno cimport EAGAIN, errno
from libc.math cimport llrint
from libc.stdint cimport int32_t, uint8_t
from posix cimport unistd

from hil_drivers.cycle cimport LINK_LOST, Cycle, latch
from hil_drivers.joint_driver cimport JointDriver
from hil_drivers.joints cimport Joints
from hil_drivers.packing cimport little_endian, put_little_endian
from hil_drivers.sensors.framed cimport NOT_A_FRAME, UNFINISHED, FramedSensor
from hil_drivers.tuples cimport tuple_item, tuple_size

from serial_servos.frame cimport (
    COMMAND, IS_ENABLED, NODE, REPLY, SEQUENCE, SIZE, START, VALUE, WATCHDOG_MS, is_sound, seal,
)


cdef class Servo(JointDriver):
    cdef uint8_t node
    cdef int watchdog_ms
    cdef double position_scale, position_offset, torque_scale
    cdef double heard_at_s

    def __init__(self, Joints joints, str name, drive, double timeout_s, double watchdog_s):
        super().__init__(joints, name, timeout_s)
        self.node, self.watchdog_ms = drive.node, round(1000 * watchdog_s)
        self.position_scale, self.position_offset = drive.position_scale, drive.position_offset
        self.torque_scale = drive.torque_scale

    cdef void restart(self, double now_s) noexcept nogil:
        JointDriver.restart(self, now_s)
        self.heard_at_s = now_s

    cdef void compose(self, uint8_t* frame, uint8_t sequence) noexcept nogil:
        """The guard has decided both `enable` and `torque_applied`."""
        frame[START], frame[NODE], frame[SEQUENCE] = COMMAND, self.node, sequence
        frame[IS_ENABLED] = self.joints.enable[self.joint] != 0
        put_little_endian(frame + WATCHDOG_MS, self.watchdog_ms, 2)
        put_little_endian(frame + VALUE, llrint(self.joints.torque_applied[self.joint] / self.torque_scale), 4)
        seal(frame)

    cdef void accept(self, const uint8_t* frame, double sampled_at_s, Cycle* cycle) noexcept nogil:
        cdef int32_t count = <int32_t>little_endian(frame + VALUE, 4)
        self.joints.position_measured[self.joint] = count * self.position_scale + self.position_offset
        self.joints.sampled_at_s[self.joint] = sampled_at_s
        self.joints.status_word[self.joint] = frame[IS_ENABLED]
        self.take_report(frame[IS_ENABLED], frame[IS_ENABLED], cycle)
        self.heard_at_s = cycle.now_s


cdef class Line(FramedSensor):
    """Its base class reads the port, finds frames in noise, and makes a fault of a port that is gone."""

    cdef tuple servos
    cdef uint8_t[::1] commands
    cdef uint8_t sequence
    cdef double sent_at_s[256]  # By sequence number, so that a late reply still gets its true time.

    def __init__(self, Joints joints, str name, servos, double timeout_s, double byte_s):
        super().__init__(joints.signals, name, timeout_s, byte_s, REPLY, SIZE)
        self.servos, self.commands = tuple([<Servo?>servo for servo in servos]), bytearray(SIZE * len(servos))

    def attach(self, fd, now_s):
        super().attach(fd, now_s)
        for servo in self.servos:
            (<Servo>servo).restart(now_s)

    cdef void reset(self, Cycle* cycle) noexcept nogil:
        cdef Py_ssize_t i
        cdef void* servo
        for i in range(tuple_size(self.servos)):
            servo = tuple_item(self.servos, i)
            if not (<Servo>servo).joints.enable[(<Servo>servo).joint]:
                (<Servo>servo).restart(cycle.now_s)

    cdef int decode(self, Cycle* cycle, const uint8_t* frame, int available) noexcept nogil:
        cdef double sampled_at_s
        cdef Py_ssize_t i
        if available < SIZE:
            return UNFINISHED
        if not is_sound(frame):
            return NOT_A_FRAME
        cycle.suspect |= frame[SEQUENCE] != self.sequence  # Nothing is learned from a late reply.
        for i in range(tuple_size(self.servos)):
            if (<Servo>tuple_item(self.servos, i)).node == frame[NODE]:
                sampled_at_s = self.sent_at_s[frame[SEQUENCE]] + (i + 1) * SIZE * self.byte_s
                (<Servo>tuple_item(self.servos, i)).accept(frame, sampled_at_s, cycle)
                self.publish(cycle, sampled_at_s)
        return SIZE

    cdef void read(self, Cycle* cycle) noexcept nogil:
        cdef Py_ssize_t i
        cdef void* servo
        FramedSensor.read(self, cycle)
        for i in range(tuple_size(self.servos)):
            servo = tuple_item(self.servos, i)
            (<Servo>servo).check_heard((<Servo>servo).heard_at_s, cycle)

    cdef void write(self, Cycle* cycle) noexcept nogil:
        cdef Py_ssize_t i
        self.sequence += 1
        self.sent_at_s[self.sequence] = cycle.write_s
        for i in range(tuple_size(self.servos)):
            (<Servo>tuple_item(self.servos, i)).compose(&self.commands[i * SIZE], self.sequence)
        # What does not fit is dropped, and its replies are missed.
        if unistd.write(self.fd, &self.commands[0], self.commands.shape[0]) < 0 and errno != EAGAIN:
            latch(cycle, LINK_LOST, self.culprit, 0)
