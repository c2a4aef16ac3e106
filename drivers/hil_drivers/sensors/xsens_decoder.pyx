"""Xsens MTData2 and legacy MTData packets to an orientation in the north-west-up frame."""

from libc.math cimport M_PI, cos, fabs, sin, sqrt
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from hil_drivers.cycle cimport NODE_REBOOTED, Cycle, latch
from hil_drivers.packing cimport as_float32, as_float64, big_endian, byte_sum, sign_extended
from hil_drivers.sensors.framed cimport NOT_A_FRAME, UNFINISHED, FramedSensor
from hil_drivers.signals cimport Signals

cdef double SAMPLE_TICK_S = 1e-4
# The checksum misses one damaged packet in 256, so values must also be possible ones.
cdef double ROTATION_TOLERANCE = 1e-3  # A thousand times the step of the coarsest number format.
cdef double LARGEST_RATE_RAD_S = 100  # 5,700 °/s, which is beyond these units' ranges,
cdef double LARGEST_ACCELERATION_M_S2 = 2000  # as is 200 g.


cdef struct Place:
    int identifier
    int offset  # From the start of the frame's data.


cdef struct Packet:
    bint has_counter, has_time, has_rotation
    uint32_t counter, ticks, status
    double rotation[9]
    double rate[3]
    double acceleration[3]


cdef class XsensDecoder(FramedSensor):
    cdef double latency_s
    cdef Place legacy_items[MOST_ITEMS]
    cdef int n_legacy_items
    cdef int legacy_size
    cdef double legacy_period_s
    cdef uint32_t periods  # The only clock of a unit that sends a counter and no time.
    cdef double* rotation
    cdef double* rate
    cdef double* acceleration
    cdef double* status

    def __init__(self, Signals signals, str name, double timeout_s, double byte_s, double latency_s=0.0):
        FramedSensor.__init__(self, signals, name, timeout_s, byte_s, PREAMBLE, LONGEST_DATA + 7)
        self.latency_s = latency_s
        self.legacy_size = -1
        self.rotation = self.claim("rotation", "", [f"r{row}{column}" for row in "123" for column in "123"])
        self.rate = self.claim("rate", "rad/s", "xyz")
        self.acceleration = self.claim("acceleration", "m/s²", "xyz")
        self.status = self.claim("status", "")

    def expect_legacy(self, items, int size, double period_s):
        """Accept MTData of `size` bytes, holding these MTData2 identifiers at these offsets."""
        if len(items) > MOST_ITEMS or not 0 <= size < EXTENDED_LENGTH:
            raise ValueError("this legacy layout does not fit in a packet")
        if any(offset < 0 or offset + item_size(identifier) > size for identifier, offset in items):
            raise ValueError("an item of this legacy layout lies outside its packet")
        for index, (identifier, offset) in enumerate(items):
            self.legacy_items[index] = Place(identifier=identifier, offset=offset)
        self.n_legacy_items = len(items)
        self.legacy_size = size
        self.legacy_period_s = period_s

    cdef int decode(self, Cycle* cycle, const uint8_t* frame, int available) noexcept nogil:
        if available > 1 and frame[1] != BUS:
            return NOT_A_FRAME
        if available < 5 or (frame[3] == EXTENDED_LENGTH and available < 7):
            return UNFINISHED
        cdef int message = frame[2]
        cdef int header = 6 if frame[3] == EXTENDED_LENGTH else 4
        cdef int length = big_endian(frame + 4, 2) if header == 6 else frame[3]
        cdef int size = header + length + 1
        if not (
            (message == DATA2 and 0 < length <= LONGEST_DATA)
            or (message == LEGACY_DATA and length == self.legacy_size)
            or (message == WAKE_UP and length == 0)
        ):
            return NOT_A_FRAME
        if available < size:
            return UNFINISHED

        cdef Place listed[MOST_ITEMS]
        cdef Place* items = self.legacy_items
        cdef int n_items = self.n_legacy_items
        if message == DATA2:
            items = listed
            n_items = list_items(frame + header, length, listed)
        if n_items < 0 or byte_sum(frame + 1, size - 1) != 0:
            return NOT_A_FRAME
        if message == WAKE_UP:  # Its heading and its settings may both have changed.
            latch(cycle, NODE_REBOOTED, self.culprit, 0)
            return size
        return size if self.use_packet(cycle, frame + header, items, n_items, size) else NOT_A_FRAME

    cdef bint use_packet(
        self, Cycle* cycle, const uint8_t* data, const Place* items, int n_items, int size
    ) noexcept nogil:
        # Packets hold different items when the outputs have different rates: the others keep their values.
        cdef Packet packet
        cdef int index
        packet.has_counter = packet.has_time = packet.has_rotation = False
        packet.status = <uint32_t>self.status[0]
        memcpy(packet.rate, self.rate, sizeof(packet.rate))
        memcpy(packet.acceleration, self.acceleration, sizeof(packet.acceleration))
        for index in range(n_items):
            if not read_item(items[index].identifier, data + items[index].offset, &packet):
                return False

        cdef int step = self.advance(packet.counter) if packet.has_counter else 1
        if step == 0:
            return True
        self.periods += step
        cdef double at_s = cycle.now_s - size * self.byte_s
        if packet.has_time:
            at_s = self.loop_time(cycle, packet.ticks, SAMPLE_TICK_S, size)
        elif packet.has_counter and items == self.legacy_items:
            at_s = self.loop_time(cycle, self.periods, self.legacy_period_s, size)
        memcpy(self.rate, packet.rate, sizeof(packet.rate))
        memcpy(self.acceleration, packet.acceleration, sizeof(packet.acceleration))
        self.status[0] = packet.status
        self.saturated[0] = packet.status & GYRO_OR_ACCELEROMETER_CLIPPED != 0
        if packet.has_rotation:
            memcpy(self.rotation, packet.rotation, sizeof(packet.rotation))
            self.publish(cycle, at_s - self.latency_s)
        self.transcribe()
        return True


cpdef int item_size(int identifier) noexcept nogil:
    """The bytes of an item's value, or 0 for an item that is skipped."""
    cdef int kind = identifier & 0xFFF0
    if kind == COUNTER:
        return 2
    if kind in (SAMPLE_TIME, STATUS):
        return 4
    if kind in (EULER, ACCELERATION, RATE, RATE_HIGH):
        return 3 * real_size(identifier)
    if kind == QUATERNION:
        return 4 * real_size(identifier)
    if kind == MATRIX:
        return 9 * real_size(identifier)
    return 0


cdef int list_items(const uint8_t* data, int length, Place* items) noexcept nogil:
    """Return the number of items, or -1 unless they have their right sizes and fill the packet exactly."""
    cdef int offset = 0, count = 0, identifier, size
    while offset + 3 <= length and count < MOST_ITEMS:
        identifier = big_endian(data + offset, 2)
        size = data[offset + 2]
        if item_size(identifier) not in (0, size):
            return -1
        items[count].identifier = identifier
        items[count].offset = offset + 3
        count += 1
        offset += 3 + size
    return count if offset == length else -1


cdef bint read_reals(
    int identifier, const uint8_t* data, double* values, int count, double largest
) noexcept nogil:
    cdef int size = real_size(identifier), index
    cdef uint64_t word
    for index in range(count):
        word = big_endian(data + index * size, size)
        if identifier & 3 == FLOAT32:
            values[index] = as_float32(word)
        elif identifier & 3 == FIXED_12_20:
            values[index] = sign_extended(word, 32) / 1048576.0
        elif identifier & 3 == FIXED_16_32:  # The fraction comes first.
            values[index] = sign_extended(word, 16) + (word >> 16) / 4294967296.0
        else:
            values[index] = as_float64(word)
        if not fabs(values[index]) <= largest:
            return False
    return True


cdef bint read_item(int identifier, const uint8_t* data, Packet* packet) noexcept nogil:
    """Add one item to the packet. False if its value is impossible."""
    cdef int kind = identifier & 0xFFF0
    if kind == COUNTER:
        packet.has_counter = True
        packet.counter = big_endian(data, 2)
    elif kind == SAMPLE_TIME:
        packet.has_time = True
        packet.ticks = big_endian(data, 4)
    elif kind == STATUS:
        packet.status = big_endian(data, 4)
    elif kind == ACCELERATION:
        return read_reals(identifier, data, packet.acceleration, 3, LARGEST_ACCELERATION_M_S2)
    elif kind in (RATE, RATE_HIGH):
        return read_reals(identifier, data, packet.rate, 3, LARGEST_RATE_RAD_S)
    elif kind in (QUATERNION, MATRIX, EULER):
        packet.has_rotation = True
        if kind == QUATERNION and not read_quaternion(identifier, data, packet.rotation):
            return False
        if kind == MATRIX and not read_matrix(identifier, data, packet.rotation):
            return False
        if kind == EULER and not read_euler(identifier, data, packet.rotation):
            return False
        return to_north_west_up(identifier & 0xC, packet.rotation)
    return True


cdef bint read_quaternion(int identifier, const uint8_t* data, double* rotation) noexcept nogil:
    cdef double q[4]
    if not read_reals(identifier, data, q, 4, 2):
        return False
    cdef double norm = sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    if fabs(norm - 1) > ROTATION_TOLERANCE:
        return False
    cdef double w = q[0] / norm, x = q[1] / norm, y = q[2] / norm, z = q[3] / norm
    set_row(rotation, 1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y))
    set_row(rotation + 3, 2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x))
    set_row(rotation + 6, 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y))
    return True


cdef bint read_matrix(int identifier, const uint8_t* data, double* rotation) noexcept nogil:
    cdef double columns[9]
    cdef int row
    if not read_reals(identifier, data, columns, 9, 2):
        return False
    for row in range(3):
        set_row(rotation + 3 * row, columns[row], columns[3 + row], columns[6 + row])
    # In a proper rotation each column has unit length and is the cross product of the next two.
    cdef const double* a
    cdef const double* b
    cdef const double* c
    cdef double error = 0
    for row in range(3):
        a, b, c = columns + 3 * row, columns + 3 * ((row + 1) % 3), columns + 3 * ((row + 2) % 3)
        error = max(
            error,
            fabs(a[0] * a[0] + a[1] * a[1] + a[2] * a[2] - 1),
            fabs(b[1] * c[2] - b[2] * c[1] - a[0]),
            fabs(b[2] * c[0] - b[0] * c[2] - a[1]),
            fabs(b[0] * c[1] - b[1] * c[0] - a[2]),
        )
    return error <= ROTATION_TOLERANCE


cdef bint read_euler(int identifier, const uint8_t* data, double* rotation) noexcept nogil:
    """Roll, pitch and yaw in degrees: Rz(yaw) · Ry(pitch) · Rx(roll)."""
    cdef double degrees[3]
    if not read_reals(identifier, data, degrees, 3, 360):
        return False
    cdef double roll = degrees[0] * M_PI / 180, pitch = degrees[1] * M_PI / 180, yaw = degrees[2] * M_PI / 180
    cdef double cr = cos(roll), sr = sin(roll), cp = cos(pitch), sp = sin(pitch), cy = cos(yaw), sy = sin(yaw)
    set_row(rotation, cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr)
    set_row(rotation + 3, sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr)
    set_row(rotation + 6, -sp, cp * sr, cp * cr)
    return True


cdef bint to_north_west_up(int world, double* rotation) noexcept nogil:
    cdef int column
    for column in range(3):
        if world == EAST_NORTH_UP:
            rotation[column], rotation[3 + column] = rotation[3 + column], -rotation[column]
        elif world == NORTH_EAST_DOWN:
            rotation[3 + column], rotation[6 + column] = -rotation[3 + column], -rotation[6 + column]
    return world in (EAST_NORTH_UP, NORTH_EAST_DOWN, NORTH_WEST_UP)


cdef inline void set_row(double* row, double first, double second, double third) noexcept nogil:
    row[0], row[1], row[2] = first, second, third
