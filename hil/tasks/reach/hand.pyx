"""Where the hand is, in the coordinates that its targets are given in, and how far it is from them."""

from hil.control.vectors cimport length
from hil.tasks.reach.view cimport View
from hil_drivers.cycle cimport Cycle, is_moving
from hil_drivers.joints cimport Joints

from hil_drivers.sensors.vision.decoder import PIXEL_AXES, SIDES

cdef double IMAGES_TO_LOSE = 3.5  # Two lost in a row are ridden through. The half keeps jitter from deciding.


cdef class HandSensor(Observer):
    def __init__(self, Joints joints, tuple axes, str unit):
        self.axes, self.unit = axes, unit
        self.measured = joints.signals.claim("hand_measured", unit, axes)
        self.sampled_at_s = joints.signals.claim("hand_sampled_at_s", "s")
        self.seen = joints.signals.claim("hand_seen", "")


cdef class SeenHand(HandSensor):
    """The hand's coordinates straight from two cameras' pixels, with no calibration."""

    cdef const double* pixels
    cdef const double* eyes_seen
    cdef const double* captured_at_s
    cdef double arrived_at_s, timeout_s

    def __init__(self, Joints joints, vision):
        super().__init__(joints, ("x", "y", "disparity"), "px")
        self.pixels = joints.signals.find(f"{vision.name}_target", "px", PIXEL_AXES)
        self.eyes_seen = joints.signals.find(f"{vision.name}_seen", "", SIDES)
        self.captured_at_s = joints.signals.find(f"{vision.name}_sampled_at_s", "s")
        self.timeout_s = IMAGES_TO_LOSE / vision.rate_hz

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        if self.eyes_seen[0] and self.eyes_seen[1] and self.captured_at_s[0] > self.sampled_at_s[0]:
            stereo_coordinates(self.pixels, self.measured)
            self.sampled_at_s[0], self.arrived_at_s, self.seen[0] = self.captured_at_s[0], cycle.now_s, 1
        elif cycle.now_s - self.arrived_at_s > self.timeout_s:
            self.seen[0] = 0


cdef class ModelledHand(HandSensor):
    """The hand's coordinates from the encoders and the model, for a rig without cameras."""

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
    """The hand's error in its own coordinates, which is all that real hardware can tell."""

    cdef const double* difference
    cdef double* error

    def __init__(self, Joints joints, HandSensor hand):
        self.difference = joints.signals.find("hand_error", hand.unit, hand.axes)
        self.error = joints.signals.claim("task_error", hand.unit)

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        self.error[0] = length(self.difference) if is_moving(cycle) else 0
