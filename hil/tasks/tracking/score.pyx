"""The error by which a tracking task is judged: of the hand if a model has one that moves, else of the joints."""

from libc.math cimport sqrt

from hil.bodies cimport Bodies
from hil.control.vectors cimport distance
from hil.core.controller cimport Observer
from hil_drivers.cycle cimport Cycle, is_moving
from hil_drivers.joints cimport Joints


cdef class JointScore(Observer):
    cdef Joints joints
    cdef const double* actual
    cdef double* error

    def __init__(self, Joints joints, str actual, str unit="rad"):
        """`actual` names the signal that is held against the desired position."""
        self.joints = joints
        self.actual = joints.find(actual, "rad")
        self.error = joints.signals.claim("task_error", unit)

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef int count = self.joints.count
        self.error[0] = distance(self.joints.position_desired, self.actual, count) / sqrt(count) * is_moving(cycle)


cdef class HandScore(JointScore):
    cdef Bodies bodies
    cdef double* hand_desired
    cdef double* hand_actual

    def __init__(self, Joints joints, str actual, Bodies bodies):
        super().__init__(joints, actual, "m")
        self.bodies = bodies
        self.hand_desired = joints.signals.claim("hand_desired", "m", "xyz")
        self.hand_actual = joints.signals.claim("hand_actual", "m", "xyz")

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef const double* desired = self.joints.position_desired
        self.bodies.place_hand(self.actual, self.hand_actual)
        self.bodies.place_hand(desired if is_moving(cycle) else self.actual, self.hand_desired)
        self.error[0] = distance(self.hand_desired, self.hand_actual, 3)
