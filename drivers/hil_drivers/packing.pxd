# Numbers from bytes and back, whatever the host's own byte order and alignment.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef inline uint64_t big_endian(const uint8_t* data, int size) noexcept nogil:
    cdef uint64_t word = 0
    cdef int index
    for index in range(size):
        word = word << 8 | data[index]
    return word


cdef inline uint64_t little_endian(const uint8_t* data, int size) noexcept nogil:
    cdef uint64_t word = 0
    cdef int index
    for index in range(size):
        word |= <uint64_t>data[index] << 8 * index
    return word


cdef inline int64_t sign_extended(uint64_t word, int bits) noexcept nogil:
    return <int64_t>(word << 64 - bits) >> 64 - bits


cdef inline double as_float32(uint32_t word) noexcept nogil:
    cdef float value
    memcpy(&value, &word, 4)
    return value


cdef inline double as_float64(uint64_t word) noexcept nogil:
    cdef double value
    memcpy(&value, &word, 8)
    return value


cdef inline uint8_t byte_sum(const uint8_t* data, int size) noexcept nogil:
    cdef uint8_t total = 0
    cdef int index
    for index in range(size):
        total += data[index]
    return total


cdef inline uint32_t crc32(const uint8_t* data, int size) noexcept nogil:
    cdef uint32_t remainder = 0xFFFFFFFFU
    cdef int index, _bit
    for index in range(size):
        remainder ^= data[index]
        for _bit in range(8):
            remainder = remainder >> 1 ^ (0xEDB88320U if remainder & 1 else 0U)
    return ~remainder


cdef inline void put_big_endian(uint8_t* data, uint64_t word, int size) noexcept nogil:
    cdef int index
    for index in range(size):
        data[size - 1 - index] = <uint8_t>(word >> 8 * index)


cdef inline void put_little_endian(uint8_t* data, uint64_t word, int size) noexcept nogil:
    cdef int index
    for index in range(size):
        data[index] = <uint8_t>(word >> 8 * index)


cdef inline uint32_t float32_word(float value) noexcept nogil:
    cdef uint32_t word
    memcpy(&word, &value, 4)
    return word
