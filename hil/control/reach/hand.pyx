"""Where the hand is, in the coordinates that its targets are given in, and how far it is from them."""

from hil.control.reach.algebra cimport length
from hil.control.reach.view cimport View
from hil_drivers.cycle cimport Cycle, is_moving
from hil_drivers.joints cimport Joints

cdef double IMAGES_TO_LOSE = 3.5  # So many missing in a row, and the hand counts as out of sight.


cdef class HandSensor(Observer):
    def __init__(self, Joints joints, tuple axes, str unit):
        self.axes, self.unit = axes, unit
        self.measured = joints.signals.claim("hand_measured", unit, axes)
        self.sampled_at_s = joints.signals.claim("hand_sampled_at_s", "s")
        self.seen = joints.signals.claim("hand_seen", "")


cdef class SeenHand(HandSensor):
    """Straight from two cameras' pixels, with no calibration."""

    cdef const double* pixels
    cdef const double* eyes_seen
    cdef const double* captured_at_s
    cdef double arrived_at_s, patience_s

    def __init__(self, Joints joints, vision):
        super().__init__(joints, ("x", "y", "disparity"), "px")
        known = joints.signals.by_name
        self.pixels = joints.signals.claim(f"{vision.name}_target", "px", known[f"{vision.name}_target"].labels)
        self.eyes_seen = joints.signals.claim(f"{vision.name}_seen", "", known[f"{vision.name}_seen"].labels)
        self.captured_at_s = joints.signals.claim(f"{vision.name}_sampled_at_s", "s")
        self.patience_s = IMAGES_TO_LOSE / vision.rate_hz

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        if self.eyes_seen[0] and self.eyes_seen[1] and self.captured_at_s[0] > self.sampled_at_s[0]:
            stereo_coordinates(self.pixels, self.measured)
            self.sampled_at_s[0], self.arrived_at_s, self.seen[0] = self.captured_at_s[0], cycle.now_s, 1
        elif cycle.now_s - self.arrived_at_s > self.patience_s:
            self.seen[0] = 0


cdef class ModelledHand(HandSensor):
    """For a rig without cameras: from the encoders, through its model."""

    cdef Joints joints
    cdef View view

    def __init__(self, Joints joints, View view):
        super().__init__(joints, ("x", "y", "z"), "m")
        self.joints, self.view = joints, view
        self.seen[0] = 1

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef int i
        self.view.pose(self.joints.position)
        for i in range(3):
            self.measured[i] = self.view.hand_m[i]
        self.sampled_at_s[0] = cycle.now_s


cdef class MeasuredError(Observer):
    """All that real hardware can tell."""

    cdef const double* difference
    cdef double* error

    def __init__(self, Joints joints, HandSensor hand):
        self.difference = joints.signals.claim("hand_error", hand.unit, hand.axes)
        self.error = joints.signals.claim("task_error", hand.unit)

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        self.error[0] = length(self.difference) * is_moving(cycle)


cdef class TrueError(Observer):
    """In metres: from the mock's true hand to the point that has the target's coordinates."""

    cdef View view
    cdef const double* position_true
    cdef const double* target
    cdef const double* babble_left_s
    cdef double* desired
    cdef double* actual
    cdef double* error

    def __init__(self, Joints joints, HandSensor hand, View view):
        self.view = view
        self.position_true = joints.claim("position_true", "rad")
        self.target = joints.signals.claim("hand_target", hand.unit, hand.axes)
        self.babble_left_s = joints.signals.claim("babble_left_s", "s")
        self.desired = joints.signals.claim("hand_desired", "m", "xyz")
        self.actual = joints.signals.claim("hand_actual", "m", "xyz")
        self.error = joints.signals.claim("task_error", "m")

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef double difference[3]
        cdef int i
        self.view.pose(self.position_true)
        for i in range(3):
            self.desired[i] = self.actual[i] = self.view.hand_m[i]
        if is_moving(cycle) and self.babble_left_s[0] <= 0:
            self.view.locate(self.target, self.desired)
        for i in range(3):
            difference[i] = self.desired[i] - self.actual[i]
        self.error[0] = length(difference)
