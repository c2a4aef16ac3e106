"""The head's motion on the body, as the angles of Ry(tilt) Rx(swing) Rz(pan), whatever joints the neck has."""

from libc.math cimport M_PI, atan2, cos, fmax, hypot, remainder, sin

from hil_drivers.cycle cimport Cycle

import numpy as np

HEAD_MOTION = ("tilt", "swing", "pan", "tilt_rate", "swing_rate", "pan_rate")
HEAD_MOTION_UNITS = ("rad",) * 3 + ("rad/s",) * 3

# A 25th of the usual head motion's frequency. Lower follows the gyro's drifting bias more slowly.
cdef double CROSSOVER_RAD_S = 0.2
# The crossover starts at 20 rad/s, to find a large bias before the head has moved far.
cdef double FIRST_TIME_CONSTANT_S = 0.1
# At a swing of 90° the tilt's rate is undefined. This bounds the gain near there to five.
cdef double LEAST_COSINE = 0.2


cdef inline void rotate(double* vector, const double* axis, double cosine, double sine) noexcept nogil:
    cdef double x = vector[0], y = vector[1], z = vector[2]
    cdef double along = (1 - cosine) * (axis[0] * x + axis[1] * y + axis[2] * z)
    vector[0] = cosine * x + sine * (axis[1] * z - axis[2] * y) + along * axis[0]
    vector[1] = cosine * y + sine * (axis[2] * x - axis[0] * z) + along * axis[1]
    vector[2] = cosine * z + sine * (axis[0] * y - axis[1] * x) + along * axis[2]


cdef class HeadMotionFilter(Controller):
    """The head's angles and rates from the gyro, anchored to the neck's encoders so that they cannot drift.

    The anchor is a critically damped complementary filter, which also finds the gyro's bias. It is stiff at
    first, to find a large bias at once, and then too slow to matter at the frequencies of head motion.
    The angles are those of the frame in which centred eyes look along x.
    """

    def __init__(self, Joints joints, carriers, axes, base, sight, str gyro):
        """`axes` and `sight` are in the head's frame, and `base` is that frame's rotation while the joints are zero."""
        self.joints = joints
        self.carriers = np.array(carriers, dtype=np.intc)
        self.axes = np.ascontiguousarray(axes @ sight)
        self.base, self.from_gyro = (base @ sight).tolist(), sight.T.tolist()
        self.gyro_rate = joints.signals.find(f"{gyro}_rate", "rad/s", "xyz")
        self.gyro_saturated = joints.signals.find(f"{gyro}_saturated", "")
        self.head_motion = joints.signals.claim("head_motion", HEAD_MOTION_UNITS, HEAD_MOTION)
        self.bias = joints.signals.claim(f"{gyro}_bias", "rad/s", "xyz")

    cdef void start(self, Cycle* cycle) noexcept nogil:
        cdef double rate[3]
        cdef int axis
        self.age_s = 0
        self.read_encoders(self.head_motion, rate)
        for axis in range(3):
            self.bias[axis] = 0 if self.gyro_saturated[0] else self.gyro_rate[axis]

    cdef void read_encoders(self, double* angles, double* rate) noexcept nogil:
        """The head's angles, and its angular velocity in its own axes."""
        cdef double rows[3][3]
        cdef double cosine, sine
        cdef Py_ssize_t index
        cdef int axis, joint
        rows = self.base
        rate[0] = rate[1] = rate[2] = 0
        for index in range(self.carriers.shape[0]):
            joint = self.carriers[index]
            cosine, sine = cos(self.joints.position[joint]), -sin(self.joints.position[joint])
            rotate(rate, &self.axes[index, 0], cosine, sine)
            for axis in range(3):
                rotate(rows[axis], &self.axes[index, 0], cosine, sine)
                rate[axis] += self.axes[index, axis] * self.joints.velocity[joint]
        angles[TILT] = atan2(rows[0][2], rows[2][2])
        angles[SWING] = atan2(-rows[1][2], hypot(rows[1][0], rows[1][1]))
        angles[PAN] = atan2(rows[1][0], rows[1][1])

    cdef void read_gyro(self, double* rate) noexcept nogil:
        cdef int axis, channel
        for axis in range(3):
            rate[axis] = 0
            for channel in range(3):
                rate[axis] += self.from_gyro[axis][channel] * (self.gyro_rate[channel] - self.bias[channel])

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double* rates = self.head_motion + RATES
        cdef double anchor[3]
        cdef double rate[3]
        cdef double errors[3]
        cdef double crossover_rad_s = fmax(CROSSOVER_RAD_S, 2 / (FIRST_TIME_CONSTANT_S + self.age_s))
        cdef double cosine = cos(self.head_motion[PAN]), sine = sin(self.head_motion[PAN])
        cdef int axis
        self.age_s += cycle.elapsed_s
        self.read_encoders(anchor, rate)
        if not self.gyro_saturated[0]:
            self.read_gyro(rate)
        rates[TILT] = (rate[0] * sine + rate[1] * cosine) / fmax(cos(self.head_motion[SWING]), LEAST_COSINE)
        rates[SWING] = rate[0] * cosine - rate[1] * sine
        rates[PAN] = rate[2] + rates[TILT] * sin(self.head_motion[SWING])
        for axis in range(3):
            self.head_motion[axis] += rates[axis] * cycle.elapsed_s
            errors[axis] = remainder(anchor[axis] - self.head_motion[axis], 2 * M_PI) * cycle.period_s
            self.head_motion[axis] += 2 * crossover_rad_s * errors[axis]
        for axis in range(3):
            self.bias[axis] -= crossover_rad_s * crossover_rad_s * (
                self.from_gyro[0][axis] * (errors[TILT] * sine + errors[SWING] * cosine)
                + self.from_gyro[1][axis] * (errors[TILT] * cosine - errors[SWING] * sine)
                + self.from_gyro[2][axis] * errors[PAN]
            )
