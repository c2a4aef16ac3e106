# The values of the signals `compliance` and `target_request`. Logs store them, so they never change.
cpdef enum Compliance:
    STIFF = 0
    JOINT_IMPEDANCE = 1
    HAND_IMPEDANCE = 2
    GUIDED = 3


cpdef enum Request:
    TAKEN = 0  # The loop writes this once it has acted on one of the others.
    NEW_TARGET = 1
    BRAKE = 2
