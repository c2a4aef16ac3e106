"""The mock's two parts inside the loop: one records ground truth, the other injects the host's own faults."""

from libc.math cimport exp2, fmin
from libc.stdint cimport int64_t

from hil.core.clock cimport Clock
from hil.core.controller cimport Controller, Observer
from hil.core.exchange cimport SeqLock
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints
from hil_drivers.mock.faults cimport DIVERGING_LEARNER, OVERRUN, Faults

import numpy as np


cdef class TruthRecorder(Observer):
    """Logs the true positions for scoring. It runs after the controllers, and none of them reads its signal."""

    cdef SeqLock latest
    cdef double[::1] posted, scratch
    cdef double* position_true
    cdef int count

    def __init__(self, Joints joints, SeqLock latest):
        self.latest = latest
        self.posted, self.scratch = np.zeros(latest.width), np.zeros(latest.width)
        self.position_true = joints.claim("position_true", "rad")
        self.count = joints.count

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef int j
        if self.latest.try_read(&self.scratch[0]):
            for j in range(self.latest.width):
                self.posted[j] = self.scratch[j]
        for j in range(self.count):
            self.position_true[j] = (
                self.posted[1 + j] + (cycle.now_s - self.posted[0]) * self.posted[1 + self.count + j]
            )


cdef class HostFaults(Controller):
    cdef Joints joints
    cdef Clock clock
    cdef Faults faults

    def __init__(self, Joints joints, Clock clock, faults):
        self.joints, self.clock, self.faults = joints, clock, faults

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double lasted_s, growth
        cdef int j
        if self.faults.is_on(DIVERGING_LEARNER, cycle.now_s):
            lasted_s = cycle.now_s - self.faults.start_s(DIVERGING_LEARNER)
            # The cap keeps the torque finite, or the fault would be another one.
            growth = exp2(fmin(lasted_s / self.faults.amount(DIVERGING_LEARNER), 100))
            for j in range(self.joints.count):
                self.joints.torque_learned[j] = growth * self.joints.torque_learned[j]
        if self.faults.fires(OVERRUN, cycle.now_s):
            self.clock.wait_until(cycle.now_ns + <int64_t>(1e9 * self.faults.amount(OVERRUN)))
