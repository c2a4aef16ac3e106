cdef struct Limits:
    double position_low
    double position_high
    double speed
    double torque
    double torque_rate
    double following_error
    bint holds_when_disabled
    bint reports_torque
