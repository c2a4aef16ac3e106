"""The hand's error as it truly is."""

from hil.control.vectors cimport distance
from hil.core.controller cimport Observer
from hil.tasks.reach.hand cimport HandSensor
from hil.tasks.reach.view cimport View
from hil_drivers.cycle cimport Cycle, is_moving
from hil_drivers.joints cimport Joints


cdef class TrueError(Observer):
    """The distance in metres from the mock's true hand to the point that has the target's coordinates."""

    cdef View view
    cdef const double* position_true
    cdef const double* target
    cdef const double* babble_left_s
    cdef double* desired
    cdef double* actual
    cdef double* error

    def __init__(self, Joints joints, HandSensor hand, View view):
        self.view = view
        self.position_true = joints.find("position_true", "rad")
        self.target = joints.signals.find("hand_target", hand.unit, hand.axes)
        self.babble_left_s = joints.signals.find("babble_left_s", "s")
        self.desired = joints.signals.claim("hand_desired", "m", "xyz")
        self.actual = joints.signals.claim("hand_actual", "m", "xyz")
        self.error = joints.signals.claim("task_error", "m")

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef int i
        self.view.pose(self.position_true)
        for i in range(3):
            self.desired[i] = self.actual[i] = self.view.hand_m[i]
        if is_moving(cycle) and self.babble_left_s[0] <= 0:
            self.view.locate(self.target, self.desired)
        self.error[0] = distance(self.desired, self.actual, 3)
