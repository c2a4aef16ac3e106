"""The signals that every joint has."""

import numpy as np


cdef class Joints:
    def __init__(self, Signals signals, names, slides):
        self.signals = signals
        self.names = tuple(names)
        self.slides = tuple(slides)
        self.count = len(self.names)
        self.culprits = np.array([signals.register_device(name) for name in self.names], dtype=np.intc)
        self.position_measured = self.claim_protected("position_measured", "rad")
        self.sampled_at_s = self.claim_protected("sampled_at_s", "s")
        self.reply_delay = self.claim_protected("reply_delay_cycles", "")
        self.torque_measured = self.claim_protected("torque_measured", "N·m")
        self.status_word = self.claim_protected("status_word", "")
        self.active = self.claim_protected("drive_active", "")
        self.position = self.claim_protected("position", "rad")
        self.velocity = self.claim_protected("velocity", "rad/s")
        self.velocity_age_s = self.claim_protected("velocity_age_s", "s")
        self.encoder_sound = self.claim_protected("encoder_sound", "")
        self.position_desired = self.claim("position_desired", "rad")
        self.velocity_desired = self.claim("velocity_desired", "rad/s")
        self.acceleration_desired = self.claim("acceleration_desired", "rad/s²")
        self.torque_feedback = self.claim("torque_feedback", "N·m")
        self.torque_learned = self.claim("torque_learned", "N·m")
        self.trust = signals.claim("trust", "")
        self.learned_gain = self.claim("learned_gain", "")
        self.load_expected = self.claim("load_expected", "N·m")
        self.kp = self.claim("kp", "N·m/rad")
        self.kd = self.claim("kd", "N·m·s/rad")
        self.fade = signals.claim("fade", "")
        self.torque_desired = self.claim_protected("torque_desired", "N·m")
        self.enable = self.claim_protected("drive_enable", "")
        self.torque_applied = self.claim_protected("torque_applied", "N·m")
        signals.protected.add("fade")
        signals.view("learned_gain")[:] = 1

    cdef double* claim(self, str name, str hinge_unit) except NULL:
        """Find or add a signal with one element per joint. For set-up only."""
        slide_unit = hinge_unit.replace("N·m", "N").replace("rad", "m")
        units = [slide_unit if slide else hinge_unit for slide in self.slides]
        return self.signals.claim(name, units or hinge_unit, self.names)

    cdef double* claim_protected(self, str name, str hinge_unit) except NULL:
        cdef double* values = self.claim(name, hinge_unit)
        self.signals.protected.add(name)
        return values
