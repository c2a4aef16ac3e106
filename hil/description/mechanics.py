"""A model's inertia and weight in a pose, as its driven joints feel them."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from hil.description.reader import Description

Floats = NDArray[np.float64]


class Mechanics:
    """Call `place`, and then ask. Passive joints stand where the file puts them."""

    def __init__(self, description: Description) -> None:
        self.model: Any = description.model
        self.data: Any = mujoco.MjData(self.model)
        names = description.joints
        rows = [(name, name, 1.0, 0.0) for name in names] + list(description.followers)
        placed = [self.model.joint(row[0]) for row in rows]
        self._places = [joint.qposadr[0] for joint in placed]
        self._dofs = [joint.dofadr[0] for joint in placed]
        self._offsets = np.array([row[3] for row in rows])
        self._ratios = np.zeros((self.model.nv, len(names)))  # From the joints' velocities to the model's.
        self._ratios[self._dofs] = [ratio * np.equal(names, leader or "") for _, leader, ratio, _ in rows]
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT

    def place(self, pose: Floats) -> None:
        self.data.qpos[self._places] = self._ratios[self._dofs] @ pose + self._offsets
        mujoco.mj_fwdPosition(self.model, self.data)
        mujoco.mj_fwdVelocity(self.model, self.data)

    def load(self) -> Floats:
        """The torques that keep it still."""
        return np.asarray((self.data.qfrc_bias - self.data.qfrc_passive) @ self._ratios)

    def inertia(self, *, passive_gives_way: bool = False) -> Floats:
        """The matrix that turns the joints' accelerations into torques."""
        whole = np.empty((self.model.nv, self.model.nv))
        mujoco.mj_fullM(self.model, self.data, whole)
        if passive_gives_way:
            free = np.setdiff1d(range(self.model.nv), self._dofs)
            whole -= whole[:, free] @ np.linalg.solve(whole[np.ix_(free, free)], whole[free])
        return np.asarray(self._ratios.T @ whole @ self._ratios)

    def jacobian(self, body: int, point_m: Floats) -> Floats:
        """Of a point that moves with the body, and is given in the world."""
        whole = np.empty((3, self.model.nv))
        mujoco.mj_jac(self.model, self.data, whole, None, point_m, body)
        return np.asarray(whole @ self._ratios)
