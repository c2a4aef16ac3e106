# Xbus's numbers, which the mock's unit shares.

cdef enum:
    PREAMBLE = 0xFA
    BUS = 0xFF
    EXTENDED_LENGTH = 0xFF
    LONGEST_DATA = 2048
    MOST_ITEMS = 64  # A unit takes 32 in its configuration.

cdef enum:
    LEGACY_DATA = 0x32
    DATA2 = 0x36
    WAKE_UP = 0x3E

cdef enum:
    COUNTER = 0x1020
    SAMPLE_TIME = 0x1060
    QUATERNION = 0x2010
    MATRIX = 0x2020
    EULER = 0x2030
    ACCELERATION = 0x4020
    RATE = 0x8020
    RATE_HIGH = 0x8040
    STATUS = 0xE020

cdef enum:
    FLOAT32 = 0
    FIXED_12_20 = 1
    FIXED_16_32 = 2
    EAST_NORTH_UP = 0x0
    NORTH_EAST_DOWN = 0x4
    NORTH_WEST_UP = 0x8
    GYRO_OR_ACCELEROMETER_CLIPPED = 0x3F00


cdef inline int real_size(int identifier) noexcept nogil:
    return 8 if identifier & 3 == 3 else 6 if identifier & 3 == FIXED_16_32 else 4


cpdef int item_size(int identifier) noexcept nogil
