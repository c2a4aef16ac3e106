"""Takes the learner's place in the gaze task, with torques that were worked out beforehand."""

from hil.core.controller cimport Controller
from hil.tasks.gaze.head_motion cimport RATES
from hil.tasks.gaze.reflexes cimport Reflexes
from hil_drivers.cycle cimport Cycle


cdef class ReplayedTorque(Controller):
    """`torques` has a row for each cycle since time zero. The vestibular reflex's torque is taken off it."""

    cdef Reflexes reflexes
    cdef const double[:, ::1] torques

    def __init__(self, Reflexes reflexes, torques):
        self.reflexes, self.torques = reflexes, torques

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef Py_ssize_t row = min(<Py_ssize_t>(cycle.now_s / cycle.period_s + 0.5), self.torques.shape[0] - 1)
        cdef int index, joint
        self.reflexes.joints.trust[0] = 1
        for index in range(self.reflexes.n_eye_joints):
            joint = self.reflexes.eyes[index]
            self.reflexes.joints.torque_learned[joint] = (
                self.torques[row, index]
                - self.reflexes.joints.kp[joint] * self.reflexes.against(index, self.reflexes.head_motion)
                - self.reflexes.joints.kd[joint] * self.reflexes.against(index, self.reflexes.head_motion + RATES)
            )
