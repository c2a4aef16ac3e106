"""Any CANopen node inside the loop: its emergencies and its boot-up message."""

from hil_drivers.canopen.cia301 cimport BOOT_UP, EMCY_BASE, HEARTBEAT_BASE
from hil_drivers.cycle cimport DRIVE_EMERGENCY, NODE_REBOOTED, latch


cdef bint take_service(unsigned int node, int culprit, const Frame* frame, Cycle* cycle) noexcept nogil:
    if frame.can_id == EMCY_BASE + node and frame.length == 8:
        if frame.data[1]:  # Codes below 0x100 say that an error has cleared.
            latch(cycle, DRIVE_EMERGENCY, culprit, frame.data[0] | frame.data[1] << 8)
        return True
    if frame.can_id == HEARTBEAT_BASE + node and frame.length == 1:
        if frame.data[0] & 0x7F == BOOT_UP:
            latch(cycle, NODE_REBOOTED, culprit, 0)
        return True
    return False


cdef class CanopenDriver(CanDriver):
    def __init__(self, joints, settings, plan):
        super().__init__(joints, settings, plan)
        self.node = settings.node

    cdef bint accept(self, const Frame* frame, double asked_at_s, Cycle* cycle) noexcept nogil:
        return take_service(self.node, self.culprit, frame, cycle) or CanDriver.accept(self, frame, asked_at_s, cycle)
