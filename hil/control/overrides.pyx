"""A script's gains and extra torque, which the loop itself drops when the robot stops."""

from hil.control.feedback cimport feedback_torque
from hil.control.setpoints cimport JOINT_IMPEDANCE, STIFF
from hil.core.controller cimport Controller
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef class Overrides(Controller):
    """It comes after all other feedback."""

    cdef Joints joints
    cdef const double* compliance
    cdef const double* overriding
    cdef double* kp
    cdef double* kd
    cdef double* torque

    def __init__(self, Joints joints):
        self.joints = joints
        self.compliance = joints.signals.find("compliance", "")
        self.overriding = joints.signals.find("overriding_feedback", "")
        self.kp = joints.signals.claim_input("kp_override", joints.units("N·m/rad"), joints.names)
        self.kd = joints.signals.claim_input("kd_override", joints.units("N·m·s/rad"), joints.names)
        self.torque = joints.signals.claim_input("torque_extra", joints.units("N·m"), joints.names)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            if self.compliance[0] == <int>JOINT_IMPEDANCE or (self.overriding[0] and self.compliance[0] == <int>STIFF):
                self.joints.torque_feedback[j] = feedback_torque(self.joints, j, self.kp[j], self.kd[j])
            if self.overriding[0]:
                self.joints.torque_feedback[j] = self.joints.torque_feedback[j] + self.torque[j]
