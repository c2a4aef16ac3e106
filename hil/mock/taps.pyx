"""The mock's two hands inside the loop: one records ground truth, the other injects the host's own faults."""

from libc.math cimport exp2, fmin
from libc.stdint cimport int64_t

from hil.core.clock cimport Clock
from hil.core.controller cimport Controller, Observer
from hil.core.exchange cimport Board
from hil.mock.injection cimport DIVERGING_LEARNER, OVERRUN, Window, fires, is_on
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints

import numpy as np


cdef class Truth(Observer):
    """For scoring alone: it runs after the controllers, and none of them reads its signals."""

    cdef Board board
    cdef double[::1] posted, scratch
    cdef double* position_true
    cdef int count

    def __init__(self, Joints joints, Board board):
        self.board = board
        self.posted, self.scratch = np.zeros(board.width), np.zeros(board.width)
        self.position_true = joints.claim("position_true", "rad")
        self.count = joints.count

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef int j
        if self.board.try_read(&self.scratch[0]):
            for j in range(self.board.width):
                self.posted[j] = self.scratch[j]
        for j in range(self.count):
            self.position_true[j] = (
                self.posted[1 + j] + (cycle.now_s - self.posted[0]) * self.posted[1 + self.count + j]
            )


cdef class Saboteur(Controller):
    cdef Joints joints
    cdef Clock clock
    cdef Window[::1] faults

    def __init__(self, Joints joints, Clock clock, faults):
        self.joints, self.clock, self.faults = joints, clock, faults

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef const Window* window = &self.faults[DIVERGING_LEARNER]
        cdef double growth
        cdef int j
        if is_on(window, cycle.now_s):
            growth = exp2(fmin((cycle.now_s - window.start_s) / window.amount, 100))
            for j in range(self.joints.count):
                self.joints.torque_learned[j] = growth * self.joints.torque_learned[j]
        if fires(&self.faults[OVERRUN], cycle.now_s):
            self.clock.wait_until(cycle.now_ns + <int64_t>(1e9 * self.faults[OVERRUN].amount))
