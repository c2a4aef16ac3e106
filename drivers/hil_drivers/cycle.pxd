from libc.stdint cimport int64_t


# Logs store the numbers of modes and faults, so they never change.
cpdef enum Mode:
    IDLE = 0  # Feedback flows, and every drive is disabled.
    ARMING = 1
    RUNNING = 2
    STOPPING = 3  # Braking under control, on the way to IDLE or HOLDING.
    FAULTED = 4  # Lasts until an explicit reset.
    HOLDING = 5  # Stopped, but some drive is live: the guard holds a joint that would fall.


cpdef enum Fault:
    NO_FAULT = 0
    INTERRUPTED = 1
    TERMINATED = 2
    OVERRUN = 3
    NOT_FINITE = 4
    LISTENER_FAILED = 5
    POSITION_LIMIT = 10
    SPEED_LIMIT = 11
    FOLLOWING_ERROR = 12
    TORQUE_MISMATCH = 13
    LEARNER_DIVERGED = 14
    OSCILLATION = 15
    RUNAWAY = 16
    CONTACT = 17
    CONTROLLER_TIMEOUT = 18
    STALE_FEEDBACK = 20
    ENCODER_JUMP = 21
    ENCODER_FROZEN = 22
    SIGNAL_BROKEN = 25
    AGAINST_VALVE = 26
    DRIVE_FAULT = 30
    DRIVE_EMERGENCY = 31
    NODE_REBOOTED = 32
    ARMING_FAILED = 33
    BUS_OFF = 40
    TRANSMIT_BLOCKED = 41
    LINK_LOST = 42


cdef enum:
    HOST = 0  # The culprit of a fault that belongs to no device.


# What every stage of one cycle shares.
cdef struct Cycle:
    int64_t now_ns  # When this cycle woke, on the loop's clock.
    double now_s
    double write_s  # When its commands began to leave, which a stall can make much later.
    double period_s
    double elapsed_s  # Since the last cycle: more than a period after a missed deadline.
    Mode mode
    bint suspect  # Something in this cycle's data is doubtful, so nothing may learn from it.
    Fault fault
    int culprit  # From Signals.register_device, or HOST.
    double detail  # The offending value, or the device's own error code.


cdef inline void latch(Cycle* cycle, Fault fault, int culprit, double detail) noexcept nogil:
    """Stop the robot. The first fault is kept: later ones are usually its consequences."""
    cycle.suspect = True
    if cycle.fault == NO_FAULT:
        cycle.fault = fault
        cycle.culprit = culprit
        cycle.detail = detail
        cycle.mode = FAULTED


cdef inline bint is_moving(const Cycle* cycle) noexcept nogil:
    return cycle.mode == RUNNING or cycle.mode == STOPPING


cdef inline bint is_stopped(const Cycle* cycle) noexcept nogil:
    """Whether the robot has stopped, and not for a fault."""
    return cycle.mode == IDLE or cycle.mode == HOLDING


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return low if value < low else high if value > high else value
