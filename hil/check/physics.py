"""What the model file expects of each joint in a pose."""

from typing import NamedTuple

import mujoco
import numpy as np

from hil.core.axes import Array
from hil.description.reader import read_description
from hil.rig.schema import Rig

# A motor that the file leaves out may take this long from rest to the speed limit at the torque limit.
# A UR10e's take 0.04 to 0.09 s.
ROTOR_SPIN_UP_S = 0.15
# Of the range. A joint without a range in the file may rest this far beyond the rig's limits.
ROOM_BEYOND_LIMITS = 0.25


class Expected(NamedTuple):
    """Each has a value for every joint."""

    load: Array  # The torque that keeps it still.
    least_inertia: Array  # With the joints that have no brake giving way.
    inertia: Array  # With all others locked.
    rotor: Array  # The most inertia that the file may have left out.


class Physics:
    """The model's joints are the rig's and those that mimic them."""

    def __init__(self, rig: Rig) -> None:
        limits = rig.limits()
        low, high = limits["position_low"], limits["position_high"]
        self.ranges = np.column_stack([low, high]) + ROOM_BEYOND_LIMITS * np.outer(high - low, [-1, 1])
        self.has_dynamics = False
        if rig.model is None:
            return
        description = read_description(rig.model, rig.joint_names)
        self._model, self._data = description.model, mujoco.MjData(description.model)
        self.has_dynamics = not description.closed_loop
        self._joints = [self._model.joint(name) for name in rig.joint_names]
        self._ratios, self._offsets = np.zeros((self._model.nv, len(rig.joints))), np.zeros(self._model.nv)
        for j, joint in enumerate(self._joints):
            self._ratios[joint.dofadr[0], j] = 1
            if joint.limited[0]:
                self.ranges[j] = min(joint.range[0], low[j]), max(joint.range[1], high[j])
        for name, leader, multiplier, offset in description.followers:
            dof = self._model.joint(name).dofadr[0]
            self._offsets[dof] = offset
            if leader:
                self._ratios[dof, rig.joint_names.index(leader)] = multiplier
        lacks_rotor = [
            each.drive.has_rotor and not joint.armature[0]
            for each, joint in zip(rig.joints, self._joints, strict=True)
        ]
        self._rotors = ROTOR_SPIN_UP_S * limits["torque"] / limits["speed"] * lacks_rotor
        self._is_free = ~limits["holds_when_disabled"].astype(bool)

    def _place(self, pose: Array) -> None:
        self._data.qpos[self._model.jnt_qposadr[self._model.dof_jntid]] = self._ratios @ pose + self._offsets
        mujoco.mj_fwdPosition(self._model, self._data)
        mujoco.mj_fwdVelocity(self._model, self._data)

    def expect(self, pose: Array) -> Expected | None:
        """None without a model, or with one whose loops only a simulation can close."""
        if not self.has_dynamics:
            return None
        self._place(pose)
        moved = np.empty_like(self._ratios.T, order="C")
        for column, row in zip(self._ratios.T.copy(), moved, strict=True):
            mujoco.mj_mulM(self._model, self._data, row, column)
        mass, free = moved @ self._ratios, self._is_free
        mobility = np.linalg.inv(mass[np.ix_(free, free)])
        inertia = np.diag(mass)
        least = inertia - np.einsum("ja,ab,jb->j", mass[:, free], mobility, mass[:, free])
        least[free] = 1 / np.diag(mobility)
        load = (self._data.qfrc_bias - self._data.qfrc_passive) @ self._ratios
        return Expected(load, least, inertia, self._rotors)

    def axis(self, joint: int, pose: Array) -> Array | None:
        """The joint's axis in the model's base frame."""
        if not self.has_dynamics:
            return None
        self._place(pose)
        return np.array(self._data.xaxis[self._joints[joint].id])
