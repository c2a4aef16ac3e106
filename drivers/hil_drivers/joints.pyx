"""The signals that every joint has."""

import numpy as np


cdef class Joints:
    def __init__(self, Signals signals, names, slides):
        self.signals = signals
        self.names = tuple(names)
        self.slides = tuple(slides)
        self.count = len(self.names)
        self.culprits = np.array([signals.register_device(name) for name in self.names], dtype=np.intc)
        self.position_measured = self.claim("position_measured", "rad")
        self.sampled_at_s = self.claim("sampled_at_s", "s")
        self.torque_measured = self.claim("torque_measured", "N·m")
        self.status_word = self.claim("status_word", "")
        self.active = self.claim("drive_active", "")
        self.position = self.claim("position", "rad")
        self.velocity = self.claim("velocity", "rad/s")
        self.position_desired = self.claim("position_desired", "rad")
        self.velocity_desired = self.claim("velocity_desired", "rad/s")
        self.acceleration_desired = self.claim("acceleration_desired", "rad/s²")
        self.torque_feedback = self.claim("torque_feedback", "N·m")
        self.torque_learned = self.claim("torque_learned", "N·m")
        self.trust = signals.claim("trust", "")
        self.kp = self.claim("kp", "N·m/rad")
        self.kd = self.claim("kd", "N·m·s/rad")
        self.enable = self.claim("drive_enable", "")
        self.torque_applied = self.claim("torque_applied", "N·m")

    cdef double* claim(self, str name, str hinge_unit) except NULL:
        """Find or add a signal with one element per joint. For set-up only."""
        slide_unit = hinge_unit.replace("N·m", "N").replace("rad", "m")
        units = [slide_unit if slide else hinge_unit for slide in self.slides]
        return self.signals.claim(name, units or hinge_unit, self.names)
