"""Whether poses keep a robot's links clear of each other and of the floor."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from hil.description.reader import read_description, read_shapes

Floats = NDArray[np.float64]
Pair = tuple[int, int]

MARGIN = 0.04  # Of the reach, so some 4 cm on an arm: what it may stray from its path while its model is still poor.
LINK_RADIUS = 0.05  # Of the reach, where the file gives no shape. Industrial arms have about this.
OVERLAP = 0.1  # Of the margin: how much deeper two shapes may go that overlap even at home.
FLOOR = -1  # In place of a part.


class Clearance:
    """A part is all that one joint moves rigidly. Parts that share a joint are left to that joint's limits.

    The floor is the plane z = 0, unless a moving part is well below that at home.
    """

    def __init__(self, path: Path, joints: list[str], home: Floats) -> None:
        spec, lacking_shapes = read_shapes(path)
        followers = read_description(path, joints).followers
        self._model = model = spec.compile()
        self._data = mujoco.MjData(model)
        placed = [model.joint(name) for name in (*joints, *(coupling.follower for coupling in followers))]
        self._placed = [joint.qposadr[0] for joint in placed]
        self._moved_bodies = np.array([joint.bodyid[0] for joint in placed])
        self._multipliers = np.vstack(
            [np.eye(len(joints)), *(c.multiplier * np.equal(joints, c.leader or "") for c in followers)]
        )
        self._offsets = np.append(np.zeros(len(joints)), [coupling.offset for coupling in followers])
        self._part = list(range(model.nbody))  # Each body's, named by its first body.
        for body in np.setdiff1d(range(1, model.nbody), self._moved_bodies[self._multipliers.any(axis=1)]):
            self._part[body] = self._part[model.body_parentid[body]]

        self._place(home)
        reach_m = self._reach_m()
        self.margin_m = MARGIN * reach_m
        self._add_shapes(spec, lacking_shapes, LINK_RADIUS * reach_m)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._least_m = self._allowances(home)
        if any(first == FLOOR and least_m < -self.margin_m for (first, _), least_m in self._least_m.items()):
            self._least_m |= {(FLOOR, part): -np.inf for part in self._part}

    def first_conflict(self, poses: Floats) -> NDArray[np.bool_] | None:
        """For the first two parts that come too close in these rows, which joints move one against the other."""
        for pose in poses:
            for (first, second), distance_m in self._near(pose):
                if distance_m < self._least_m.get((first, second), self.margin_m):
                    between = self._chain(first) ^ self._chain(second)
                    return np.any(self._multipliers[np.isin(self._moved_bodies, list(between))], axis=0)
        return None

    def _chain(self, part: int) -> set[int]:
        return {part, *self._chain(self._parent(part))} if part > 0 else set()

    def _place(self, pose: Floats) -> None:
        self._data.qpos[self._placed] = self._multipliers @ pose + self._offsets
        mujoco.mj_kinematics(self._model, self._data)

    def _bone(self, body: int) -> list[Floats]:
        """Where the body is held, and then where each of its children is held or where it ends."""
        model, data = self._model, self._data

        def root(body: int) -> Floats:
            return np.array(
                data.xanchor[model.body_jntadr[body]] if model.body_jntnum[body] else data.xpos[body]
            )

        ends = [root(child) for child in np.flatnonzero(model.body_parentid == body) if child != body]
        if not ends and model.body_mass[body] > 0:
            ends = [2 * data.xipos[body] - root(body)]
        return [root(body), *ends]

    def _reach_m(self) -> float:
        """The longest chain from a first joint."""
        lengths, longest = np.zeros(self._model.nbody), 1e-3
        for body in np.flatnonzero(self._part):
            root, *ends = self._bone(body)
            if self._part[parent := self._model.body_parentid[body]]:
                lengths[body] = lengths[parent] + np.linalg.norm(root - self._bone(parent)[0])
            longest = max([longest, *(lengths[body] + float(np.linalg.norm(end - root)) for end in ends)])
        return longest

    def _add_shapes(self, spec: Any, lacking_shapes: set[str], radius_m: float) -> None:
        model, data = self._model, self._data
        is_solid = (model.geom_contype | model.geom_conaffinity) != 0
        shaped = {self._part[body] for body in model.geom_bodyid[is_solid]}
        for geom in spec.geoms:  # A simulation may have let them pass through each other; a robot cannot.
            geom.contype = geom.conaffinity = int(
                is_solid[geom.id] or self._part[geom.parent.id] not in shaped
            )
        drawn = {self._part[body] for body in model.geom_bodyid}
        for index, body in [(body.id, body) for body in spec.bodies[1:]]:  # An edit resets the ids.
            if body.name in lacking_shapes or self._part[index] not in drawn:
                root, *ends = (np.array(self._bone(index)) - data.xpos[index]) @ data.xmat[index].reshape(
                    3, 3
                )
                for end in ends:
                    if np.linalg.norm(end - root) > radius_m / 10:
                        body.add_geom(
                            type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=[*root, *end], size=[radius_m, 0, 0]
                        )
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        for geom in spec.geoms:
            geom.margin, geom.gap = self.margin_m, 0
        spec.option.disableflags = int(mujoco.mjtDisableBit.mjDSBL_MULTICCD)
        spec.option.enableflags, spec.memory = 0, -1

    def _parent(self, part: int) -> int:
        return FLOOR if part == FLOOR else self._part[self._model.body_parentid[part]]

    def _near(self, pose: Floats) -> Iterator[tuple[Pair, float]]:
        self._place(pose)
        mujoco.mj_collision(self._model, self._data)
        contacts, model = self._data.contact, self._model
        is_floor = model.geom_type[contacts.geom] == mujoco.mjtGeom.mjGEOM_PLANE
        parts = np.where(is_floor, FLOOR, np.take(self._part, model.geom_bodyid[contacts.geom]))
        for (first, second), distance_m in zip(np.sort(parts).tolist(), contacts.dist.tolist(), strict=True):
            if second > 0 and first not in (second, self._parent(second)):
                yield (first, second), distance_m

    def _allowances(self, home: Floats) -> dict[Pair, float]:
        """How close those pairs may come that are within the margin even at home."""
        least_m: dict[Pair, float] = {}
        for (first, second), distance_m in self._near(home):
            if distance_m > 0:
                allowed_m = distance_m / 2
            else:  # Shapes often overlap around a wrist or a hip, and then slide over each other.
                allowed_m = distance_m - OVERLAP * self.margin_m
            least_m[first, second] = min(least_m.get((first, second), self.margin_m), allowed_m)
        return least_m
