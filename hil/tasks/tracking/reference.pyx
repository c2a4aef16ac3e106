"""The desired velocity, plus a slow one back towards the path, as in Slotine and Li's controller.

Low gains cannot overcome static friction. Asked for this velocity, the model pays for the friction on the way back.
"""

cimport cython
from libc.math cimport fabs

from hil.dynamics.motion cimport sliding
from hil_drivers.cycle cimport clamp

import numpy as np

# A slide has m in place of rad.
cdef double RETURN_PER_S = 10  # Friction has its full size from 0.01 rad/s, so from an error of a milliradian.
cdef double FASTEST_RAD_S = 0.05  # Beyond this it would add only viscous friction, and press harder on an obstacle.
cdef double LEAST_BAND_RAD = 5e-4  # Half a millimetre at the hand of an arm.
cdef double WIDENING = 1.5  # Some five slips then make the band as wide as a slip is long.


@cython.final
cdef class ReferenceVelocity:
    def __init__(self, Joints joints not None):
        self.joints, self.bands = joints, np.full(joints.count, LEAST_BAND_RAD)
        self.values, self.last_errors = np.zeros((2, joints.count))

    cdef void update(self, const double* velocity_desired, bint is_upset) noexcept nogil:
        """While the robot `is_upset`, as by a new payload, it swings whatever is done here."""
        cdef double error
        cdef int j
        for j in range(self.joints.count):
            error = self.joints.position_desired[j] - self.joints.position[j]
            if is_upset or fabs(sliding(velocity_desired[j])) > 0.5:
                self.bands[j], self.last_errors[j] = LEAST_BAND_RAD, 0
            elif fabs(error) > self.bands[j]:
                if error * self.last_errors[j] < 0:  # It has slipped past its goal, and would hunt about it for ever.
                    self.bands[j] *= WIDENING
                self.last_errors[j] = error
            error -= clamp(error, -self.bands[j], self.bands[j])
            self.values[j] = velocity_desired[j] + clamp(RETURN_PER_S * error, -FASTEST_RAD_S, FASTEST_RAD_S)
