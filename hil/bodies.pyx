"""The robot's rigid bodies, from an MJCF or URDF file.

MuJoCo's functions are found at run time and its arrays are reached through NumPy, so this module needs
none of its headers. Only the private `_address` leads to its structs, so pyproject.toml bounds its version.
"""

import ctypes
from pathlib import Path

import mujoco
import numpy as np

from hil.description.reader import read_description

cdef Follower _follower
FOLLOWER_DTYPE = np.asarray(<Follower[:1]>&_follower).dtype

_library = ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("libmujoco.so*"))))


cdef void* mujoco_function(str name) except NULL:
    return <void*><size_t>ctypes.cast(getattr(_library, name), ctypes.c_void_p).value


def _find_joint(model, name, kind):
    found = mujoco.mjtJoint(model.joint(name).type[0]).name.removeprefix("mjJNT_").lower()
    if found != kind:
        raise ValueError(f"joints.{name}.kind: in the model it is a {found} joint; make the two agree")
    return model.joint(name)


def _find_hand(model, name, last_joint):
    if name is None:
        return last_joint.bodyid[0], model.body_ipos[last_joint.bodyid[0]]
    if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, name) >= 0:
        return model.site(name).bodyid[0], model.site(name).pos
    if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name) >= 0:
        return model.body(name).id, np.zeros(3)
    raise ValueError(f"hand: the model has no site or body named {name!r}")


def _tabulate_followers(description):
    rows = []
    for name, leader, multiplier, offset in description.followers:
        joint = description.model.joint(name)
        index = description.joints.index(leader) if leader else 0  # The multiplier is then zero.
        row = {
            "multiplier": multiplier, "offset": offset, "leader": index,
            "position_index": joint.qposadr[0], "velocity_index": joint.dofadr[0],
        }
        rows.append(tuple([row[field] for field in FOLLOWER_DTYPE.names]))
    return np.array(rows, FOLLOWER_DTYPE)


def _add_payload(description, name, body, offset):
    holder = next(part for part in description.spec.bodies if part.id == body)
    holder.add_body(name=name, pos=offset, ipos=np.zeros(3), explicitinertial=True)
    return description.spec.compile()


cdef class Bodies:
    def __init__(self, source, payload=None, *, warn=True):
        """`payload` names a body to add at the hand, with no mass. `warn` reports what was mended in the file."""
        if source.path is None:
            raise ValueError("model: the mock and this task need one; give the path of an MJCF or URDF file")
        description = read_description(source.path, [name for name, _ in source.joints], source.transmissions)
        self.model, self.closed_loop = description.model, description.closed_loop
        joints = [_find_joint(self.model, name, kind) for name, kind in source.joints]
        self.n_joints = len(joints)
        last = source.joints[self.n_joints - 1][0]
        if payload:
            hand = _find_hand(self.model, source.hand, self.model.joint(last))
            self.model = _add_payload(description, payload, *hand)
        self.data = mujoco.MjData(self.model)
        self.native_model = <void*><size_t>self.model._address
        self.native_data = <void*><size_t>self.data._address
        self.mj_step = <Pass>mujoco_function("mj_step")
        self.mj_kinematics = <Pass>mujoco_function("mj_kinematics")
        self.mj_comPos = <Pass>mujoco_function("mj_comPos")
        self.mj_jac = <PointJacobian>mujoco_function("mj_jac")
        self.position_index = np.array([joint.qposadr[0] for joint in joints], dtype=np.intc)
        self.velocity_index = np.array([joint.dofadr[0] for joint in joints], dtype=np.intc)
        self.followers = _tabulate_followers(description)
        self.qpos, self.qvel, self.qfrc_applied = self.data.qpos, self.data.qvel, self.data.qfrc_applied
        self.hand_body, self.hand_offset = _find_hand(self.model, source.hand, self.model.joint(last))
        self.hand_origin, self.hand_axes = self.data.xpos[self.hand_body], self.data.xmat[self.hand_body]
        self.full_jacobian = np.zeros((3, self.model.nv))
        if warn:
            description.notes.warn(source.path)

    cdef void follow(self, double* rates) noexcept nogil:
        """Among the model's velocities or accelerations, set the mimic joints' from their leaders'."""
        cdef Follower* follower
        cdef Py_ssize_t i
        for i in range(self.followers.shape[0]):
            follower = &self.followers[i]
            rates[follower.velocity_index] = follower.multiplier * rates[self.velocity_index[follower.leader]]

    cdef void place_followers(self) noexcept nogil:
        """Set the mimic joints' positions and velocities from their leaders'."""
        cdef Follower* follower
        cdef Py_ssize_t i
        for i in range(self.followers.shape[0]):
            follower = &self.followers[i]
            self.qpos[follower.position_index] = (
                follower.multiplier * self.qpos[self.position_index[follower.leader]] + follower.offset
            )
        self.follow(&self.qvel[0])

    cdef void gather(self, const double* of_dofs, double* of_joints) noexcept nogil:
        """Turn the model's torques, or a row of its Jacobian, into the rig's. A leader bears its followers' share."""
        cdef Follower* follower
        cdef Py_ssize_t i
        for i in range(self.n_joints):
            of_joints[i] = of_dofs[self.velocity_index[i]]
        for i in range(self.followers.shape[0]):
            follower = &self.followers[i]
            of_joints[follower.leader] += follower.multiplier * of_dofs[follower.velocity_index]

    cdef void place_hand(self, const double* position, double* hand) noexcept nogil:
        cdef int i
        for i in range(self.n_joints):
            self.qpos[self.position_index[i]] = position[i]
        self.place_followers()
        self.mj_kinematics(self.native_model, self.native_data)
        self.read_hand(hand)

    cdef void read_hand(self, double* hand) noexcept nogil:
        cdef int i, k
        for i in range(3):
            hand[i] = self.hand_origin[i]
            for k in range(3):
                hand[i] += self.hand_axes[3 * i + k] * self.hand_offset[k]

    cdef void point_jacobian(self, const double* point, int body, double* jacobian) noexcept nogil:
        """Fill 3 × n_joints, row by row, for the pose of the last place_hand()."""
        cdef int i
        self.mj_comPos(self.native_model, self.native_data)
        self.mj_jac(self.native_model, self.native_data, &self.full_jacobian[0, 0], NULL, point, body)
        for i in range(3):
            self.gather(&self.full_jacobian[i, 0], jacobian + i * self.n_joints)

    def body(self, name, key):
        """A body's live pose: the hand's if there is no name. `key` is where the rig file names it."""
        if name is not None and mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_BODY, name) < 0:
            names = ", ".join(self.model.body(i).name for i in range(1, self.model.nbody))
            raise ValueError(f"{key}: the model has no body named {name!r}; it has {names}")
        return self.data.body(self.hand_body if name is None else name)

    def hands(self, positions):
        """The hand's place and its Jacobian for each row of joint positions."""
        cdef const double[:, ::1] rows = np.ascontiguousarray(positions, dtype=float).reshape(-1, self.n_joints)
        cdef double[:, ::1] hands = np.empty((rows.shape[0], 3))
        cdef double[:, :, ::1] jacobians = np.empty((rows.shape[0], 3, self.n_joints))
        cdef Py_ssize_t i
        for i in range(rows.shape[0]):
            self.place_hand(&rows[i, 0], &hands[i, 0])
            self.point_jacobian(&hands[i, 0], self.hand_body, &jacobians[i, 0, 0])
        return np.asarray(hands), np.asarray(jacobians)
