"""Keeps a motion that is made up cycle by cycle clear of the robot itself and of the floor."""

from libc.math cimport copysign, fabs, fmax, fmin

from hil.bodies cimport mujoco_function
from hil.control.vectors cimport length

import mujoco
import numpy as np

from hil.bodies import FOLLOWER_DTYPE

MAX_DAMPERS = 64  # It bounds a cycle's work. Beyond it, those with the most room are left out.

# The gap that is left, over the speed at which it may close. A little more than the velocity limiter takes to stop.
cdef double CLOSING_S = 0.1
# Sliding along a curved shape can close a gap slowly, so one that is too narrow is widened, at up to this speed.
cdef double OPENING_M_S = 0.02
cdef double LEAST_NORM = 1e-4  # In (m/s)²: a gap that the joints can hardly change must not race them.
cdef double TOUCHING_M = 1e-6  # Two points this close give no direction.


cdef class Avoidance:
    def __init__(self, clearance, axes):
        self.model = model = clearance.model
        self.data = data = mujoco.MjData(model)
        self.native_model, self.native_data = <void*><size_t>model._address, <void*><size_t>data._address
        self.mj_kinematics = <Pass>mujoco_function("mj_kinematics")
        self.mj_comPos = <Pass>mujoco_function("mj_comPos")
        self.mj_jac = <PointJacobian>mujoco_function("mj_jac")
        self.mj_geomDistance = <Distance>mujoco_function("mj_geomDistance")
        placed = np.zeros(len(clearance.placed), FOLLOWER_DTYPE)
        placed["leader"] = np.abs(clearance.multipliers).argmax(axis=1)
        placed["multiplier"], placed["offset"] = clearance.multipliers.sum(axis=1), clearance.offsets
        placed["position_index"] = model.jnt_qposadr[clearance.placed]
        placed["velocity_index"] = model.jnt_dofadr[clearance.placed]
        self.placed = placed
        self.pairs, self.least_m, self.levers_m = clearance.shape_pairs()
        self.qpos, self.centres, self.bodies = data.qpos, data.geom_xpos, model.geom_bodyid
        self.radii_m = np.where(model.geom_rbound > 0, model.geom_rbound, np.inf)  # A plane has none.
        self.jacobian = np.zeros((3, model.nv))
        self.weights, self.fastest = axes.limits["speed"] ** 2, np.zeros(len(axes))
        self.slopes, self.allowed = np.zeros((MAX_DAMPERS, len(axes))), np.zeros(MAX_DAMPERS)

    cdef void look(self, const double* position, const double* velocity, const double* wanted) noexcept nogil:
        """Set a damper for each pair of shapes that could close its gap too fast at either velocity."""
        cdef double between[3]
        cdef double ends[6]
        cdef double notice_m, distance_m
        cdef Follower* joint
        cdef int i, j, pair, first, second
        for i in range(self.placed.shape[0]):
            joint = &self.placed[i]
            self.qpos[joint.position_index] = joint.multiplier * position[joint.leader] + joint.offset
        self.mj_kinematics(self.native_model, self.native_data)
        self.mj_comPos(self.native_model, self.native_data)
        for j in range(self.fastest.shape[0]):
            self.fastest[j] = fmax(fabs(velocity[j]), fabs(wanted[j]))
        self.n_dampers = 0
        for pair in range(self.pairs.shape[0]):
            first, second, notice_m = self.pairs[pair, 0], self.pairs[pair, 1], self.least_m[pair]
            for j in range(self.fastest.shape[0]):
                notice_m += CLOSING_S * self.levers_m[pair, j] * self.fastest[j]
            for i in range(3):
                between[i] = self.centres[second, i] - self.centres[first, i]
            if length(between) - self.radii_m[first] - self.radii_m[second] < notice_m:
                notice_m = fmax(notice_m, TOUCHING_M)
                distance_m = self.mj_geomDistance(self.native_model, self.native_data, first, second, notice_m, ends)
                if distance_m < notice_m:
                    self.add_damper(pair, distance_m, ends)

    cdef void add_damper(self, int pair, double distance_m, const double* ends) noexcept nogil:
        cdef double normal[3]
        cdef double allowed = fmax((distance_m - self.least_m[pair]) / CLOSING_S, -OPENING_M_S), scale
        cdef Follower* joint
        cdef int i, k, side, body, damper = self.n_dampers
        for i in range(3):
            normal[i] = ends[3 + i] - ends[i]
        if length(normal) < TOUCHING_M:
            return
        if damper == self.allowed.shape[0]:
            damper = 0
            for k in range(self.n_dampers):
                if self.allowed[k] > self.allowed[damper]:
                    damper = k
            if self.allowed[damper] <= allowed:
                return
        else:
            self.n_dampers += 1
        self.allowed[damper] = allowed
        self.slopes[damper, :] = 0
        for side in range(2):
            body = self.bodies[self.pairs[pair, side]]
            self.mj_jac(self.native_model, self.native_data, &self.jacobian[0, 0], NULL, ends + 3 * side, body)
            scale = (2 * side - 1) / copysign(length(normal), distance_m)
            for k in range(self.placed.shape[0]):
                joint = &self.placed[k]
                for i in range(3):
                    self.slopes[damper, joint.leader] += (
                        scale * normal[i] * joint.multiplier * self.jacobian[i, joint.velocity_index]
                    )

    cdef double approach(self, int damper, const double* velocity) noexcept nogil:
        """How fast this velocity closes the damper's gap."""
        cdef double speed = 0
        cdef int j
        for j in range(self.weights.shape[0]):
            speed -= self.slopes[damper, j] * velocity[j]
        return speed

    cdef bint deflect(self, double* velocity) noexcept nogil:
        """Take out what each damper in turn forbids, so that the shapes slide past. Return whether any did."""
        cdef bint is_changed = False
        cdef double excess, norm
        cdef int damper, j
        for damper in range(self.n_dampers):
            excess = self.approach(damper, velocity) - self.allowed[damper]
            if excess > TOUCHING_M:
                is_changed, norm = True, LEAST_NORM
                for j in range(self.weights.shape[0]):
                    norm += self.weights[j] * self.slopes[damper, j] ** 2
                for j in range(self.weights.shape[0]):
                    velocity[j] += excess / norm * self.weights[j] * self.slopes[damper, j]
        return is_changed

    cdef void slow(self, double* velocity) noexcept nogil:
        """Slow all joints together until every damper allows it."""
        cdef double share = 1, speed
        cdef int damper, j
        for damper in range(self.n_dampers):
            speed = self.approach(damper, velocity)
            if speed > self.allowed[damper] + OPENING_M_S:
                share = fmin(share, (self.allowed[damper] + OPENING_M_S) / speed)
        for j in range(self.weights.shape[0]):
            velocity[j] *= share
