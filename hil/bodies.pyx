"""The robot's rigid bodies, from an MJCF or URDF file.

MuJoCo's functions are found at run time and its arrays are reached through NumPy, so this module needs
none of its headers and is not tied to one release of it.
"""

import ctypes
from functools import partial
from pathlib import Path

import mujoco
import numpy as np

MAX_MODEL_BYTES = 64 * 2**20

_library = ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("libmujoco.so*"))))


cdef void* mujoco_function(str name) except NULL:
    return <void*><size_t>ctypes.cast(getattr(_library, name), ctypes.c_void_p).value


def load_model(path, prepare=None):
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise ValueError(f"{path} is larger than {MAX_MODEL_BYTES // 2**20} MiB")
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        spec.compiler.fusestatic = False  # A URDF's tool frame is usually a fixed link.
        if prepare:
            prepare(spec, spec.compile())
        return spec.compile()
    except ValueError as error:
        raise ValueError(f"model: {path} is not a valid MJCF or URDF file: {error}") from error


def _find_joint(model, name, is_slide):
    if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, name) < 0:
        names = ", ".join(model.joint(i).name for i in range(model.njnt))
        raise ValueError(f"joints.{name}: the model has no joint of this name; it has {names}")
    found = mujoco.mjtJoint(model.joint(name).type[0]).name.removeprefix("mjJNT_").lower()
    if found != ("slide" if is_slide else "hinge"):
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


def _add_to_hand(rig, name, spec, model):
    last = rig.joints[len(rig.joints) - 1]
    body, offset = _find_hand(model, rig.hand, _find_joint(model, last.name, last.kind == "slide"))
    holder = next(part for part in spec.bodies if part.id == body)
    holder.add_body(name=name, pos=offset, ipos=np.zeros(3), explicitinertial=True)


cdef class Bodies:
    def __init__(self, rig, payload=None):
        """`payload` names a body to add at the hand, with no mass."""
        if rig.model is None:
            raise ValueError("model: the mock and this task need one; give the path of an MJCF or URDF file")
        self.model = load_model(rig.model, payload and partial(_add_to_hand, rig, payload))
        self.data = mujoco.MjData(self.model)
        self.native_model = <void*><size_t>self.model._address
        self.native_data = <void*><size_t>self.data._address
        self.mj_step = <Pass>mujoco_function("mj_step")
        self.mj_kinematics = <Pass>mujoco_function("mj_kinematics")
        self.mj_comPos = <Pass>mujoco_function("mj_comPos")
        self.mj_jac = <PointJacobian>mujoco_function("mj_jac")
        joints = [_find_joint(self.model, joint.name, joint.kind == "slide") for joint in rig.joints]
        self.n_joints = len(joints)
        self.position_index = np.array([joint.qposadr[0] for joint in joints], dtype=np.intc)
        self.velocity_index = np.array([joint.dofadr[0] for joint in joints], dtype=np.intc)
        self.qpos, self.qvel, self.qfrc_applied = self.data.qpos, self.data.qvel, self.data.qfrc_applied
        self.hand_body, self.hand_offset = _find_hand(self.model, rig.hand, joints[self.n_joints - 1])
        self.hand_origin, self.hand_axes = self.data.xpos[self.hand_body], self.data.xmat[self.hand_body]
        self.full_jacobian = np.zeros((3, self.model.nv))

    cdef void place_hand(self, const double* position, double* hand) noexcept nogil:
        cdef int i
        for i in range(self.n_joints):
            self.qpos[self.position_index[i]] = position[i]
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
        cdef int i, j
        self.mj_comPos(self.native_model, self.native_data)
        self.mj_jac(self.native_model, self.native_data, &self.full_jacobian[0, 0], NULL, point, body)
        for i in range(3):
            for j in range(self.n_joints):
                jacobian[i * self.n_joints + j] = self.full_jacobian[i, self.velocity_index[j]]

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
