"""The hand's pose and its Jacobian, in the axes of the model's world."""

cimport cython

import mujoco
import numpy as np


@cython.final
cdef class Hand:
    """It has working memory, so each thread needs its own."""

    def __init__(self, source):
        self.bodies = Bodies(source, warn=False)
        if self.bodies.closed_loop:
            raise ValueError(f"{source.key}: the hand's pose is not known, since the model has a closed loop")
        model, data = self.bodies.model, self.bodies.data
        site = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, source.hand) if source.hand else -1
        self.axes = data.site_xmat[site] if site >= 0 else data.xmat[self.bodies.hand_body]
        self.n_joints, self.full_jacobian = self.bodies.n_joints, np.zeros((6, model.nv))

    cdef void place(self, const double* position, double* place, double* axes) noexcept nogil:
        cdef int i
        self.bodies.place_hand(position, place)
        for i in range(9):
            axes[i] = self.axes[i]

    cdef void differentiate(self, const double* place, double* jacobian, Py_ssize_t stride) noexcept nogil:
        """After place(): three rows for the hand's velocity, and three for its spin."""
        cdef int i
        self.bodies.mj_comPos(self.bodies.native_model, self.bodies.native_data)
        self.bodies.mj_jac(
            self.bodies.native_model, self.bodies.native_data, &self.full_jacobian[0, 0], &self.full_jacobian[3, 0],
            place, self.bodies.hand_body,
        )
        for i in range(6):
            self.bodies.gather(&self.full_jacobian[i, 0], jacobian + i * stride)

    def at(self, position):
        """The hand's place, its rotation matrix and its Jacobian, for these joint positions."""
        cdef const double[::1] joints = np.ascontiguousarray(position, float).reshape(self.n_joints)
        place, axes, jacobian = np.empty(3), np.empty((3, 3)), np.empty((6, self.n_joints))
        cdef double[::1] place_view = place
        cdef double[:, ::1] axes_view = axes, jacobian_view = jacobian
        self.place(&joints[0], &place_view[0], &axes_view[0, 0])
        self.differentiate(&place_view[0], &jacobian_view[0, 0], self.n_joints)
        return place, axes, jacobian
