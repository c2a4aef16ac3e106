# In the order of FaultKind in hil/rig/mock_schema.py. Each device has one window for each.
cdef enum:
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
    LOST_SUPPLY
    PAYLOAD
    DIVERGING_LEARNER
    OVERRUN
    UNPLUGGED_PORT
    BABBLING_PORT
    SATURATED_GYRO
    FROZEN_IMU
    LOST_TARGET


cdef struct Window:
    double start_s
    double end_s
    double amount
    double fired_for_s  # The start for which a fault that happens once has happened.


cdef inline bint is_on(const Window* window, double now_s) noexcept nogil:
    return window.start_s <= now_s < window.end_s


cdef inline bint fires(Window* window, double now_s) noexcept nogil:
    """True once for each time that the window is set."""
    if now_s < window.start_s or window.fired_for_s == window.start_s:
        return False
    window.fired_for_s = window.start_s
    return True
