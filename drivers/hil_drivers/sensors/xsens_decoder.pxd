# Xbus's numbers, which set-up and the mock's unit share.

cdef enum:
    PREAMBLE = 0xFA
    BUS = 0xFF
    EXTENDED_LENGTH = 0xFF
    LONGEST_DATA = 2048
    MOST_ITEMS = 64  # A unit takes 32 in its configuration.
    GYRO_OR_ACCELEROMETER_CLIPPED = 0x3F00  # In the status.

# Each is acknowledged by the next number. A setting sent without data is a query.
cpdef enum Message:
    PERIOD = 0x04
    GO_TO_MEASUREMENT = 0x10
    GO_TO_CONFIG = 0x30
    LEGACY_DATA = 0x32
    DATA2 = 0x36
    WAKE_UP = 0x3E
    ERROR = 0x42
    OUTPUT_CONFIGURATION = 0xC0
    OUTPUT_MODE = 0xD0
    OUTPUT_SETTINGS = 0xD2

cpdef enum Item:
    COUNTER = 0x1020
    SAMPLE_TIME = 0x1060
    QUATERNION = 0x2010
    MATRIX = 0x2020
    EULER = 0x2030
    ACCELERATION = 0x4020
    RATE = 0x8020
    RATE_HIGH = 0x8040
    MAGNETIC_FIELD = 0xC020
    STATUS = 0xE020

# The low bits of an item's identifier: its number format, and its world frame.
cpdef enum:
    FLOAT32 = 0
    FIXED_12_20 = 1
    FIXED_16_32 = 2
    FLOAT64 = 3
    EAST_NORTH_UP = 0x0
    NORTH_EAST_DOWN = 0x4
    NORTH_WEST_UP = 0x8


cdef inline int real_size(int identifier) noexcept nogil:
    return 8 if identifier & 3 == FLOAT64 else 6 if identifier & 3 == FIXED_16_32 else 4


cpdef int item_size(int identifier) noexcept nogil
