from libc.stdint cimport uint8_t, uint32_t

from hil_drivers.canbus.mock.drive cimport MockDrive


cdef class ShaftDrive(MockDrive):
    cdef unsigned int node
    cdef double gear_ratio, position_offset
    cdef double angle, speed, torque  # At the drive's own shaft, as last sensed.
    cdef double sensed_at_s

    cdef void sense(self, double at_s) noexcept nogil
    cdef void exert(self, double torque) noexcept nogil
    cdef void power(self, bint is_on) noexcept nogil
    cdef void answer(self, uint32_t can_id, const uint8_t* data, int length, bint is_fd, double at_s) noexcept nogil


cdef unsigned int to_code(double value, double reach, int n_bits) noexcept nogil
cdef double from_code(unsigned int code, double low, double high, int n_bits) noexcept nogil
cdef uint32_t get_word(const uint8_t* data) noexcept nogil
cdef float get_float(const uint8_t* data) noexcept nogil
cdef void put_word(uint8_t* data, uint32_t value) noexcept nogil
cdef void put_float(uint8_t* data, float value) noexcept nogil
