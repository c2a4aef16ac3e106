"""Runs a `hil.Dynamics` in the loop: its feedforward, its learning, its contacts and its payload."""

from libc.math cimport fabs, fmax, fmin, isnan, sqrt

from hil.control.learning cimport Adaptive
from hil.core.controller cimport Observer
from hil.dynamics.model cimport BUSY, OK, Model, Motion
from hil.tasks.tracking.contacts cimport Contacts
from hil.tasks.tracking.lookahead cimport STATE_PARTS, Lookahead
from hil.tasks.tracking.nudges cimport Nudges
from hil.tasks.tracking.reference cimport ReferenceVelocity
from hil.tasks.tracking.smoother cimport Smoother
from hil.tasks.tracking.stalls cimport Stalls
from hil_drivers.cycle cimport CONTACT, ENCODER_FROZEN, Cycle, latch
from hil_drivers.joints cimport Joints
from hil_drivers.signals cimport Signals

import numpy as np

from hil.tasks.tracking.arming_load import carried_by_feedback

# Of the model's evidence, where no file can be believed meanwhile. By then it does better than feedback alone
# even from masses that were twenty times too large, and waiting longer only lets the robot sag.
cdef double TRUSTED_AFTER_S = 0.1
cdef double FILTER_MEMORY_S = 0.075  # For this long a sample still shows in the model's filter.
cdef double UNSEEN_TRAVEL = 0.1  # Of the range: about as far as a joint gets behind a frozen encoder before the stop.


cdef class PhysicalDynamics(Adaptive):
    """Its target is the command, as that of InverseDynamics is, so the model covers the actuator too."""

    cdef Joints joints
    cdef Lookahead lookahead
    cdef Smoother smoother
    cdef Model model
    cdef Motion desired
    cdef Stalls stalls
    cdef ReferenceVelocity reference
    cdef Contacts contacts
    cdef Nudges nudges
    cdef double[:, ::1] scratch
    cdef const double[::1] largest_weights
    cdef bint has_links
    cdef double sound_s  # Since the last suspect cycle.
    cdef double* samples_skipped
    cdef double* fields
    cdef const double* compliance
    cdef const double* expecting_contact
    cdef double* deviation
    cdef double* friction
    cdef bint was_expecting_contact

    def __init__(self, Lookahead lookahead, Smoother smoother, Model model not None, limits, guard):
        cdef Joints joints = lookahead.joints
        super().__init__(joints.signals)
        self.joints, self.lookahead, self.smoother = joints, lookahead, smoother
        self.model, self.desired, self.has_links = model, model.new_motion(), bool(model.robot.links)
        self.largest_weights = carried_by_feedback(joints, limits)
        self.reference = ReferenceVelocity(joints)
        self.stalls = Stalls(joints, limits, guard.breakaway_share)
        self.samples_skipped = joints.signals.claim("samples_skipped", "")
        self.fields = joints.signals.claim("fields", "")
        self.contacts = Contacts(joints, model, limits, guard)
        self.compliance = joints.signals.find("compliance", "")
        self.expecting_contact = joints.signals.find("expecting_contact", "")
        self.deviation = joints.claim("torque_deviation", "N·m")
        self.friction = joints.claim("torque_friction", "N·m")
        self.nudges = Nudges(joints, limits, guard.breakaway_share)
        self.scratch = np.full((3, joints.count), 0.0)
        self.learning[0], self.fields[0] = model.is_learning, model.n_fields

    cdef void prepare(self, Cycle* cycle) noexcept nogil:
        cdef bint is_plausible = self.has_links
        cdef int j
        self.desired.has_begun = False
        self.predict(0, &self.lookahead.state[0], &self.lookahead.state[self.joints.count])
        for j in range(self.joints.count):
            is_plausible &= fabs(self.joints.torque_learned[j]) <= self.largest_weights[j]
        self.joints.trust[0] = fmax(is_plausible, self.experience())

    cdef void start(self, Cycle* cycle) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            self.stalls.restart(j)
        self.contacts.restart()
        self.nudges.restart()
        self.forget_unlearned()  # It may hold the beginning of whatever stopped the robot.

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef const double* state = &self.lookahead.state[0]
        cdef bint is_expecting_contact = self.expecting_contact[0] != 0
        cdef int j
        # The push may have begun already, and its contact outlasts it.
        if is_expecting_contact != self.was_expecting_contact:
            self.start(cycle)
        self.was_expecting_contact = is_expecting_contact
        if self.compliance[0]:
            # The weight is carried where the joints are. Friction that was paid for on the way there would push on.
            self.desired.has_begun = False
            self.predict(cycle.elapsed_s, self.joints.position, state + self.joints.count)
        else:
            self.reference.update(state + self.joints.count, self.model._observer.settling_s > 0)
            self.predict(cycle.elapsed_s, state, &self.reference.values[0])
        self.model._observer.expect(&self.desired.rows[0, 0], self.joints.torque_learned, cycle.elapsed_s)
        for j in range(self.joints.count):
            self.deviation[j] = sqrt(self.model._physics.noise[j] + self.model._observer.expected_spread[j])
            self.friction[j] = self.model._physics.static_friction(j, &self.desired.rows[j, 0])
        self.joints.trust[0] = fmax(self.joints.trust[0], self.experience())
        if self.contacts.stops and not is_expecting_contact:
            self.stop_if_held_back(cycle)

    cdef void stop_if_held_back(self, Cycle* cycle) noexcept nogil:
        """A frozen encoder looks like an obstacle, so a joint that is being nudged answers first."""
        cdef int j
        self.nudges.update(cycle)
        j = self.nudges.first_unanswered(cycle)
        if j >= 0 and self.topples(j):
            latch(cycle, ENCODER_FROZEN, self.joints.culprits[j], self.joints.position[j])
        elif j >= 0:
            latch(cycle, CONTACT, self.joints.culprits[j], self.contacts.external[j])
        elif not self.nudges.nudge[self.contacts.touched]:
            self.contacts.latch_fault(cycle)
        if cycle.fault == CONTACT:  # For the holds. A command winds up against a reading that rests.
            for j in range(self.joints.count):
                self.joints.load_expected[j] = self.static_load(j, 0) if self.nudges.is_resting(j) else 0
        if cycle.fault:
            self.nudges.restart()

    cdef bint topples(self, int j) noexcept nogil:
        """Whether its weight would carry the joint further and further away under a constant torque."""
        cdef double shift = UNSEEN_TRAVEL * self.stalls.spans[j]
        return self.static_load(j, -shift) - self.static_load(j, shift) > self.friction[j]

    cdef double static_load(self, int j, double shift) noexcept nogil:
        """With this joint shifted from where it is. It ends the desired motion."""
        cdef double* positions = &self.scratch[0, 0]
        cdef const double* zeros = &self.scratch[1, 0]
        cdef int k
        for k in range(self.joints.count):
            positions[k] = self.joints.position[k] + shift * (k == j)
        self.desired.has_begun = False
        self.model.predict_sample(self.desired, 0, positions, zeros, zeros, &self.scratch[2, 0], NULL)
        return self.scratch[2, j]

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        """The model has a filter of its own, and the smoother's window would only delay a contact."""
        cdef const double* row = self.smoother.newest_row()
        cdef const double* threshold = &self.model._observer.threshold[0]
        cdef bint was_learning = self.model.is_learning, is_taken = False
        cdef bint is_stalled = self.stalls.update(self.contacts.external, threshold, cycle.elapsed_s)
        cdef long n_samples = self.model.n_samples
        cdef int n = self.joints.count
        if is_stalled or not self.learning[0]:
            self.forget_unlearned()
        self.sound_s = self.sound_s + cycle.elapsed_s if self.smoother.is_row_sound() else 0
        if row:  # Even what is not learned is watched.
            self.model.is_learning = self.learning[0] != 0 and not is_stalled and self.sound_s > FILTER_MEMORY_S
            is_taken = self.model.learn_sample(cycle.now_s, row, row + STATE_PARTS * n, row + n, NULL) == OK
            self.model.is_learning = was_learning
        if is_taken:
            self.contacts.update(self.sound_s > FILTER_MEMORY_S, cycle.elapsed_s)
        else:
            self.contacts.interrupt()
        self.samples_learned[0] += self.model.n_samples - n_samples
        self.samples_skipped[0] += self.learning[0] != 0 and self.model.n_samples == n_samples
        if self.model._fields is not None:
            self.fields[0] = self.model._fields.lwpr.count_fields()

    cdef void predict(self, double elapsed_s, const double* position, const double* velocity) noexcept nogil:
        """It refuses only a desired state that is not finite, which the guard stops the robot for."""
        cdef const double* acceleration = &self.lookahead.state[2 * self.joints.count]
        self.model.predict_sample(
            self.desired, elapsed_s, position, velocity, acceleration, self.joints.torque_learned, NULL
        )

    cdef double experience(self) noexcept nogil:
        """From 0 to 1. Some joints may never move, so the one that has slid longest counts."""
        cdef double longest_s = 0
        cdef int j
        for j in range(self.joints.count):
            longest_s = fmax(longest_s, self.model._physics.evidence_s[j])
        return fmin(longest_s / TRUSTED_AFTER_S, 1)

    cdef void forget_unlearned(self) noexcept nogil:
        self.model.drop_frames(0, self.model.capacity)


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
