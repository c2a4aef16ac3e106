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
        self.reply_delay = self.claim("reply_delay_cycles", "")
        self.sample_period_s = self.claim("position_period_s", "s")
        self.torque_measured = self.claim("torque_measured", "N·m")
        self.status_word = self.claim("status_word", "")
        self.active = self.claim("drive_active", "")
        self.position = self.claim("position", "rad")
        self.velocity = self.claim("velocity", "rad/s")
        self.velocity_age_s = self.claim("velocity_age_s", "s")
        self.encoder_sound = self.claim("encoder_sound", "")
        self.fade = signals.claim("fade", "")
        self.torque_desired = self.claim("torque_desired", "N·m")
        self.enable = self.claim("drive_enable", "")
        self.torque_applied = self.claim("torque_applied", "N·m")
        self.position_applied = self.claim("position_applied", "rad")
        self.n_protected = signals.width - signals.by_name["position_measured"].start
        self.position_desired = self.claim("position_desired", "rad")
        self.velocity_desired = self.claim("velocity_desired", "rad/s")
        self.acceleration_desired = self.claim("acceleration_desired", "rad/s²")
        self.torque_feedback = self.claim("torque_feedback", "N·m")
        self.torque_learned = self.claim("torque_learned", "N·m")
        self.trust = signals.claim("trust", "")
        self.learned_gain = self.claim("learned_gain", "")
        self.load_expected = self.claim("load_expected", "N·m")
        self.kp = signals.claim_input("kp", self.units("N·m/rad"), self.names)
        self.kd = signals.claim_input("kd", self.units("N·m·s/rad"), self.names)
        signals.view("learned_gain")[:] = 1

    cdef double* claim(self, str name, str hinge_unit) except NULL:
        """As Signals.claim, with one element for each joint."""
        return self.signals.claim(name, self.units(hinge_unit), self.names)

    cdef const double* find(self, str name, str hinge_unit) except NULL:
        return self.signals.find(name, self.units(hinge_unit), self.names)

    cdef object units(self, str hinge_unit):
        slide_unit = hinge_unit.replace("N·m", "N").replace("rad", "m")
        return [slide_unit if slide else hinge_unit for slide in self.slides] or hinge_unit
