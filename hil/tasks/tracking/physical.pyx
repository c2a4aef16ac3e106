"""Runs a `hil.Dynamics` in the loop: its feedforward, its learning, its contacts and its payload."""

from libc.math cimport INFINITY, fabs, fmax, fmin, isnan

from hil.control.learning cimport Adaptive
from hil.core.controller cimport Observer
from hil.dynamics.model cimport BUSY, OK, Model, Motion
from hil.tasks.tracking.lookahead cimport STATE_PARTS, Lookahead
from hil.tasks.tracking.smoother cimport Smoother
from hil.tasks.tracking.stalls cimport Stalls
from hil_drivers.cycle cimport CONTACT, Cycle, latch
from hil_drivers.joints cimport Joints
from hil_drivers.signals cimport Signals

from hil.tasks.tracking.arming_load import carried_by_feedback

# Of the model's evidence, where no file can be believed meanwhile. By then it does better than feedback alone
# even from masses that were twenty times too large, and waiting longer only lets the robot sag.
cdef double TRUSTED_AFTER_S = 0.1


cdef class PhysicalDynamics(Adaptive):
    """Its target is the command, as that of InverseDynamics is, so the model covers the actuator too."""

    cdef Joints joints
    cdef Lookahead lookahead
    cdef Smoother smoother
    cdef Model model
    cdef Motion desired
    cdef Stalls stalls
    cdef const double[::1] largest_weights, least_thresholds
    cdef bint has_links, stops_on_contact
    cdef int touched  # The joint that was last furthest over its threshold.
    cdef double* samples_skipped
    cdef double* fields
    cdef double* external
    cdef double* threshold
    cdef double* contact

    def __init__(self, Lookahead lookahead, Smoother smoother, Model model not None, limits, guard):
        cdef Joints joints = lookahead.joints
        super().__init__(joints.signals)
        self.joints, self.lookahead, self.smoother = joints, lookahead, smoother
        self.model, self.desired, self.has_links = model, model.new_motion(), bool(model.robot.links)
        self.largest_weights, self.stops_on_contact = carried_by_feedback(joints, limits), guard.stop_on_contact
        self.stalls = Stalls(joints, limits, guard.breakaway_share)
        # The model learns friction in sliding, and breaking away can take much more. By the rig, `breakaway_share`
        # takes a joint from sticking one way to sliding the other, so static friction may hold half of that.
        self.least_thresholds = guard.breakaway_share / 2 * limits["torque"]
        self.samples_skipped = joints.signals.claim("samples_skipped", "")
        self.fields = joints.signals.claim("fields", "")
        self.external = joints.claim("torque_external", "N·m")
        self.threshold = joints.claim("contact_threshold", "N·m")
        self.contact = joints.signals.claim("contact", "")
        self.learning[0], self.fields[0] = model.is_learning, model.n_fields
        self.interrupt()

    cdef void prepare(self, Cycle* cycle) noexcept nogil:
        cdef bint is_plausible = self.has_links
        cdef int j
        self.desired.has_begun = False
        self.predict(0)
        for j in range(self.joints.count):
            is_plausible &= fabs(self.joints.torque_learned[j]) <= self.largest_weights[j]
        self.joints.trust[0] = fmax(is_plausible, self.experience())

    cdef void start(self, Cycle* cycle) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            self.stalls.restart(j)
        self.contact[0] = 0
        self.interrupt()
        self.forget_unlearned()  # It may hold the beginning of whatever stopped the robot.

    cdef void control(self, Cycle* cycle) noexcept nogil:
        if self.contact[0] and self.stops_on_contact:
            latch(cycle, CONTACT, self.joints.culprits[self.touched], self.external[self.touched])
        self.predict(cycle.elapsed_s)
        self.joints.trust[0] = fmax(self.joints.trust[0], self.experience())

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        """The model has a filter of its own, and the smoother's window would only delay a contact."""
        cdef const double* row = self.smoother.newest_row()
        cdef bint was_learning = self.model.is_learning, is_taken = False
        cdef int n = self.joints.count
        cdef bint is_stalled = self.stalls.update(self.external, &self.model._observer.threshold[0], cycle.elapsed_s)
        cdef bint learns = self.learning[0] != 0 and not is_stalled
        if not learns:
            self.forget_unlearned()
        if row:
            self.model.is_learning = learns
            is_taken = self.model.learn_sample(cycle.now_s, row, row + STATE_PARTS * n, row + n, NULL) == OK
            self.model.is_learning = was_learning
        if not is_taken:
            self.interrupt()
        elif self.model.is_filtering and self.model.since_frame_s >= 0:
            self.report_contact()
        if learns and is_taken and not self.model.in_contact:
            self.samples_learned[0] += 1
        elif self.learning[0]:
            self.samples_skipped[0] += 1
        if self.model._fields is not None:
            self.fields[0] = self.model._fields.lwpr.count_fields()

    cdef void predict(self, double elapsed_s) noexcept nogil:
        """It refuses only a desired state that is not finite, which the guard stops the robot for."""
        cdef const double* state = &self.lookahead.state[0]
        cdef int n = self.joints.count
        self.model.predict_sample(
            self.desired, elapsed_s, state, state + n, state + 2 * n, self.joints.torque_learned, NULL
        )

    cdef double experience(self) noexcept nogil:
        """From 0 to 1. Some joints may never move, so the one that has slid longest counts."""
        cdef double longest_s = 0
        cdef int j
        for j in range(self.joints.count):
            longest_s = fmax(longest_s, self.model._physics.evidence_s[j])
        return fmin(longest_s / TRUSTED_AFTER_S, 1)

    cdef void interrupt(self) noexcept nogil:
        """No contact can be found until the model's filter has settled again."""
        cdef int j
        self.model.interrupt()
        for j in range(self.joints.count):
            self.threshold[j] = INFINITY

    cdef void forget_unlearned(self) noexcept nogil:
        self.model.drop_frames(0, self.model.capacity)

    cdef void report_contact(self) noexcept nogil:
        cdef double excess = 1
        cdef int j
        for j in range(self.joints.count):
            self.external[j] = self.model._observer.external[j]
            self.threshold[j] = fmax(self.model._observer.threshold[j], self.least_thresholds[j])
            if fabs(self.external[j]) > excess * self.threshold[j]:
                self.touched, excess = j, fabs(self.external[j]) / self.threshold[j]
        self.contact[0] = self.model.in_contact and (self.contact[0] != 0 or excess > 1)


cdef class PayloadExchange(Observer):
    """Passes announcements to the model, and its estimate to the signals. As an observer it does so in every mode."""

    cdef Model model
    cdef double* announcing  # 1 until the model has taken the next two.
    cdef double* announced_kg
    cdef double* announced_centre_m  # NaN if it is not known.
    cdef double* estimate  # Four signals in a row, as read_payload writes them.

    def __init__(self, Signals signals, Model model not None):
        self.model = model
        self.announcing = signals.claim_input("announcing_payload", "")
        self.announced_kg = signals.claim_input("announced_mass", "kg")
        self.announced_centre_m = signals.claim_input("announced_centre", "m", "xyz")
        self.estimate = signals.claim("payload_mass", "kg")
        signals.claim("payload_centre", "m", "xyz")
        signals.claim("payload_mass_deviation", "kg")
        signals.claim("payload_centre_deviation", "m", "xyz")

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef const double* centre_m = NULL if isnan(self.announced_centre_m[0]) else self.announced_centre_m
        if self.announcing[0]:
            self.announcing[0] = self.model.announce(self.announced_kg[0], centre_m) == BUSY
        self.model.read_payload(self.estimate)
