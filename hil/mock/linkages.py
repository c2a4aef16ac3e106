"""Puts the passive joints of closed loops where the driven ones need them."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

N_STEPS = 50  # From the file's pose. In such short ones a linkage stays on the branch that it was drawn on.
N_CORRECTIONS = 3  # Newton's, after each step.
SINGULAR = 1e-6  # A planar loop has constraints that no joint acts on.


def close_loops(
    model: Any, data: Any, places: NDArray[np.intc], dofs: NDArray[np.intc], pose: NDArray[np.float64]
) -> None:
    """Move the driven joints, at `places` in qpos and `dofs` in qvel, to `pose`. Equalities move the others."""
    others, layout = np.setdiff1d(range(model.nv), dofs), model.opt.jacobian
    model.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    compliances = 1 / np.sqrt(1 + model.jnt_stiffness[model.dof_jntid[others]])  # Stiff springs give least.
    data.qpos[:] = model.qpos0
    for step in np.linspace(data.qpos[places], pose, N_STEPS):
        data.qpos[places] = step
        for _ in range(N_CORRECTIONS):
            mujoco.mj_fwdPosition(model, data)
            jacobian, change = data.efc_J.reshape(-1, model.nv)[: data.ne, others], np.zeros(model.nv)
            change[others] = (
                compliances
                * np.linalg.lstsq(jacobian * compliances, -data.efc_pos[: data.ne], rcond=SINGULAR)[0]
            )
            mujoco.mj_integratePos(model, data.qpos, change, 1)
    model.opt.jacobian = layout
