"""The simulated machine: MuJoCo's rigid bodies, driven by our actuators."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free

from hil.bodies cimport mujoco_function
from hil_drivers.mock.actuator cimport Actuator, advance, preload
from hil_drivers.mock.faults cimport LOST_SUPPLY, PAYLOAD

import math

import mujoco
import numpy as np

from hil.mock.design import design_actuator, least_inertia
from hil.mock.linkages import close_loops

LONGEST_STEP_S = 0.0003  # Under a third of the quickest default lag, the current's. Shorter steps only cost time.
FEWEST_STEPS = 4  # In a period. Replies leave at the end of a step, and must arrive before the next cycle.
PAYLOAD_BODY = "the mock's payload"
# Of the leader's least inertia. It keeps a massless mimic joint's equations well conditioned.
FOLLOWER_INERTIA_SHARE = 0.01

cdef double SUPPLY_LAG_S = 0.05  # The lines' own volume holds some pressure, so a lost supply is no step.
cdef double GRASP_LAG_S = 0.05  # A load is taken up quickly, but not within one step.
cdef int N_SAMPLED_POSES = 30  # The least inertia is needed only roughly: the steps have a wide margin of stability.


cdef class MujocoPlant(Plant):
    def __init__(self, setup, faults, rng):
        rig = setup.rig
        self.joint_names = tuple(rig.joint_names)
        # A mocked rig's host reads the same file and reports on it, perhaps from another process.
        self.bodies = Bodies(rig.model_file, PAYLOAD_BODY, warn=not rig.is_mock)
        self.payload_kg = self.bodies.model.body(PAYLOAD_BODY).mass
        self.faults = faults
        self.supply = 1
        # A whole number of steps in a period, so that the virtual clock can stop on each deadline.
        self.step_s = 1 / rig.rate_hz / max(math.ceil(1 / rig.rate_hz / LONGEST_STEP_S), FEWEST_STEPS)
        self.actuators = <Actuator*>PyMem_Calloc(len(rig.joints), sizeof(Actuator))
        if self.actuators == NULL:
            raise MemoryError
        model, data = self.bodies.model, self.bodies.data
        model.opt.timestep = self.step_s
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
        # Links from a URDF often overlap, and the file's own actuators would fight ours.
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT | mujoco.mjtDisableBit.mjDSBL_ACTUATION
        dofs = np.asarray(self.bodies.velocity_index)
        floors = [least_inertia(joint, setup.settings, self.step_s) for joint in setup.joints]
        model.dof_armature[dofs] = np.maximum(model.dof_armature[dofs], floors)
        self._stiffen_linkages(dofs, floors)
        mujoco.mj_setConst(model, data)
        offsets = [joint.settings.encoder_offset for joint in setup.joints]
        if self.bodies.closed_loop:
            close_loops(model, data, np.asarray(self.bodies.position_index), dofs, rig.home + offsets)
        data.qpos[np.asarray(self.bodies.position_index)] = rig.home + offsets
        self.bodies.place_followers()
        mujoco.mj_forward(model, data)
        self.sense()
        cdef double[::1] loads = np.empty(len(dofs)), model_loads = data.qfrc_bias - data.qfrc_passive
        self.bodies.gather(&model_loads[0], &loads[0])

        for j, (joint, inertia) in enumerate(zip(setup.joints, self._lightest_inertias(rig, dofs))):
            self.actuators[<int>j].design = design_actuator(joint, setup.settings, inertia, self.step_s, rng)
            self.actuators[<int>j].noise = rng.integers(2**63)
            preload(&self.actuators[<int>j], loads[<int>j])
        for _ in range(round(setup.settings.rested_s / self.step_s)):
            self.step(0)

    def __dealloc__(self):
        PyMem_Free(self.actuators)

    def body(self, name, key):
        return self.bodies.body(name, key)

    cdef void read_hand(self, double* position_m) noexcept nogil:
        self.bodies.read_hand(position_m)

    cdef void* physics_function(self, str name) except NULL:
        return mujoco_function(name)

    def _stiffen_linkages(self, dofs, floors):
        """Make the equalities of mimic joints, which are the model's last, as rigid as MuJoCo allows."""
        model, followers = self.bodies.model, np.asarray(self.bodies.followers)
        model.eq_solref[model.neq - len(followers):] = 2 * self.step_s, 1
        model.eq_solimp[model.neq - len(followers):, :2] = mujoco.mjMAXIMP
        for multiplier, _, leader, _, dof in followers:
            least = FOLLOWER_INERTIA_SHARE * floors[leader] / max(multiplier**2, 1)
            model.dof_armature[dof] = max(model.dof_armature[dof], least)
            # Damping is integrated after the constraints are solved, so it must act on the leader.
            model.dof_damping[dofs[leader]] += multiplier**2 * model.dof_damping[dof]
            model.dof_damping[dof] = 0

    def _lightest_inertias(self, rig, dofs):
        """The least that each joint feels with its neighbours free, over poses from all over its range."""
        model, data = self.bodies.model, mujoco.MjData(self.bodies.model)
        low, high = np.array([joint.position_limits for joint in rig.joints]).T
        mobilities = np.zeros(len(dofs))
        followers = np.asarray(self.bodies.followers)
        leaders = np.asarray(self.bodies.position_index)[followers["leader"]]
        linkages = np.eye(model.nv)[followers["velocity_index"]]  # Each row times the velocities is zero.
        linkages[np.arange(len(followers)), dofs[followers["leader"]]] = -followers["multiplier"]
        sampled = np.random.default_rng(0).uniform(low, high, (N_SAMPLED_POSES, len(dofs)))
        for pose in (rig.home, np.clip(0, low, high), *sampled):
            data.qpos[np.asarray(self.bodies.position_index)] = pose
            data.qpos[followers["position_index"]] = followers["multiplier"] * data.qpos[leaders] + followers["offset"]
            mujoco.mj_forward(model, data)
            inverse = np.zeros((model.nv, model.nv))
            mujoco.mj_solveM(model, data, inverse, np.eye(model.nv))
            yielding = linkages @ inverse
            inverse -= yielding.T @ np.linalg.solve(yielding @ linkages.T, yielding)
            mobilities = np.maximum(mobilities, np.diag(inverse)[dofs])
        return 1 / mobilities

    cdef void sense(self) noexcept nogil:
        cdef int j
        for j in range(self.bodies.n_joints):
            self.actuators[j].position = self.bodies.qpos[self.bodies.position_index[j]]
            self.actuators[j].velocity = self.bodies.qvel[self.bodies.velocity_index[j]]

    cdef void step(self, double now_s) noexcept nogil:
        cdef double pumped = 0 if self.faults.is_on(LOST_SUPPLY, now_s) else 1
        cdef double held_kg = self.faults.amount(PAYLOAD) if self.faults.is_on(PAYLOAD, now_s) else 0
        cdef int j
        self.payload_kg[0] += (held_kg - self.payload_kg[0]) * self.step_s / GRASP_LAG_S
        self.supply += (pumped - self.supply) * self.step_s / SUPPLY_LAG_S
        for j in range(self.bodies.n_joints):
            self.bodies.qfrc_applied[self.bodies.velocity_index[j]] = advance(
                &self.actuators[j], self.supply, self.step_s
            )
        self.bodies.mj_step(self.bodies.native_model, self.bodies.native_data)
        self.sense()
