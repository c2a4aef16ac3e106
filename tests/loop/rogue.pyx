"""A controller that sends whatever the test posts, as a broken one might."""

from libc.stdlib cimport free, malloc

from hil.core.controller cimport Controller
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef class Rogue(Controller):
    """It leaves torque_feedback, torque_learned and trust to the mailbox."""

    cdef double* allocate
    cdef void* memory

    def __init__(self, Joints joints, rig):
        self.allocate = joints.signals.claim("allocate", "")

    cdef void control(self, Cycle* cycle) noexcept nogil:
        if self.allocate[0]:
            free(self.memory)
            self.memory = malloc(64)
