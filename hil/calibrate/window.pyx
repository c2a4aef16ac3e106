"""Position limits that a script can change while the loop runs."""

from hil.core.controller cimport Controller
from hil_drivers.cycle cimport POSITION_LIMIT, Cycle, latch
from hil_drivers.joints cimport Joints


cdef class PositionWindow(Controller):
    """Runs another controller, and faults in the cycle in which a joint leaves its row of `window`.

    A row holds the lowest and the highest position. Each bound is valid alone, so writing them takes no lock.
    """

    cdef Joints joints
    cdef Controller controller
    cdef const double[:, ::1] window

    def __init__(self, Joints joints not None, Controller controller not None, window):
        if window.shape != (joints.count, 2):
            raise ValueError("the window needs two bounds for each joint")
        self.joints, self.controller, self.window = joints, controller, window

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.controller.start(cycle)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            if not self.window[j, 0] <= self.joints.position[j] <= self.window[j, 1]:
                latch(cycle, POSITION_LIMIT, self.joints.culprits[j], self.joints.position[j])
        self.controller.control(cycle)

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        self.controller.learn(cycle)
