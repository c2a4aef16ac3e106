"""Feedback-error learning of what the fixed reflexes leave out: a torque, or an angle where a drive takes positions."""

from libc.math cimport INFINITY
from libc.string cimport memset

from hil.control.learning cimport Learning
from hil.tasks.gaze.reflexes cimport MOST_EYE_JOINTS, Reflexes
from hil_drivers.cycle cimport Cycle, clamp
from hil_drivers.joints cimport Joints
from lwpr_c.model cimport OK, Support

import math

import numpy as np

# Support grows with the samples seen, and images bring a sixteenth of what the loop's rate would.
cdef double FULL_TRUST = 0.15
# Of the cycles between two images. With fewer, their mean no longer matches the image's slip.
cdef double SOUND_SHARE = 0.85


cdef enum:
    N_INPUTS = 6  # The signal head_motion.


# What is kept of each cycle until its image has arrived.
cdef struct Record:
    double time_s
    double is_sound
    double inputs[N_INPUTS]
    double outputs[MOST_EYE_JOINTS]  # From the model and from the visual feedback.


cdef class FeedbackErrorLearning(Learning):
    """An image is tens of milliseconds old when it arrives, so it is paired with the cycles of its capture.

    The target is the model's torque then, plus the feedback: the torque that it was giving, and the torque
    that the eye's own gains ask for the slip that was left. Slip velocity is measured from one image to the
    next, so everything is averaged over that interval: half an image's mismatch can make learning oscillate.

    The slip's acceleration times the eye's undamped inertia is added too. Without it, an eye that shakes its
    own head would be taught the very torque that shakes it, as a function of the head's motion.

    For a drive that takes positions all of these are angles, as they would be with kp = 1 and no kd or inertia.
    """

    cdef Joints joints
    cdef Reflexes reflexes
    cdef const double* n_images
    cdef const double* captured_at_s
    cdef double rate_hz, image_period_s
    cdef double n_images_used
    cdef double last_captured_at_s
    cdef bint takes_position[MOST_EYE_JOINTS]
    cdef double* angle_learned
    cdef double inertia_kg_m2[MOST_EYE_JOINTS]
    cdef double last_slip[MOST_EYE_JOINTS]
    cdef double last_slip_velocity[MOST_EYE_JOINTS]
    cdef double[:, ::1] records
    cdef Py_ssize_t n_records

    def __init__(self, Joints joints, model, Reflexes reflexes, limits, inertias_kg_m2, vision, double rate_hz):
        super().__init__(joints.signals, model, N_INPUTS, reflexes.n_eye_joints)
        self.joints, self.reflexes = joints, reflexes
        self.angle_learned = joints.claim("angle_learned", "rad")
        for index in range(reflexes.n_eye_joints):
            self.takes_position[index] = limits[reflexes.eyes[index]]["takes_position"]
            self.inertia_kg_m2[index] = 0 if self.takes_position[index] else inertias_kg_m2[reflexes.eyes[index]]
        self.rate_hz, self.image_period_s = rate_hz, 1 / vision.rate_hz
        self.n_images = joints.signals.find(f"{vision.name}_samples", "")
        self.captured_at_s = joints.signals.find(f"{vision.name}_sampled_at_s", "s")
        # An image may be as old as the timeout, and the one before it as old again.
        self.records = np.zeros((math.ceil(2 * vision.timeout_s * rate_hz) + 2, sizeof(Record) // 8))

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.n_records = 0
        self.last_captured_at_s = -INFINITY
        self.n_images_used = self.n_images[0]

    cdef inline double kp(self, int index) noexcept nogil:
        return 1 if self.takes_position[index] else self.joints.kp[self.reflexes.eyes[index]]

    cdef inline double kd(self, int index) noexcept nogil:
        return 0 if self.takes_position[index] else self.joints.kd[self.reflexes.eyes[index]]

    cdef inline double* learned(self, int index) noexcept nogil:
        cdef int joint = self.reflexes.eyes[index]
        return &self.angle_learned[joint] if self.takes_position[index] else &self.joints.torque_learned[joint]

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double outputs[MOST_EYE_JOINTS]
        cdef double desired, lowest, highest, share
        cdef Support support
        cdef int index, joint
        cdef bint has_predicted = self.model.predict_sample(self.reflexes.head_motion, outputs, &support) == OK
        self.joints.trust[0] = min(support.trust / FULL_TRUST, 1.0) if has_predicted else 0
        for index in range(self.reflexes.n_eye_joints):
            joint = self.reflexes.eyes[index]
            desired = self.joints.position_desired[joint]
            lowest, highest = self.reflexes.lowest[index], self.reflexes.highest[index]
            # No more than would carry the eye to the end of its range.
            self.learned(index)[0] = clamp(
                outputs[index] if has_predicted else self.learned(index)[0],
                self.kp(index) * (lowest - desired),
                self.kp(index) * (highest - desired),
            )
            if self.takes_position[index]:  # The guard fades torques alone.
                share = self.joints.fade[0] * clamp(self.joints.learned_gain[joint], 0, 1)
                self.joints.position_desired[joint] = desired + share * self.angle_learned[joint]

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        self.store_cycle(cycle)
        if self.n_images[0] == self.n_images_used:
            return
        cdef Record mean
        cdef bint is_covered = self.average_cycles(self.last_captured_at_s, self.captured_at_s[0], &mean)
        cdef int index
        cdef double slip, velocity
        for index in range(self.reflexes.n_eye_joints):
            slip = self.reflexes.for_joint(index, self.reflexes.slip)
            velocity = self.reflexes.for_joint(index, self.reflexes.slip_velocity)
            mean.outputs[index] += (
                self.kp(index) * (slip + self.last_slip[index]) / 2
                + self.kd(index) * velocity
                + self.inertia_kg_m2[index] * (velocity - self.last_slip_velocity[index]) / self.image_period_s
            )
            self.last_slip[index], self.last_slip_velocity[index] = slip, velocity
        cdef bint is_seen = self.reflexes.seen[0] != 0 and self.reflexes.seen[self.reflexes.n_eyes - 1] != 0
        self.teach(mean.inputs, mean.outputs, is_covered and is_seen and not cycle.suspect)
        self.n_images_used = self.n_images[0]
        self.last_captured_at_s = self.captured_at_s[0] if is_seen else -INFINITY

    cdef void store_cycle(self, Cycle* cycle) noexcept nogil:
        cdef Record* record = <Record*>&self.records[self.n_records % self.records.shape[0], 0]
        cdef int index
        self.n_records += 1
        record.time_s = cycle.now_s
        record.is_sound = not (cycle.suspect or self.reflexes.is_at_limit)
        for index in range(N_INPUTS):
            record.inputs[index] = self.reflexes.head_motion[index]
        for index in range(self.reflexes.n_eye_joints):
            record.outputs[index] = (
                self.joints.fade[0] * self.learned(index)[0]
                + self.kp(index) * self.reflexes.pursuit[index]
                + self.kd(index) * self.reflexes.pursuit_rate[index]
            )

    cdef bint average_cycles(self, double start_s, double end_s, Record* mean) noexcept nogil:
        """The mean of the sound cycles between two images. False unless they are nearly all of them."""
        cdef Py_ssize_t capacity = self.records.shape[0], age
        cdef Record* record
        cdef int index, count = 0
        memset(mean, 0, sizeof(Record))
        # Only over consecutive images does the slip velocity cover the same cycles.
        if not 0.5 * self.image_period_s < end_s - start_s < 1.5 * self.image_period_s:
            return False
        for age in range(min(self.n_records, capacity)):
            record = <Record*>&self.records[(self.n_records - 1 - age) % capacity, 0]
            if record.time_s <= start_s:
                break
            if record.time_s <= end_s and record.is_sound:
                count += 1
                for index in range(N_INPUTS):
                    mean.inputs[index] += (record.inputs[index] - mean.inputs[index]) / count
                for index in range(self.reflexes.n_eye_joints):
                    mean.outputs[index] += (record.outputs[index] - mean.outputs[index]) / count
        return count >= max(SOUND_SHARE * (end_s - start_s) * self.rate_hz - 1, 1)
