"""Learns (hand velocity, joint positions) → joint velocities from the robot's own motion, while steering it.

The equations are those of Vijayakumar et al. 2001, §3.2. docs/reaching.md says where we go beyond them, and why.
"""

from libc.math cimport fmax, fmin

from hil.control.learning cimport Learning
from hil.control.vectors cimport length, solve_damped
from hil.tasks.reach.babbling cimport Babbler
from hil.tasks.reach.sampler cimport Sampler
from hil.tasks.reach.target cimport HandTarget
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints
from lwpr_c.model cimport OK, Support

import math

import numpy as np

# Of each joint's range. Wider fields blur how the map changes with posture, and narrower ones run out.
FIELD_WIDTH = 0.03
POSITION_SCALE = 30  # In field widths: so large that the local fits rest on the hand velocity.
# Of the hand's speed limit. The ridges count in this, and more flattens the slopes that slow babbling has shown, so
# that the hand creeps to its target. Less fits the images' noise.
HAND_SCALE = 0.09

# Of the hand's speed limit: about the default eight's speed. The three below are shares of this.
cdef double USUAL_SPEED = 0.3
cdef double RESTING_SPEED = 0.1  # Slower samples are mostly the images' noise, and are not learned.
# A velocity error of this size halves the tracking weight. Less takes noise for a miss.
cdef double TRACKING_TOLERANCE = 0.3
# Less leaves the slopes across the path to noise, and more teaches far from what was measured.
cdef double OFFSET_SPEED = 0.3
cdef double ERROR_BOOST = 2  # Errors are taught this much more, to undo the blur of overlapping fields.
cdef double WARM_UP_S = 4  # Of samples in the whole model: the time over which the babbling sines are orthogonal.
# Of samples in one field: the sampler's window, within which they are nearly the same.
cdef double FIELD_WARM_UP_S = 0.1
# Of babbling's speed, near a new field. More shakes the hand, and less leaves it unexcited.
cdef double FIELD_EXCITATION = 0.2
cdef double PROJECTION_DAMPING = 1e-3  # Enough for an empty model's singular slopes. More lets the pull move the hand.


def model_settings(axes, HandTarget target):
    widths = FIELD_WIDTH * axes.spans
    return {
        "local": "rls",
        "input_scale": [HAND_SCALE * target.speed_limit] * 3 + list(POSITION_SCALE * widths),
        "metric": [0] * 3 + [POSITION_SCALE**2] * len(widths),
        "learn_metric": "off",
        "max_fields": 1000,  # Room for the postures of babbling, and for the task.
        "max_active": 8,  # It bounds a cycle's work, which has up to six predictions.
        "adaptive": False,
        "forgetting_start": 0.9999,  # A field remembers about 20 s of samples at 480 Hz, which is several eights.
        "forgetting_end": 0.9999,
        "extrapolation": math.inf,  # The velocity limiter bounds the joints' speeds.
    }


cdef class LearnedKinematics(Learning):
    cdef Joints joints
    cdef HandTarget target
    cdef Babbler babbler
    cdef Sampler sampler
    cdef double[::1] home, spans, solution, inputs, outputs, at_rest, expected
    cdef double[:, ::1] slopes  # The joint velocities for each axis of the hand, in ranges per second.
    cdef double* pull  # Towards home, less what would move the hand.
    cdef double* bias
    cdef double usual_speed, posture_gain_per_s, posture_weight, n_prior_samples

    def __init__(self, Joints joints, model, HandTarget target, Babbler babbler, solution, axes, settings):
        n = joints.count
        super().__init__(joints.signals, model, 3 + n, n)
        self.joints, self.target, self.babbler = joints, target, babbler
        self.sampler = Sampler(joints, target)
        self.home, self.spans = axes.home, axes.spans
        self.inputs, self.slopes = np.zeros(3 + n), np.zeros((3, n))
        self.outputs, self.at_rest, self.expected = np.zeros((3, n))
        self.solution = solution
        self.pull = joints.claim("posture_pull", "rad/s")
        self.bias = joints.signals.claim("exploration_bias", "")
        self.usual_speed = USUAL_SPEED * target.speed_limit
        self.posture_gain_per_s, self.posture_weight = settings.posture_gain_per_s, settings.posture_weight
        self.n_prior_samples = model.n_samples

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.sampler.restart(cycle)

    cdef double warm_up_progress(self, Cycle* cycle) noexcept nogil:
        """The model's samples over those of the warm-up: 1 at its end, and rising on."""
        return (self.n_prior_samples + self.samples_learned[0]) * cycle.period_s / WARM_UP_S

    cdef double homeward(self, int j, const double* position) noexcept nogil:
        return self.posture_gain_per_s * (self.home[j] - position[j])

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef Support support
        cdef int i, j, n = self.joints.count
        for j in range(n):
            self.solution[j] = self.pull[j] = 0
        if not (self.target.is_pursued and self.read_slopes(&support)):
            return
        self.project_pull()
        # Eq. 11, with the nearest field's samples counted in units of FIELD_WARM_UP_S.
        self.bias[0] = 1 / fmax(support.n_samples * cycle.period_s / FIELD_WARM_UP_S, 1)
        # That bias is nil at home, where the robot starts. So during the warm-up the joints are excited and the
        # model is faded in. Fourth powers keep a half-trained model weak, and end the excitation soon after.
        cdef double progress = self.warm_up_progress(cycle), model_weight = fmin(progress, 1) ** 4
        cdef double learned, excitation_gain = 0
        if self.learning[0]:
            excitation_gain = fmax(fmax(progress, 1) ** -4, FIELD_EXCITATION * self.bias[0] ** 2)
        for j in range(n):
            learned = self.at_rest[j]
            for i in range(3):
                learned += self.spans[j] * self.slopes[i, j] * self.target.velocity_wanted[i]
            self.solution[j] = (
                model_weight * learned + self.pull[j] + self.bias[0] * self.homeward(j, self.joints.position)
                + excitation_gain * self.babbler.excitation(j, cycle.now_s)
            )

    cdef bint read_slopes(self, Support* support) noexcept nogil:
        """The fields span all hand velocities, so at one posture the model is linear in them."""
        cdef int i, j, n = self.joints.count
        self.inputs[:3] = 0
        for j in range(n):
            self.inputs[3 + j] = self.joints.position[j]
        if self.model.predict_sample(&self.inputs[0], &self.at_rest[0], support) != OK:
            return False
        for i in range(3):
            self.inputs[i] = self.usual_speed
            self.model.predict_sample(&self.inputs[0], &self.outputs[0], NULL)
            self.inputs[i] = 0
            for j in range(n):
                self.slopes[i, j] = (self.outputs[j] - self.at_rest[j]) / (self.usual_speed * self.spans[j])
        return True

    cdef void project_pull(self) noexcept nogil:
        """What the learned slopes cannot make is the null space, as far as the model knows."""
        cdef double along[3]
        cdef int i, j, n = self.joints.count
        for j in range(n):
            self.pull[j] = self.homeward(j, self.joints.position)
        for i in range(3):
            along[i] = 0
            for j in range(n):
                along[i] += self.slopes[i, j] * self.pull[j] / self.spans[j]
        solve_damped(&self.slopes[0, 0], n, PROJECTION_DAMPING, along)
        for i in range(3):
            for j in range(n):
                self.pull[j] -= self.spans[j] * self.slopes[i, j] * along[i]

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        cdef bint is_sound = self.sampler.take(self.pull, self.babbler.is_travelling, cycle)
        cdef double speed = fmax(length(self.sampler.hand_velocity), length(self.sampler.target_velocity))
        if not self.learning[0] or (is_sound and speed < RESTING_SPEED * self.usual_speed):
            return
        if is_sound:
            self.build_sample(cycle)
        self.teach(&self.inputs[0], &self.outputs[0], is_sound)

    cdef void build_sample(self, Cycle* cycle) noexcept nogil:
        cdef long turn = <long>self.samples_learned[0]
        # Any motion could have been made backwards. Teaching that too keeps velocity apart from posture.
        cdef double sign = -1 if turn % 2 else 1
        cdef int i, j, n = self.joints.count
        for i in range(3):
            self.inputs[i] = sign * self.sampler.hand_velocity[i]
        for j in range(n):
            self.inputs[3 + j] = self.sampler.position[j]
        self.model.predict_sample(&self.inputs[0], &self.expected[0], NULL)

        cdef double velocity, tracking = 0
        if self.target.is_pursued:
            tracking = self.shift_inputs(sign, turn // 2, cycle)
            self.model.predict_sample(&self.inputs[0], &self.outputs[0], NULL)
        else:
            for j in range(n):
                self.outputs[j] = self.expected[j]
        for j in range(n):
            # Once the hand tracks, the command is the target, so that the model covers the servo's errors too.
            velocity = self.sampler.velocity[j] + tracking * (self.sampler.commanded[j] - self.sampler.velocity[j])
            self.outputs[j] += (
                (1 + ERROR_BOOST * tracking) * (sign * velocity - self.expected[j])
                - self.posture_weight * (self.outputs[j] - self.homeward(j, &self.sampler.position[0]))  # Eq. 10.
            )

    cdef double shift_inputs(self, double sign, long turn, Cycle* cycle) noexcept nogil:
        """Choose the hand velocity at which the sample's error is taught. Return how well the hand tracks, 0 to 1.

        Across a path the measured velocity is all noise, and a fit to it would flatten the very slopes that
        feedback needs. The target's velocity has no noise, and a step along each axis in turn excites them.
        """
        cdef double miss[3]
        cdef int i
        for i in range(3):
            miss[i] = self.sampler.target_velocity[i] - self.sampler.hand_velocity[i]
        cdef double tracking = 1 / (1 + (length(miss) / (TRACKING_TOLERANCE * self.usual_speed)) ** 2)
        for i in range(3):
            self.inputs[i] += tracking * sign * miss[i]
        cdef double step = OFFSET_SPEED * self.usual_speed * fmin(self.warm_up_progress(cycle) / 2, 1) ** 4
        self.inputs[turn % 3] += step if turn // 3 % 2 else -step
        return tracking
