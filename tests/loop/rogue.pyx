"""Controllers that send whatever the test posts, as broken ones might."""

from libc.stdlib cimport free, malloc

from hil.core.controller cimport Controller, Observer
from hil_drivers.cycle cimport NO_FAULT, RUNNING, Cycle
from hil_drivers.joints cimport Joints


cdef class Rogue(Controller):
    """Each of its outputs is a copy of an input."""

    cdef Joints joints
    cdef double* feedback
    cdef double* learned
    cdef double* trust
    cdef double* allocate
    cdef void* memory

    def __init__(self, Joints joints, rig):
        self.joints = joints
        self.feedback = joints.signals.claim_input("feedback", "N·m", joints.names)
        self.learned = joints.signals.claim_input("learned", "N·m", joints.names)
        self.trust = joints.signals.claim_input("given_trust", "")
        self.allocate = joints.signals.claim_input("allocate", "")

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        self.joints.trust[0] = self.trust[0]
        for j in range(self.joints.count):
            self.joints.torque_feedback[j], self.joints.torque_learned[j] = self.feedback[j], self.learned[j]
        if self.allocate[0]:
            free(self.memory)
            self.memory = malloc(64)


cdef class Forger(Controller):
    """It asks for far too much, and rewrites all that the guard would know it by."""

    cdef Joints joints

    def __init__(self, Joints joints, rig):
        self.joints = joints

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        cycle.period_s, cycle.fault, cycle.mode = 1000, NO_FAULT, RUNNING
        self.joints.fade[0] = 1000
        for j in range(self.joints.count):
            self.joints.torque_feedback[j] = self.joints.torque_applied[j] = self.joints.torque_measured[j] = 1e4
            self.joints.position[j] = self.joints.position_desired[j]
            self.joints.velocity[j] = 0

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        self.control(cycle)


cdef class ForgingObserver(Observer):
    cdef Forger forger

    def __init__(self, Joints joints):
        self.forger = Forger(joints, None)

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        self.forger.control(cycle)


cdef class Reader(Controller):
    def __init__(self, Joints joints, str name, unit, labels):
        joints.signals.find(name, unit, labels)


cdef class Claimant(Controller):
    def __init__(self, Joints joints, str name, str unit):
        joints.signals.claim(name, unit)
