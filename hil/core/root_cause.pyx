"""Names the cause of a fault. A broken limit is a symptom, and often of another joint's trouble."""

from libc.math cimport fabs, fmax

from hil_drivers.cycle cimport (
    ENCODER_JUMP, FOLLOWING_ERROR, LEARNER_DIVERGED, OSCILLATION, POSITION_LIMIT, RUNAWAY, SPEED_LIMIT, TORQUE_MISMATCH,
    Fault,
)

cdef double BLAMED_SWING = 0.15  # Of the speed limit: a smaller oscillation breaks no limit.
cdef double RUNAWAY_SPEED_ERROR = 0.5  # Of the speed limit: beyond this, slowing the plan down would not help.


cdef void name_cause(
    Cycle* cycle, Joints joints, Monitor monitor, const Feedforward* feedforwards, Holds holds
) noexcept nogil:
    """Rename the fault that has just latched after an oscillation, a learned torque or a runaway, in that order."""
    cdef bint is_off_path = cycle.fault in (POSITION_LIMIT, SPEED_LIMIT, FOLLOWING_ERROR, RUNAWAY)
    cdef int j, swinging = -1, running = -1, pushed = -1
    cdef double swing = BLAMED_SWING, runaway = 0, push = 0, feedback, learned
    if not (is_off_path or cycle.fault in (ENCODER_JUMP, TORQUE_MISMATCH)):
        return
    for j in range(joints.count):
        feedback, learned = joints.torque_feedback[j], feedforwards[j].torque
        if not (is_off_path or joints.culprits[j] == cycle.culprit):
            continue  # One joint does not upset another's encoder or drive.
        if monitor.oscillation(j) > swing:
            swinging, swing = j, monitor.oscillation(j)
        if monitor.recent_runaway(j) > runaway and cycle.fault != ENCODER_JUMP:
            running, runaway = j, monitor.recent_runaway(j)
        if running < 0 and cycle.fault == SPEED_LIMIT and joints.culprits[j] == cycle.culprit:
            if fabs(monitor.motions[j].error) > RUNAWAY_SPEED_ERROR and feedback * joints.velocity[j] < 0:
                running = j
        # Most of what feedback fights is the learned torque.
        if is_off_path and learned * feedback < 0 and fabs(learned) > fmax(fabs(feedback) / 2, push):
            if joints.culprits[j] == cycle.culprit or feedforwards[j].saturated_s > 0:
                pushed, push = j, fabs(learned)
    if swinging >= 0:
        rename(cycle, OSCILLATION, joints.culprits[swinging], monitor.frequency_hz(swinging))
    elif pushed >= 0:
        rename(cycle, LEARNER_DIVERGED, joints.culprits[pushed], joints.torque_learned[pushed])
    elif running >= 0:
        rename(cycle, RUNAWAY, joints.culprits[running], joints.velocity[running])
        if monitor.runaway(running) > 0:  # A hold would only push it on.
            holds.give_up(running)


cdef inline void rename(Cycle* cycle, Fault fault, int culprit, double detail) noexcept nogil:
    cycle.fault, cycle.culprit, cycle.detail = fault, culprit, detail
