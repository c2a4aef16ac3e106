"""Rigid-body inverse dynamics: with a model's own masses, and as a regressor that is linear in unknown ones."""

from libc.math cimport tanh
from libc.string cimport memset

from hil.bodies cimport mujoco_function
from hil.control.vectors cimport Vector, add, cross, into, scale, vector
from hil.tasks.tracking.lookahead cimport STATE_PARTS

import mujoco
import numpy as np

FRICTION_STEP = 0.003  # Of the speed limit: dry friction reverses within about this speed.

cdef enum:
    PER_LINK = 10  # Mass, its first moment, and the inertia about the link's origin: xx, yy, zz, xy, yz, zx.
    PER_JOINT = 5  # Rotor inertia, viscous friction, dry friction, a constant, and the actuator's memory.


cdef inline void add_inertia_terms(double* terms, Vector a, Vector b) noexcept nogil:
    """Add the factor of each of the inertia's six entries in aᵀ I b."""
    terms[0] += a.x * b.x
    terms[1] += a.y * b.y
    terms[2] += a.z * b.z
    terms[3] += a.x * b.y + a.y * b.x
    terms[4] += a.y * b.z + a.z * b.y
    terms[5] += a.z * b.x + a.x * b.z


cdef class RigidBodyDynamics:
    def __init__(self, source, limits):
        self.bodies = Bodies(source)
        if self.bodies.closed_loop:
            raise ValueError(
                f"model: {source.path}: an equality closes a loop through {', '.join(self.bodies.closed_loop)}, "
                "and rigid-body torques are computed only for trees and mimic joints"
            )
        model, data, n = self.bodies.model, self.bodies.data, self.bodies.n_joints
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT  # Stops and contacts are no load.
        self.mj_inverse = <Pass>mujoco_function("mj_inverse")
        self.mj_rnePostConstraint = <Pass>mujoco_function("mj_rnePostConstraint")
        self.qacc, self.qfrc_inverse = data.qacc, data.qfrc_inverse
        self.origins, self.axes, self.references = data.xpos, data.xmat, data.subtree_com
        self.velocities, self.accelerations, self.motions = data.cvel, data.cacc, data.cdof
        followers = np.asarray(self.bodies.followers)
        self.dofs = np.concatenate([self.bodies.velocity_index, followers["velocity_index"]])
        self.leaders = np.concatenate([np.arange(n, dtype=np.intc), followers["leader"]])
        self.multipliers = np.concatenate([np.ones(n), followers["multiplier"]])
        moved = model.dof_bodyid[np.asarray(self.dofs)]
        links = np.unique(moved)
        self.links, self.roots = links.astype(np.intc), model.body_rootid[links].astype(np.intc)
        carries = np.eye(model.nbody, dtype=np.uint8)
        for body in range(1, model.nbody):  # Parents come first.
            carries[:, body] |= carries[:, model.body_parentid[body]]
        self.carries = np.ascontiguousarray(carries[np.ix_(moved, links)])
        self.friction_speeds = FRICTION_STEP * limits["speed"]
        self.scratch = np.zeros(n)
        self.n_parameters = PER_LINK * len(links) + PER_JOINT * n

    cdef void torques(self, const double* state, double* torques) noexcept nogil:
        """The torques for a state, by the model's own masses, rotor inertias, dampers and springs."""
        cdef int j, n = self.bodies.n_joints
        for j in range(n):
            self.bodies.qpos[self.bodies.position_index[j]] = state[j]
            self.bodies.qvel[self.bodies.velocity_index[j]] = state[n + j]
            self.qacc[self.bodies.velocity_index[j]] = state[2 * n + j]
        self.bodies.place_followers()
        self.bodies.follow(&self.qacc[0])
        self.mj_inverse(self.bodies.native_model, self.bodies.native_data)
        self.bodies.gather(&self.qfrc_inverse[0], torques)

    cdef void regress(self, const double* state, double* regressor) noexcept nogil:
        """Fill n_joints × n_parameters, so that torques = regressor × parameters. It uses the geometry alone."""
        cdef int j, link, n = self.bodies.n_joints
        cdef double* terms
        self.torques(state, &self.scratch[0])
        self.mj_rnePostConstraint(self.bodies.native_model, self.bodies.native_data)
        memset(regressor, 0, n * self.n_parameters * sizeof(double))
        for link in range(self.links.shape[0]):
            self.regress_link(link, regressor + PER_LINK * link)
        for j in range(n):
            terms = regressor + j * self.n_parameters + PER_LINK * self.links.shape[0] + PER_JOINT * j
            terms[0], terms[1], terms[3], terms[4] = state[2 * n + j], state[n + j], 1, state[3 * n + j]
            terms[2] = tanh(state[n + j] / self.friction_speeds[j])

    cdef void regress_link(self, int link, double* regressor) noexcept nogil:
        """MuJoCo's spatial vectors have the turning part first, and refer to the tree's centre of mass."""
        cdef int j, dof, body = self.links[link]
        cdef const double* axes = &self.axes[body, 0]
        cdef Vector origin = vector(&self.origins[body, 0]), centre = vector(&self.references[self.roots[link], 0])
        cdef Vector arm = Vector(x=origin.x - centre.x, y=origin.y - centre.y, z=origin.z - centre.z)
        cdef Vector spin = vector(&self.velocities[body, 0]), spin_up = vector(&self.accelerations[body, 0])
        cdef Vector velocity = add(vector(&self.velocities[body, 3]), cross(spin, arm))
        cdef Vector acceleration = add(vector(&self.accelerations[body, 3]), cross(spin_up, arm))
        cdef Vector turn, slide, moment
        cdef double* terms
        acceleration = into(axes, add(acceleration, cross(spin, velocity)))  # Gravity is part of it.
        spin, spin_up = into(axes, spin), into(axes, spin_up)
        for j in range(self.dofs.shape[0]):
            if not self.carries[j, link]:
                continue
            dof, terms = self.dofs[j], regressor + self.leaders[j] * self.n_parameters
            turn = scale(self.multipliers[j], vector(&self.motions[dof, 0]))
            slide = into(axes, add(scale(self.multipliers[j], vector(&self.motions[dof, 3])), cross(turn, arm)))
            turn = into(axes, turn)
            moment = add(add(cross(slide, spin_up), cross(spin, cross(spin, slide))), cross(acceleration, turn))
            terms[0] += slide.x * acceleration.x + slide.y * acceleration.y + slide.z * acceleration.z
            terms[1] += moment.x
            terms[2] += moment.y
            terms[3] += moment.z
            add_inertia_terms(terms + 4, turn, spin_up)
            add_inertia_terms(terms + 4, cross(turn, spin), spin)

    def evaluate(self, state):
        """The model's own torques, and the regressor."""
        cdef int n = self.bodies.n_joints
        cdef const double[::1] values = np.ascontiguousarray(state, dtype=float).reshape(STATE_PARTS * n)
        cdef double[:, ::1] regressor = np.empty((n, self.n_parameters))
        self.regress(&values[0], &regressor[0, 0])
        return np.array(self.scratch), np.asarray(regressor)
