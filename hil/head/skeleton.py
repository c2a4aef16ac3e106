"""A model's hinges and frames while every joint of the rig is at zero, in the model's base frame."""

from difflib import get_close_matches
from typing import Any, NamedTuple

import mujoco
import numpy as np

from hil.description.reader import read_description
from hil.description.source import ModelFile
from hil_calib.rotation import Floats


class Hinge(NamedTuple):
    name: str
    joint: int  # The rig's joint that turns it: itself, or the one that it mimics.
    axis: Floats  # Its length is the turn for one radian of that joint.
    anchor_m: Floats
    body: int
    inertia_kg_m2: float  # Of all that it turns, as the rig's joint feels it.


class Skeleton:
    def __init__(self, source: ModelFile) -> None:
        if source.path is None:
            raise ValueError("model: missing; a sensor's body is a link of it")
        self._description = description = read_description(source.path, [name for name, _ in source.joints])
        self._model = model = description.model
        self._data = data = mujoco.MjData(model)
        self.place(np.zeros(len(source.joints)))
        drivers = {model.joint(name).id: (joint, 1.0) for joint, (name, _) in enumerate(source.joints)}
        for follower, leader, multiplier, _ in description.followers:
            if leader:
                drivers[model.joint(follower).id] = drivers[model.joint(leader).id][0], multiplier
        # MuJoCo numbers a joint after all those that carry it.
        self.hinges = [
            Hinge(
                model.joint(index).name,
                joint,
                ratio * data.xaxis[index],
                data.xanchor[index].copy(),
                int(model.jnt_bodyid[index]),
                ratio**2 * model.dof_M0[model.jnt_dofadr[index]],
            )
            for index, (joint, ratio) in sorted(drivers.items())
            if model.jnt_type[index] == mujoco.mjtJoint.mjJNT_HINGE
        ]

    def place(self, positions: Floats) -> None:
        """Move the frames. The hinges stay as they were at zero."""
        angles = dict(zip(self._description.joints, positions, strict=True))
        for follower, leader, multiplier, offset in self._description.followers:
            angles[follower] = offset + (multiplier * angles[leader] if leader else 0)
        for name, angle in angles.items():
            self._data.joint(name).qpos[0] = angle
        mujoco.mj_kinematics(self._model, self._data)

    def carrying(self, body: int) -> list[Hinge]:
        """The hinges that turn this body, from the base outwards."""
        ancestors = set()
        while body:
            ancestors.add(body)
            body = int(self._model.body_parentid[body])
        return [hinge for hinge in self.hinges if hinge.body in ancestors]

    def body(self, body: int) -> Any:
        """With its name, xpos and xmat."""
        return self._data.body(body)

    def frame(self, name: str, key: str) -> tuple[int, Floats]:
        """The body that has a link's or a site's frame, and that frame's axes as columns."""
        if mujoco.mj_name2id(self._model, mujoco.mjtObj.mjOBJ_SITE, name) >= 0:
            return int(self._model.site(name).bodyid[0]), self._data.site(name).xmat.reshape(3, 3).copy()
        if mujoco.mj_name2id(self._model, mujoco.mjtObj.mjOBJ_BODY, name) < 0:
            links = get_close_matches(
                name, [self.body(body).name for body in range(1, self._model.nbody)], 5, 0
            )
            raise ValueError(
                f"{key}: the model has no link or site named {name!r}; the nearest are {', '.join(links)}"
            )
        body = self._data.body(name)
        return body.id, body.xmat.reshape(3, 3).copy()
