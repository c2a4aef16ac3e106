cdef struct Limits:
    double position_low
    double position_high
    double speed
    double torque
    double torque_rate
    double following_error
    bint holds_when_disabled
    bint reports_torque
    bint takes_position  # Its drive closes the position loop, so no torque of the host's reaches it.
