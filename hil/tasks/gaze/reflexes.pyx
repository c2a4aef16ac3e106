"""The fixed reflexes of gaze, after Vijayakumar et al. (2001), §3.3: vestibular feed-forward, visual feedback."""

from libc.math cimport cos, fmax, sin

from hil_drivers.cycle cimport RUNNING, Cycle, clamp
from hil_drivers.signals cimport Signals

from hil_drivers.sensors.vision.decoder import SIDES, SLIP_AXES

HEAD_MOTION = ("tilt", "swing", "pan", "tilt_rate", "swing_rate", "pan_rate")
HEAD_MOTION_UNITS = ("rad",) * 3 + ("rad/s",) * 3

LIMIT_MARGIN = 0.12  # Of an eye joint's range: room to brake in.

# A 25th of the usual head motion's frequency. Lower follows the gyro's drifting bias more slowly.
cdef double CROSSOVER_RAD_S = 0.2
# The crossover starts at 20 rad/s, to find a large bias before the head has moved far.
cdef double FIRST_TIME_CONSTANT_S = 0.1
# At a swing of 90° the tilt's rate is undefined. This bounds the gain near there to five.
cdef double LEAST_COSINE = 0.2


cdef class HeadMotionFilter(Controller):
    """The head's angles and rates from the gyro, anchored to the neck's encoders so that they cannot drift.

    The anchor is a critically damped complementary filter, which also finds the gyro's bias. It is stiff at
    first, to find a large bias at once, and then too slow to matter at the frequencies of head motion.
    """

    def __init__(self, Joints joints, neck, str gyro):
        self.joints = joints
        self.neck = neck
        self.gyro_rate = joints.signals.find(f"{gyro}_rate", "rad/s", "xyz")
        self.gyro_saturated = joints.signals.find(f"{gyro}_saturated", "")
        self.head_motion = joints.signals.claim("head_motion", HEAD_MOTION_UNITS, HEAD_MOTION)
        self.bias = joints.signals.claim(f"{gyro}_bias", "rad/s", "xyz")

    cdef void start(self, Cycle* cycle) noexcept nogil:
        cdef int axis
        self.age_s = 0
        for axis in range(3):
            self.head_motion[axis] = self.joints.position[self.neck[axis]]
            self.bias[axis] = 0 if self.gyro_saturated[0] else self.gyro_rate[axis]

    cdef void joint_rates(self, double* rates) noexcept nogil:
        """The neck's joint rates, from the gyro's angular rate in a head at Ry(tilt) Rx(swing) Rz(pan)."""
        cdef double x = self.gyro_rate[0] - self.bias[0], y = self.gyro_rate[1] - self.bias[1]
        cdef double pan = self.head_motion[PAN], swing = self.head_motion[SWING]
        rates[TILT] = (x * sin(pan) + y * cos(pan)) / fmax(cos(swing), LEAST_COSINE)
        rates[SWING] = x * cos(pan) - y * sin(pan)
        rates[PAN] = self.gyro_rate[2] - self.bias[2] + rates[TILT] * sin(swing)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double* rates = self.head_motion + 3
        cdef double errors[3]
        cdef double crossover_rad_s = fmax(CROSSOVER_RAD_S, 2 / (FIRST_TIME_CONSTANT_S + self.age_s))
        cdef int axis
        self.age_s += cycle.elapsed_s
        self.joint_rates(rates)
        for axis in range(3):
            if self.gyro_saturated[0]:
                rates[axis] = self.joints.velocity[self.neck[axis]]
            self.head_motion[axis] += rates[axis] * cycle.elapsed_s
            errors[axis] = (self.joints.position[self.neck[axis]] - self.head_motion[axis]) * cycle.period_s
            self.head_motion[axis] += 2 * crossover_rad_s * errors[axis]
        cdef double gain = crossover_rad_s * crossover_rad_s, pan = self.head_motion[PAN]
        self.bias[0] -= gain * (errors[TILT] * sin(pan) + errors[SWING] * cos(pan))
        self.bias[1] -= gain * (errors[TILT] * cos(pan) - errors[SWING] * sin(pan))
        self.bias[2] -= gain * errors[PAN]


cdef class Reflexes(Controller):
    """Sets each eye's desired motion: against the head's, at a low gain, and towards the target as last seen."""

    def __init__(self, Joints joints, eyes, limits, str vision, settings):
        cdef Signals signals = joints.signals
        self.joints = joints
        self.n_eye_joints = len(eyes)
        for index, joint in enumerate(eyes):
            low, high = limits[joint]["position_low"], limits[joint]["position_high"]
            self.eyes[<int>index] = joint
            self.lowest[<int>index] = low + LIMIT_MARGIN * (high - low)
            self.highest[<int>index] = high - LIMIT_MARGIN * (high - low)
        self.vestibular_gain = settings.vestibular_gain
        self.slip_gain_per_s = settings.slip_gain_per_s
        self.slip_velocity_gain = settings.slip_velocity_gain
        self.head_motion = signals.find("head_motion", HEAD_MOTION_UNITS, HEAD_MOTION)
        self.seen = signals.find(f"{vision}_seen", "", SIDES)
        self.slip = signals.find(f"{vision}_slip", "rad", SLIP_AXES)
        self.slip_velocity = signals.find(f"{vision}_slip_velocity", "rad/s", SLIP_AXES)
        self.pursuit = signals.claim("pursuit", "rad", SLIP_AXES[:len(eyes)])

    cdef void start(self, Cycle* cycle) noexcept nogil:
        """The eyes go on from where they are."""
        cdef int index
        for index in range(self.n_eye_joints):
            self.pursuit[index] = (
                self.joints.position[self.eyes[index]]
                + self.vestibular_gain * self.head_motion[TILT if index % 2 else PAN]
            )

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int index, joint, axis
        cdef double reflex, wanted, allowed
        self.is_at_limit = False
        for index in range(self.n_eye_joints):
            joint, axis = self.eyes[index], TILT if index % 2 else PAN
            if cycle.mode == RUNNING:  # An eye that sees no target reads no slip.
                self.pursuit_rate[index] = (
                    self.slip_gain_per_s * self.slip[index] + self.slip_velocity_gain * self.slip_velocity[index]
                )
            else:
                self.pursuit_rate[index] = 0
            self.pursuit[index] += self.pursuit_rate[index] * cycle.elapsed_s
            reflex = -self.vestibular_gain * self.head_motion[axis]
            wanted = reflex + self.pursuit[index]
            allowed = clamp(wanted, self.lowest[index], self.highest[index])
            self.joints.position_desired[joint] = allowed
            self.joints.velocity_desired[joint] = (
                self.pursuit_rate[index] - self.vestibular_gain * self.head_motion[3 + axis]
            )
            if allowed != wanted:
                self.pursuit[index] = allowed - reflex
                self.joints.velocity_desired[joint] = 0
                self.is_at_limit = True
