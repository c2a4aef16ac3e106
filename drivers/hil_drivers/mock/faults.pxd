# What can be injected. Each device has one window for each.
cpdef enum Injected:
    LOST_FRAMES
    LATE_FRAMES
    DUPLICATED_FRAMES
    CORRUPT_FRAMES
    BUS_OFF
    FULL_QUEUE
    SILENT_NODE
    NODE_REBOOT
    EMERGENCY
    ENCODER_JUMP
    ENCODER_WRAP
    ENCODER_FREEZE
    REVERSED_TORQUE
    STUCK_VALVE
    BROKEN_WIRE
    FROZEN_SIGNAL
    PUSH
    OBSTACLE
    LOST_SUPPLY
    PAYLOAD
    DIVERGING_LEARNER
    OVERRUN
    UNPLUGGED_PORT
    BABBLING_PORT
    SATURATED_GYRO
    FROZEN_IMU
    LOST_TARGET
    FULL_DISK
    KILL_HOST
    DEAD_WATCHDOG


cdef struct Window:
    double start_s
    double end_s
    double amount
    double fired_for_s  # The start for which a fault that happens once has happened.


# One device's faults, in memory that the host's process writes.
cdef class Faults:
    cdef Window[::1] windows

    cdef bint is_on(self, Injected kind, double now_s) noexcept nogil
    cdef bint fires(self, Injected kind, double now_s) noexcept nogil  # True once for each injection.
    cdef double amount(self, Injected kind) noexcept nogil
    cdef double start_s(self, Injected kind) noexcept nogil
