"""Feedforward from a rigid-body model: as its file gives it, or fitted to the samples that the learner would get."""

from libc.math cimport fabs, sqrt, tanh

from hil.control.learning cimport Adaptive
from hil.core.controller cimport Controller
from hil.tasks.tracking.lookahead cimport Lookahead
from hil.tasks.tracking.rigid_body cimport RigidBodyDynamics
from hil.tasks.tracking.smoother cimport Smoother
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints

import numpy as np

# On parameters scaled so that 1 makes about a joint's torque limit. More slows the fit, and less lets the first
# samples' noise through.
RIDGE = 0.01
# Of the torque limit, in place of that 1, for the whole range of a spring's or a valve's term. They are small beside
# a link's weight, and left as free they would take up its torque in the first seconds.
SMALL_SHARE = 0.1
PRODUCTS_PER_CYCLE = 225_000  # Beyond these, the joints take turns: neighbouring samples are nearly the same.
MAX_FITTED_JOINTS = 40  # The covariance grows with the square, and one row's update must fit in a cycle.

# Of samples. Before the first there is no fit, and the guard fades it in from then on.
cdef double TRUSTED_AFTER_S = 0.1

cdef enum:
    VALVE_TERMS = 2
    SMALL_TERMS = 1 + VALVE_TERMS  # Of each joint, after all of the rigid bodies' terms. The first is a spring.


cdef class NominalDynamics(Controller):
    cdef Joints joints
    cdef RigidBodyDynamics dynamics
    cdef Lookahead lookahead

    def __init__(self, Lookahead lookahead, RigidBodyDynamics dynamics not None):
        self.joints, self.lookahead, self.dynamics = lookahead.joints, lookahead, dynamics

    cdef void prepare(self, Cycle* cycle) noexcept nogil:
        self.control(cycle)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        self.dynamics.torques(&self.lookahead.state[0], self.joints.torque_learned)
        self.joints.trust[0] = 1


cdef class FittedDynamics(Adaptive):
    """Recursive least squares without forgetting, which equals one fit to all samples so far."""

    cdef Joints joints
    cdef RigidBodyDynamics dynamics
    cdef Lookahead lookahead
    cdef Smoother smoother
    cdef double[:, ::1] bodies_regressor, regressor, covariance
    cdef double[:, ::1] desired_means, sample_means  # Of each joint's valve terms, along the two motions.
    cdef double[::1] parameters, gain, torque_limits, middles
    cdef int n_parameters, rows_per_cycle, next_row

    def __init__(self, Lookahead lookahead, Smoother smoother, RigidBodyDynamics dynamics not None, limits):
        joints = lookahead.joints
        if joints.count > MAX_FITTED_JOINTS:
            raise ValueError(f"learner.name: rigid-body fits at most {MAX_FITTED_JOINTS} joints within a cycle")
        super().__init__(joints.signals)
        self.joints, self.lookahead, self.smoother, self.dynamics = joints, lookahead, smoother, dynamics
        self.n_parameters = n_parameters = dynamics.n_parameters + SMALL_TERMS * joints.count
        self.bodies_regressor = np.zeros((joints.count, dynamics.n_parameters))
        self.desired_means, self.sample_means = np.zeros((2, joints.count, VALVE_TERMS))
        self.middles = (limits["position_low"] + limits["position_high"]) / 2
        self.regressor = np.zeros((joints.count, n_parameters))
        self.parameters, self.gain = np.zeros((2, n_parameters))
        self.torque_limits = limits["torque"].copy()
        self.covariance = np.diag(self._scales(limits) ** 2 / RIDGE)
        self.rows_per_cycle = np.clip(PRODUCTS_PER_CYCLE // (2 * n_parameters**2), 1, joints.count)

    def _scales(self, limits):
        """How much of each parameter would take up some joint's torque limit, or 0 if it has no effect."""
        # A brisk motion's velocity, acceleration and velocity change. Only their order of size matters.
        rates = np.outer([0.5, 3, 0.5], limits["speed"]).ravel()
        low, high = np.append(limits["position_low"], -rates), np.append(limits["position_high"], rates)
        states = np.random.default_rng(0).uniform(low, high, (100, len(low)))
        shares = np.array([self.dynamics.evaluate(state)[1] for state in states]) / limits["torque"][:, None]
        effects = np.sqrt(np.mean(shares**2, axis=0)).max(axis=0)
        scales = np.divide(1, effects, out=np.zeros_like(effects), where=effects > 1e-9)
        ranges = np.broadcast_arrays(limits["position_high"] - limits["position_low"], limits["speed"], 2)
        return np.append(scales, (SMALL_SHARE * limits["torque"] / ranges).T)

    cdef void remember(self, const double* velocities, double[:, ::1] means) noexcept nogil:
        """Move the means on by a cycle, and put the valve's terms into the regressor.

        A valve passes less oil against the load than with it, and none within its overlap. Its force loop makes up for
        each only in time, so the speed and the direction count less their recent means, as the velocity does.
        """
        cdef double[VALVE_TERMS] values
        cdef int j, k
        for j in range(self.joints.count):
            values[0], values[1] = fabs(velocities[j]), tanh(velocities[j] / self.dynamics.friction_speeds[j])
            for k in range(VALVE_TERMS):
                means[j, k] += self.lookahead.mean_share * (values[k] - means[j, k])
                self.regressor[j, self.dynamics.n_parameters + SMALL_TERMS * j + 1 + k] = values[k] - means[j, k]

    cdef void regress(self, const double* state) noexcept nogil:
        """Put the other terms there. Without a spring for its hoses and cables, a joint's masses would stand in."""
        cdef int j, p, n = self.dynamics.n_parameters
        self.dynamics.regress(state, &self.bodies_regressor[0, 0])
        for j in range(self.joints.count):
            for p in range(n):
                self.regressor[j, p] = self.bodies_regressor[j, p]
            self.regressor[j, n + SMALL_TERMS * j] = state[j] - self.middles[j]

    cdef double predict(self, int j) noexcept nogil:
        cdef double torque = 0
        cdef int p
        for p in range(self.n_parameters):
            torque += self.regressor[j, p] * self.parameters[p]
        return torque

    cdef void prepare(self, Cycle* cycle) noexcept nogil:
        self.desired_means[:, :] = 0
        self.sample_means[:, :] = 0
        self.control(cycle)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        self.remember(&self.lookahead.state[self.joints.count], self.desired_means)
        self.regress(&self.lookahead.state[0])
        for j in range(self.joints.count):
            self.joints.torque_learned[j] = self.predict(j)
        self.joints.trust[0] = self.samples_learned[0] * cycle.period_s > TRUSTED_AFTER_S

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        cdef int _, n = self.joints.count
        # The means outlast a gap in the samples, so the estimator bridges that.
        self.remember(self.smoother.state + n if self.smoother.is_valid[0] else self.joints.velocity, self.sample_means)
        if not (self.smoother.is_valid[0] and self.learning[0]):
            return
        self.regress(self.smoother.state)
        for _ in range(self.rows_per_cycle):
            self.fit(self.next_row, self.smoother.torques[self.next_row])
            self.next_row = (self.next_row + 1) % n
        self.samples_learned[0] += 1

    cdef void fit(self, int j, double torque) noexcept nogil:
        """Each joint's error counts as a share of its torque limit."""
        cdef int p, k, n = self.n_parameters
        cdef const double* row = &self.regressor[j, 0]
        cdef double* gain = &self.gain[0]
        cdef double* line
        cdef double factor, variance = self.torque_limits[j] ** 2, error = torque - self.predict(j)
        self.gain[:] = 0
        for p in range(n):
            factor, line = row[p], &self.covariance[p, 0]
            if factor != 0:  # A joint carries only the links beyond it, so most are zero.
                for k in range(n):
                    gain[k] += factor * line[k]
        for p in range(n):
            variance += row[p] * gain[p]
        for p in range(n):
            self.parameters[p] += gain[p] * error / variance
            gain[p] /= sqrt(variance)  # The product below is then symmetric to the last bit.
        for p in range(n):
            factor, line = gain[p], &self.covariance[p, 0]
            for k in range(n):
                line[k] -= factor * gain[k]
