"""Makes signals and a fault of the model's contacts, except for those that a device's own trouble explains."""

cimport cython
from libc.math cimport INFINITY, fabs, fmax

from hil_drivers.cycle cimport CONTACT, latch

import numpy as np

cdef double SURPLUS_S = 0.02  # A little quicker than the model's filter, so that the cause shows before its effect.
cdef double EXPLAINED = 0.5  # Of an external torque. If the drive's surplus is this much of it, the drive is to blame.
cdef double BREAKAWAY = 0.8  # Of what the model lets a joint hold. A seal holds up to twice its sliding friction.
cdef double BREAKAWAY_S = 0.15  # That excess fades about as slowly as a force loop's integral gives it up.


@cython.final
cdef class Contacts:
    def __init__(self, Joints joints not None, Model model not None, limits, guard):
        self.joints, self.model, self.stops = joints, model, guard.stop_on_contact
        # The model learns friction in sliding, and breaking away can take much more. By the rig, `breakaway_share`
        # takes a joint from sticking one way to sliding the other, so static friction may hold half of that.
        self.least_thresholds = guard.breakaway_share / 2 * limits["torque"]
        self.reports_torque, self.surplus = limits["reports_torque"].astype(float), np.zeros(joints.count)
        self.breakaway = np.zeros(joints.count)
        self.patience_s = max(guard.feedback_timeout_s, guard.mismatch_timeout_s)
        self.external = joints.claim("torque_external", "N·m")
        self.threshold = joints.claim("contact_threshold", "N·m")
        self.contact = joints.signals.claim("contact", "")
        self.restart()

    cdef void restart(self) noexcept nogil:
        self.contact[0] = self.exceeded_s = 0
        self.surplus[:] = 0
        self.breakaway[:] = 0
        self.interrupt()

    cdef void interrupt(self) noexcept nogil:
        """No contact can be found until the model's filter has settled again."""
        cdef int j
        self.model.interrupt()
        for j in range(self.joints.count):
            self.threshold[j] = INFINITY

    cdef void update(self, bint is_sound, double elapsed_s) noexcept nogil:
        """After suspect cycles a contact has to last, so that a silent or failing drive gets a fault of its own."""
        cdef double surplus, external, excess = 1
        cdef int j
        if not (self.model.is_filtering and self.model.since_frame_s >= 0):
            return
        for j in range(self.joints.count):
            surplus = self.reports_torque[j] * (self.joints.torque_measured[j] - self.joints.torque_applied[j])
            self.surplus[j] += elapsed_s / (SURPLUS_S + elapsed_s) * (surplus - self.surplus[j])
            self.external[j] = external = self.model._observer.external[j]
            self.breakaway[j] *= BREAKAWAY_S / (BREAKAWAY_S + elapsed_s)
            self.breakaway[j] = fmax(self.breakaway[j], BREAKAWAY * self.model._observer.held[j] + 1e-100)
            self.threshold[j] = fmax(self.model._observer.threshold[j] + self.breakaway[j], self.least_thresholds[j])
            if fabs(external) > excess * self.threshold[j] and self.surplus[j] / external < EXPLAINED:
                self.touched, excess = j, fabs(external) / self.threshold[j]
        self.exceeded_s = self.exceeded_s + elapsed_s if excess > 1 else 0
        self.contact[0] = self.model.in_contact and (
            self.contact[0] != 0 or self.exceeded_s > (0 if is_sound else self.patience_s)
        )

    cdef void latch_fault(self, Cycle* cycle) noexcept nogil:
        if self.contact[0] and self.stops:
            latch(cycle, CONTACT, self.joints.culprits[self.touched], self.external[self.touched])
