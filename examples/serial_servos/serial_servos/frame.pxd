# In every cycle the host sends each servo one frame, and the servo replies with one. Numbers are little-endian.

from libc.stdint cimport uint8_t

from hil_drivers.packing cimport crc32, little_endian, put_little_endian


# Where each field begins.
cdef enum:
    START = 0  # COMMAND or REPLY.
    NODE = 1
    SEQUENCE = 2  # A reply repeats its command's.
    IS_ENABLED = 3  # After its watchdog has tripped, a servo stays off until it is told to be.
    WATCHDOG_MS = 4  # Two bytes: the servo switches off if no command follows within this time.
    VALUE = 6  # Four bytes, signed: the torque in a command, and the encoder's count in a reply.
    CHECKSUM = 10  # Four bytes: CRC-32 of all before.
    SIZE = 14

cdef enum:
    COMMAND = 0xA5
    REPLY = 0x5A


cdef inline void seal(uint8_t* frame) noexcept nogil:
    put_little_endian(frame + CHECKSUM, crc32(frame, CHECKSUM), 4)


cdef inline bint is_sound(const uint8_t* frame) noexcept nogil:
    return crc32(frame, CHECKSUM) == little_endian(frame + CHECKSUM, 4)
