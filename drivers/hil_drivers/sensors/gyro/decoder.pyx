"""IIO buffer records to millivolts and angular rate."""

from libc.math cimport fabs
from libc.stdint cimport uint64_t

from hil_drivers.cycle cimport Cycle
from hil_drivers.packing cimport big_endian, little_endian, sign_extended
from hil_drivers.sensors.sensor cimport Sensor
from hil_drivers.signals cimport Signals


cdef enum:
    BYTES_PER_CYCLE = 1536  # It bounds a cycle's work, and holds 64 of the longest records.
    LONGEST_RECORD = 24  # Three channels of 64 bits.


cdef struct Channel:
    int start, size  # In bytes, within a record.
    int bits, shift
    bint is_big_endian, is_signed
    double offset, scale_mv
    double lowest, highest  # The codes at which the converter clips.


cdef class GyroDecoder(Sensor):
    cdef Channel channels[3]
    cdef int record_size
    cdef double period_s
    cdef double null_mv[3]
    cdef double span_mv[3]  # How far from the null each output stays linear.
    cdef double rad_s_per_mv[3][3]
    cdef double* millivolts
    cdef double* rate

    def __init__(self, Signals signals, str name, double timeout_s, null_mv, span_mv, rad_s_per_mv):
        Sensor.__init__(self, signals, name, timeout_s, BYTES_PER_CYCLE, LONGEST_RECORD)
        self.null_mv = list(null_mv)
        self.span_mv = list(span_mv)
        self.rad_s_per_mv = [list(row) for row in rad_s_per_mv]
        self.millivolts = self.claim("millivolts", "mV", ("first", "second", "third"))
        self.rate = self.claim("rate", "rad/s", "xyz")

    def expect_records(self, channels, int size, double period_s):
        if len(channels) != 3 or not 0 < size <= LONGEST_RECORD or not all(
            0 <= channel.start <= size - channel.size
            and channel.shift >= 0
            and 0 < channel.bits <= 8 * channel.size - channel.shift <= 64 - channel.shift
            for channel in channels
        ):
            raise ValueError("the converter's channels do not fit in its records")
        for index, channel in enumerate(channels):
            lowest, highest = channel.code_range
            self.channels[index] = Channel(
                start=channel.start, size=channel.size, bits=channel.bits, shift=channel.shift,
                is_big_endian=channel.is_big_endian, is_signed=channel.is_signed,
                offset=channel.offset, scale_mv=channel.scale_mv, lowest=lowest, highest=highest,
            )
        self.record_size = size
        self.period_s = period_s

    cdef int take(self, Cycle* cycle) noexcept nogil:
        """A converter faster than the loop gives several records, whose mean has less noise and aliasing."""
        if self.record_size == 0:
            return self.n_received
        cdef int n_records = self.n_received // self.record_size
        if n_records == 0:
            return 0
        cdef int axis, record
        cdef double code, millivolts
        cdef Channel* channel
        self.saturated[0] = 0
        for axis in range(3):
            channel = &self.channels[axis]
            self.millivolts[axis] = 0
            for record in range(n_records):
                code = self.code(channel, record * self.record_size + channel.start)
                millivolts = (code + channel.offset) * channel.scale_mv
                self.millivolts[axis] += millivolts / n_records
                if (
                    not channel.lowest < code < channel.highest
                    or fabs(millivolts - self.null_mv[axis]) >= self.span_mv[axis]
                ):
                    self.saturated[0] = 1
        cdef int column
        for axis in range(3):
            self.rate[axis] = 0
            for column in range(3):
                millivolts = self.millivolts[column] - self.null_mv[column]
                self.rate[axis] += self.rad_s_per_mv[axis][column] * millivolts
        self.publish(cycle, cycle.now_s - 0.5 * n_records * self.period_s)
        self.transcribe()
        return n_records * self.record_size

    cdef inline double code(self, const Channel* channel, int start) noexcept nogil:
        cdef uint64_t word = (
            big_endian(self.received + start, channel.size) if channel.is_big_endian
            else little_endian(self.received + start, channel.size)
        ) >> channel.shift
        if channel.is_signed:
            return sign_extended(word, channel.bits)
        return word << 64 - channel.bits >> 64 - channel.bits
