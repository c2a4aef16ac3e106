from hil.core.holds cimport Holds
from hil.core.monitor cimport Monitor
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


# The learned part of one joint's command.
cdef struct Feedforward:
    double torque  # In the last cycle of motion.
    double saturated_s  # How long the learner has asked for more than it may have.


cdef void name_cause(
    Cycle* cycle, Joints joints, Monitor monitor, const Feedforward* feedforwards, Holds holds
) noexcept nogil
