"""Finds a joint that is asked to move and is held back.

The model sees only torques and motion, and to it such a joint can look like one that carries a payload. It would then
feed that weight forward, find the joint still at rest, and add more.
"""

cimport cython
from libc.math cimport fabs, fmax

import numpy as np

cdef double ASKED = 0.01  # Of the range. A joint that friction alone holds has seldom been left so far behind.
cdef double FOLLOWING = 0.2  # Of the travel that was asked. An obstacle and the joint's own links give less way.
cdef double RESISTED = 0.5  # Of the contact threshold, which is about where the model begins to suspect a payload.
# A new payload also keeps joints back, for moments. The model takes this long to accept one, so it is soon enough.
cdef double SHORTEST_S = 0.3
# Times the rig's breakaway torque. A gear's friction reverses by more than one, and a new model has to learn that.
cdef double BREAKAWAYS = 3


@cython.final
cdef class Stalls:
    def __init__(self, Joints joints, limits, double breakaway_share):
        self.joints = joints
        self.spans = limits["position_high"] - limits["position_low"]
        self.breakaways = BREAKAWAYS * breakaway_share * limits["torque"]
        self.positions, self.desired, self.torques, self.ages_s = np.zeros((4, joints.count))
        self.is_stalled = np.zeros(joints.count, np.uint8)

    cdef void restart(self, int j) noexcept nogil:
        self.positions[j], self.desired[j] = self.joints.position[j], self.joints.position_desired[j]
        self.torques[j], self.ages_s[j], self.is_stalled[j] = self.joints.torque_applied[j], 0, False

    cdef bint update(self, const double* external, const double* threshold, double elapsed_s) noexcept nogil:
        """Whether any joint is stalled. While the model has no thresholds, the rig's breakaway torque serves."""
        cdef double asked, least
        cdef bint is_resisted, is_any = False
        cdef int j
        for j in range(self.joints.count):
            asked, least = fabs(self.joints.position_desired[j] - self.desired[j]), ASKED * self.spans[j]
            is_resisted = (
                fabs(external[j]) > RESISTED * threshold[j]
                or fabs(self.joints.torque_applied[j] - self.torques[j]) > self.breakaways[j]
            )
            self.ages_s[j] += elapsed_s
            self.is_stalled[j] = asked > least and self.ages_s[j] > SHORTEST_S and (self.is_stalled[j] or is_resisted)
            if fabs(self.joints.position[j] - self.positions[j]) > FOLLOWING * fmax(asked, least):
                self.restart(j)
            is_any |= self.is_stalled[j]
        return is_any
