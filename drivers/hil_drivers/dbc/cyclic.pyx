"""A drive that a DBC file describes, inside the loop."""

from libc.stdint cimport int64_t

from hil_drivers.canbus.codec cimport SETPOINT, STATUS_WORD, Layout, compile_layout, encode
from hil_drivers.canbus.drive cimport CanDriver
from hil_drivers.canbus.port cimport Frame
from hil_drivers.cycle cimport Cycle

from dataclasses import replace


cdef class DbcDriver(CanDriver):
    """Answers every frame, and is switched on and off by two special ones."""

    cdef Layout enable_frame, disable_frame
    cdef int64_t fault_bits
    cdef bint enable_sent

    def __init__(self, joints, settings, plan):
        super().__init__(joints, settings, plan)
        bare = replace(plan.traffic.command, fields=())
        compile_layout(replace(bare, template=bytes.fromhex(settings.enable_frame)), &self.enable_frame)
        compile_layout(replace(bare, template=bytes.fromhex(settings.disable_frame)), &self.disable_frame)
        self.fault_bits = settings.fault_bits

    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil:
        cdef double status = self.values[STATUS_WORD]
        self.take_report(self.enable_sent and not <int64_t>status & self.fault_bits, status, cycle)

    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil:
        self.enable_sent = self.joints.enable[self.joint] != 0
        if not self.enable_sent:
            frame[0] = self.disable_frame.blank
        elif not self.joints.active[self.joint]:
            frame[0] = self.enable_frame.blank
        else:
            self.values[SETPOINT] = self.joints.torque_applied[self.joint]
            encode(&self.command, self.values, frame)
