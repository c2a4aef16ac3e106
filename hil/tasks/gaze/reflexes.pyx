"""The fixed reflexes of gaze, after Vijayakumar et al. (2001), §3.3: vestibular feed-forward, visual feedback."""

from hil.tasks.gaze.head_motion cimport PAN, RATES, TILT
from hil_drivers.cycle cimport RUNNING, Cycle, clamp
from hil_drivers.signals cimport Signals

from hil.tasks.gaze.head_motion import HEAD_MOTION, HEAD_MOTION_UNITS
from hil_drivers.sensors.vision.decoder import SIDES, SLIP_AXES

LIMIT_MARGIN = 0.12  # Of an eye joint's range: room to brake in.


cdef class Reflexes(Controller):
    """Sets each eye's desired motion: against the head's, at a low gain, and towards the target as last seen."""

    def __init__(self, Joints joints, int n_eyes, eyes, limits, str vision, settings):
        cdef Signals signals = joints.signals
        self.joints = joints
        self.n_eyes, self.n_eye_joints = n_eyes, len(eyes.joints)
        for index, joint in enumerate(eyes.joints):
            low, high = limits[joint]["position_low"], limits[joint]["position_high"]
            self.eyes[<int>index] = joint
            self.per_slip[<int>index] = eyes.per_slip[index].tolist()
            self.lowest[<int>index] = low + LIMIT_MARGIN * (high - low)
            self.highest[<int>index] = high - LIMIT_MARGIN * (high - low)
        self.vestibular_gain = settings.vestibular_gain
        self.slip_gain_per_s = settings.slip_gain_per_s
        self.slip_velocity_gain = settings.slip_velocity_gain
        self.head_motion = signals.find("head_motion", HEAD_MOTION_UNITS, HEAD_MOTION)
        self.seen = signals.find(f"{vision}_seen", "", SIDES)
        self.slip = signals.find(f"{vision}_slip", "rad", SLIP_AXES)
        self.slip_velocity = signals.find(f"{vision}_slip_velocity", "rad/s", SLIP_AXES)
        self.pursuit = signals.claim("pursuit", "rad", eyes.labels)

    cdef double for_joint(self, int index, const double* slip) noexcept nogil:
        """An eye joint's part in taking out this slip, or in following its velocity."""
        cdef double total = 0
        cdef int axis
        for axis in range(N_SLIP_AXES):
            total += self.per_slip[index][axis] * slip[axis]
        return total

    cdef double against(self, int index, const double* head) noexcept nogil:
        """An eye joint's reflex to the head's angles, or to their rates."""
        cdef double slip[N_SLIP_AXES]
        slip[0] = slip[2] = -head[PAN]
        slip[1] = slip[3] = -head[TILT]
        return self.vestibular_gain * self.for_joint(index, slip)

    cdef void start(self, Cycle* cycle) noexcept nogil:
        """The eyes go on from where they are."""
        cdef int index
        for index in range(self.n_eye_joints):
            self.pursuit[index] = self.joints.position[self.eyes[index]] - self.against(index, self.head_motion)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int index, joint
        cdef double reflex, wanted, allowed
        self.is_at_limit = False
        for index in range(self.n_eye_joints):
            joint = self.eyes[index]
            if cycle.mode == RUNNING:  # An eye that sees no target reads no slip.
                self.pursuit_rate[index] = (
                    self.slip_gain_per_s * self.for_joint(index, self.slip)
                    + self.slip_velocity_gain * self.for_joint(index, self.slip_velocity)
                )
            else:
                self.pursuit_rate[index] = 0
            self.pursuit[index] += self.pursuit_rate[index] * cycle.elapsed_s
            reflex = self.against(index, self.head_motion)
            wanted = reflex + self.pursuit[index]
            allowed = clamp(wanted, self.lowest[index], self.highest[index])
            self.joints.position_desired[joint] = allowed
            self.joints.velocity_desired[joint] = (
                self.pursuit_rate[index] + self.against(index, self.head_motion + RATES)
            )
            if allowed != wanted:
                self.pursuit[index] = allowed - reflex
                self.joints.velocity_desired[joint] = 0
                self.is_at_limit = True
