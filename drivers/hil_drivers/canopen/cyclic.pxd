from hil_drivers.canbus.drive cimport CanDriver
from hil_drivers.canbus.port cimport Frame
from hil_drivers.cycle cimport Cycle


# Return whether the frame is this node's EMCY or heartbeat, and latch the fault that it tells of.
cdef bint take_service(unsigned int node, int culprit, const Frame* frame, Cycle* cycle) noexcept nogil


cdef class CanopenDriver(CanDriver):
    cdef unsigned int node
