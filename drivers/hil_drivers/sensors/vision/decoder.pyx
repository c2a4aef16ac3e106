"""The vision link's frames to each eye's view of the target. vision_sender.py defines the frame."""

from libc.math cimport isfinite
from libc.stdint cimport uint8_t, uint32_t

from hil_drivers.cycle cimport Cycle
from hil_drivers.packing cimport as_float32, crc32, little_endian
from hil_drivers.sensors.framed cimport NOT_A_FRAME, UNFINISHED, FramedSensor
from hil_drivers.sensors.vision.frame cimport AGE, CAPTURED, CHECKSUM, EYES, SEEN, SEQUENCE, SIZE, VERSION
from hil_drivers.signals cimport Signals

# The elements of its signals.
SIDES = ("left", "right")
SLIP_AXES = ("left_pan", "left_tilt", "right_pan", "right_tilt")
PIXEL_AXES = ("left_x", "left_y", "right_x", "right_y")

cdef double TICK_S = 1e-6


cdef class VisionDecoder(FramedSensor):
    cdef double* seen
    cdef double* pairs[3]  # Slip, slip velocity and target: the left eye's two values, then the right's.

    def __init__(self, Signals signals, str name, double timeout_s, double byte_s):
        FramedSensor.__init__(self, signals, name, timeout_s, byte_s, 0xA5, SIZE)
        self.seen = self.claim("seen", "", SIDES)
        self.pairs[0] = self.claim("slip", "rad", SLIP_AXES)
        self.pairs[1] = self.claim("slip_velocity", "rad/s", SLIP_AXES)
        self.pairs[2] = self.claim("target", "px", PIXEL_AXES)

    cdef int decode(self, Cycle* cycle, const uint8_t* frame, int available) noexcept nogil:
        if available > VERSION and (frame[1] != 0x5A or frame[VERSION] != 1):
            return NOT_A_FRAME
        if available < SIZE:
            return UNFINISHED
        if crc32(frame, CHECKSUM) != little_endian(frame + CHECKSUM, 4):
            return NOT_A_FRAME
        if self.advance(little_endian(frame + SEQUENCE, 2)) == 0:
            return SIZE
        cdef uint32_t age = little_endian(frame + AGE, 4)
        cdef uint32_t sent = little_endian(frame + CAPTURED, 4) + age
        cdef double captured_at_s = self.loop_time(cycle, sent, TICK_S, SIZE) - age * TICK_S
        # A camera computer that has fallen behind keeps sending, but what it sends is no feedback.
        cdef bint is_fresh = age * TICK_S <= self.timeout_s
        self.read_eye(0, frame, is_fresh)
        self.read_eye(1, frame, is_fresh)
        if is_fresh:
            self.publish(cycle, captured_at_s)
            self.transcribe()
        return SIZE

    cdef void read_eye(self, int eye, const uint8_t* frame, bint is_fresh) noexcept nogil:
        cdef double values[6]
        cdef bint seen = is_fresh and frame[SEEN] >> eye & 1
        cdef int index
        for index in range(6):
            values[index] = as_float32(little_endian(frame + EYES + 24 * eye + 4 * index, 4))
            seen = seen and isfinite(values[index])
        self.seen[eye] = seen
        for index in range(6):
            self.pairs[index // 2][2 * eye + index % 2] = values[index] if seen else 0
