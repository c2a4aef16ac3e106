"""Puts the passive joints of closed loops where the driven ones need them."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

N_STEPS = 50  # From the file's pose. In such short ones a linkage stays on the branch that it was drawn on.
N_CORRECTIONS = 3  # Newton's, after each step.
LONGEST_STEP = 0.2  # In rad. Near a dead centre, a whole correction would fling the links round.
SINGULAR = 1e-6  # A planar loop has constraints that no joint acts on.


def close_loops(
    model: Any, data: Any, places: NDArray[np.intc], dofs: NDArray[np.intc], pose: NDArray[np.float64]
) -> None:
    """Move the driven joints, at `places` in qpos and `dofs` in qvel, to `pose`. Equalities move the others."""
    others, layout = np.setdiff1d(range(model.nv), dofs), model.opt.jacobian
    model.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    compliances = 1 / np.sqrt(1 + model.jnt_stiffness[model.dof_jntid[others]])  # Stiff springs give least.
    is_sprung = (model.jnt_stiffness[model.dof_jntid] > 0) & np.isin(range(model.nv), others)
    has_stops = (model.jnt_limited != 0) & (model.jnt_type != int(mujoco.mjtJoint.mjJNT_BALL))
    has_stops &= np.isin(model.jnt_dofadr, others)
    stopped = model.jnt_qposadr[has_stops]
    data.qpos[:] = model.qpos0
    for step in np.linspace(data.qpos[places], pose, N_STEPS):
        data.qpos[places] = step
        for _ in range(N_CORRECTIONS):
            mujoco.mj_fwdPosition(model, data)
            # Springs go back to rest as far as the loops let them, or they would let go with a jolt.
            jacobian, change = data.efc_J.reshape(-1, model.nv)[: data.ne], np.zeros(model.nv)
            mujoco.mj_differentiatePos(model, change, 1, data.qpos, model.qpos_spring)
            change *= is_sprung
            gaps = data.efc_pos[: data.ne] + jacobian @ change
            change[others] -= (
                compliances * np.linalg.lstsq(jacobian[:, others] * compliances, gaps, rcond=SINGULAR)[0]
            )
            mujoco.mj_integratePos(model, data.qpos, change, LONGEST_STEP / max(LONGEST_STEP, *abs(change)))
            data.qpos[stopped] = np.clip(data.qpos[stopped], *model.jnt_range[has_stops].T)
    model.opt.jacobian = layout
