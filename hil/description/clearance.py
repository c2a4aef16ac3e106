"""Whether poses keep a robot's links clear of each other and of the floor."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import mujoco
import numpy as np
from numpy.typing import NDArray

from hil.description.detour import find_detour
from hil.description.meshes import Floats, halves, hull
from hil.description.reader import read_description, read_shapes

Pair = tuple[int, int]
Floor = float | Literal["auto", "none"]

MARGIN = 0.04  # Of the reach, so some 4 cm on an arm: what it may stray from its path while its model is still poor.
LINK_RADIUS = 0.05  # Of the reach, where the file gives no shape. Industrial arms have about this.
OVERLAP = 0.1  # Of the margin: how much deeper two shapes may go that overlap even at home.
TIGHT = 0.25  # Of the margin: a gap between hulls at home that cutting them should open at least.
N_ROUNDS, MAX_PIECES = 24, 200  # Of cutting meshes. A quadruped's hips take about 15 rounds and 40 pieces.
# Poses, in one search for a detour: about a second on an arm, and four times what most need.
MAX_CHECKED = 8000
ROD = "guessed rod"  # It begins the name of such a shape.
NARROW = 0.25  # Of the margin, for the slow move to a motion's start, where there is no wider way.
FLOOR = -1  # In place of a part.
PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)


class Clearance:
    """A part is all that one joint moves rigidly. Parts that share a joint are left to that joint's limits.

    `floor_m` is the floor's height in the model's frame, or "none". With "auto" it is the file's own plane or
    else z = 0, unless a moving part is well below that at home.
    """

    def __init__(self, path: Path, joints: list[str], home: Floats, floor_m: Floor = "auto") -> None:
        spec, lacking_shapes, meshes = read_shapes(path)
        followers = read_description(path, joints).followers
        self._compile(spec)
        model = self.model
        # The model's joints that the rig moves, whose positions are multipliers @ pose + offsets.
        self.placed = [model.joint(name).id for name in (*joints, *(c.follower for c in followers))]
        self.multipliers = np.vstack(
            [np.eye(len(joints)), *(c.multiplier * np.equal(joints, c.leader or "") for c in followers)]
        )
        self.offsets = np.append(np.zeros(len(joints)), [coupling.offset for coupling in followers])
        self._addresses, self._moved_bodies = model.jnt_qposadr[self.placed], model.jnt_bodyid[self.placed]
        self._part = list(range(model.nbody))  # Each body's, named by its first body.
        for body in np.setdiff1d(range(1, model.nbody), self._moved_bodies[self.multipliers.any(axis=1)]):
            self._part[body] = self._part[model.body_parentid[body]]

        self._home = home
        self._place(home)
        reach_m = self._reach_m()
        self.margin_m = MARGIN * reach_m
        self._add_shapes(spec, lacking_shapes, LINK_RADIUS * reach_m)
        _lay_floor(spec, floor_m)
        for geom in spec.geoms:
            geom.margin, geom.gap = self.margin_m, 0
        self._compile(spec)
        spec = self._with_hollows(spec, meshes)
        self._least_m = self._allowances(home)
        sunk, self._is_floor_assumed = self._sunk(self._least_m), floor_m == "auto"
        if sunk and floor_m != "auto":
            raise ValueError(
                f"floor_m: at home, {self.model.body(sunk[0]).name} is below a floor at {floor_m} m; "
                "give the floor's height in the model's frame, or choose another home"
            )
        if sunk:
            _lay_floor(spec, "none")
            self._compile(spec)
        self._levers_m = self._levers()

    def first_conflict(self, poses: Floats) -> NDArray[np.bool_] | None:
        """For the first two parts that come too close in these rows, which joints move one against the other."""
        pair = self._first_pair(poses, self._least_m)
        return None if pair is None else self._joints_between(*pair)

    def first_overlap(self, poses: Floats, start: Floats, with_rods: bool = True) -> str | None:
        """In words, the first two parts that overlap in these rows, and by more than they do at home or at the start.

        Unless `with_rods`, only shapes that the file gives count.
        """
        at_start = self._allowances(start)
        for pose in poses:
            for pair, distance_m, shapes in self._near(pose):
                if distance_m < min(0, self._least_m.get(pair, 0), at_start.get(pair, 0)) and (
                    with_rods or not any(self.model.geom(shape).name.startswith(ROD) for shape in shapes)
                ):
                    return f"{self._name(pair[1])} would hit {self._name(pair[0])}"
        return None

    def line(self, first: Floats, last: Floats) -> Floats:
        """Poses from one to the other, between which no shape moves by more than half of the margin."""
        n_steps = int(2 * (self._levers_m @ np.abs(last - first)).max(initial=0) / self.margin_m) + 1
        return np.linspace(first, last, n_steps + 1)

    def distances_m(self, pose: Floats) -> dict[Pair, float]:
        """Of the pairs of parts that are within the margin in this pose, whatever they are allowed."""
        return {pair: gap_m for pair, gap_m, _ in sorted(self._near(pose), key=lambda near: -near[1])}

    def allowance_m(self, at_home_m: float) -> float:
        """How close a motion may bring two parts that are within the margin at home, at this distance."""
        # Shapes often overlap around a wrist or a hip, and then slide over each other.
        return at_home_m / 2 if at_home_m > 0 else at_home_m - OVERLAP * self.margin_m

    def detour(self, start: Floats, goal: Floats, bounds: tuple[Floats, Floats]) -> list[Floats]:
        """The poses to pass on straight lines between these two: none if the direct line is clear.

        Parts that are too close at either end, as on a robot that lies on the floor, are treated as at home.
        """
        least_m = dict(self._least_m)
        for pose in (start, goal):
            for pair, allowed_m in self._allowances(pose).items():
                least_m[pair] = min(least_m.get(pair, self.margin_m), allowed_m)
        if self._is_floor_assumed and self._sunk(least_m):  # Where a robot hangs, there is no floor.
            least_m |= {(FLOOR, part): -np.inf for part in self._part}
        for share in (1, NARROW):
            if (poses := self._search(start, goal, bounds, least_m, share)) is not None:
                return poses
        blocked = self._first_pair(self.line(start, goal), least_m) or (0, 0)
        first, second = map(self._name, blocked)
        raise ValueError(
            f"on the way to the motion's start, {second} would come too close to {first}, and no way "
            "round was found; bring the robot nearer to its home first"
        )

    def _search(
        self,
        start: Floats,
        goal: Floats,
        bounds: tuple[Floats, Floats],
        least_m: dict[Pair, float],
        share: float,
    ) -> list[Floats] | None:
        n_checked = 0

        def is_clear(first: Floats, last: Floats) -> bool:
            nonlocal n_checked
            poses = self.line(first, last)
            for rows in (poses[::8], poses):  # Most lines that fail do so for long.
                n_checked += len(rows)
                if self._first_pair(rows, least_m, share):
                    return False
            return True

        if is_clear(start, goal):
            return []
        return find_detour(start, goal, bounds, lambda *line: n_checked < MAX_CHECKED and is_clear(*line))

    def shape_pairs(self) -> tuple[NDArray[np.intc], Floats, Floats]:
        """The pairs of the model's shapes to keep apart, how close each may come, and its levers.

        A lever bounds how fast the pair's gap can close, for a unit of one joint's speed.
        """
        model, shapes = self.model, np.flatnonzero(self.model.geom_contype)
        pairs = shapes[np.column_stack(np.triu_indices(len(shapes), 1))]
        low, high = np.sort(model.geom_bodyid[pairs]).T
        pairs = pairs[~np.isin((low << 16) + high, model.exclude_signature)]
        parts, kinds = np.unique(self._parts_of(pairs), axis=0, return_inverse=True)
        is_checked = np.array([self._is_checked(*pair) for pair in parts.tolist()], bool)[kinds]
        least_m = np.array([self._least_m.get(tuple(pair), self.margin_m) for pair in parts.tolist()])[kinds]
        between = np.array([self._joints_between(*pair) for pair in parts.tolist()]).reshape(
            -1, len(self._home)
        )
        pairs = pairs[is_checked]
        levers_m = self._levers_m[pairs].sum(axis=1) * between[kinds[is_checked]]
        return pairs.astype(np.intc, order="C"), least_m[is_checked], levers_m

    def _sunk(self, least_m: dict[Pair, float]) -> list[int]:
        """The parts that are well below the floor."""
        return [part for (first, part), gap_m in least_m.items() if first == FLOOR and gap_m < -self.margin_m]

    def _name(self, part: int) -> str:
        return "the floor" if part == FLOOR else self.model.body(part).name if part else "the base"

    def _compile(self, spec: Any) -> None:
        spec.option.disableflags = int(mujoco.mjtDisableBit.mjDSBL_MULTICCD)
        spec.option.enableflags, spec.memory = 0, -1
        for geom in spec.geoms:  # The materials are gone, but a new shape takes one from the file's defaults.
            geom.material = ""
        self.model = spec.compile()
        self._data = mujoco.MjData(self.model)

    def _first_pair(self, poses: Floats, least_m: dict[Pair, float], share: float = 1) -> Pair | None:
        for pose in poses:
            for pair, distance_m, _ in self._near(pose):
                if distance_m < min(least_m.get(pair, np.inf), share * self.margin_m):
                    return pair
        return None

    def _joints_between(self, first: int, second: int) -> NDArray[np.bool_]:
        between = self._chain(first) ^ self._chain(second)
        return np.asarray(self.multipliers[np.isin(self._moved_bodies, list(between))].any(axis=0))

    def _levers(self) -> Floats:
        """Shapes × joints: how far any point of the shape can move for a unit of the joint, in any pose."""
        model, data = self.model, self._data
        self._place(self._home)
        levers_m = np.zeros((model.ngeom, model.njnt))
        for shape, body in enumerate(model.geom_bodyid):
            point, length_m = data.geom_xpos[shape], model.geom_rbound[shape]
            while body:
                for joint in np.flatnonzero(model.jnt_bodyid == body)[::-1]:
                    length_m += np.linalg.norm(point - data.xanchor[joint])
                    point, levers_m[shape, joint] = data.xanchor[joint], length_m
                    if model.jnt_type[joint] == int(mujoco.mjtJoint.mjJNT_SLIDE):
                        length_m += np.ptp(model.jnt_range[joint])
                        levers_m[shape, joint] = 1
                body = model.body_parentid[body]
        return np.asarray(levers_m[:, self.placed] @ np.abs(self.multipliers))

    def _with_hollows(self, spec: Any, meshes: dict[str, Floats]) -> Any:
        """A hull fills a socket or a fork, and what sits in there at home could then go anywhere unnoticed.

        Such meshes are cut until the pieces' hulls come apart. Those that truly overlap stay whole, because the
        depth of an overlap tells nothing between small pieces.
        """
        pairs = self._overlapping()
        while pairs:
            self._cut_apart(cut := spec.copy(), dict(meshes), pairs)
            if not pairs & self._overlapping():
                return cut
            pairs -= self._overlapping()
            self._compile(spec)
        return spec

    def _overlapping(self) -> set[Pair]:
        return {pair for pair, gap_m, _ in self._near(self._home) if gap_m <= 0 and pair[0] != FLOOR}

    def _cut_apart(self, spec: Any, meshes: dict[str, Floats], pairs: set[Pair]) -> None:
        """Round by round, halve the larger of each two shapes of these parts that are tight at home."""
        most_shapes, hopeless = self.model.ngeom + MAX_PIECES, set()
        self._compile(spec)
        for _ in range(N_ROUNDS):
            geoms, chosen = {geom.id: geom for geom in spec.geoms}, {}
            for pair, gap_m, shapes in self._near(self._home):
                if pair in pairs and gap_m < TIGHT * self.margin_m:
                    sizes_m = self.model.geom_rbound[shapes] * [geoms[s].meshname in meshes for s in shapes]
                    if sizes_m.max() > self.margin_m:
                        chosen[shapes[sizes_m.argmax()]] = pair
                    elif gap_m < -TIGHT * self.margin_m:
                        hopeless.add(pair)
            halved = [geoms[shape] for shape, pair in chosen.items() if pair not in hopeless]
            if not 0 < len(halved) <= most_shapes - len(geoms):
                return
            for geom in halved:
                _halve(spec, geom, meshes)
            self._compile(spec)

    def _chain(self, part: int) -> set[int]:
        return {part, *self._chain(self._parent(part))} if part > 0 else set()

    def _place(self, pose: Floats) -> None:
        self._data.qpos[self._addresses] = self.multipliers @ pose + self.offsets
        mujoco.mj_kinematics(self.model, self._data)

    def _bone(self, body: int) -> list[Floats]:
        """Where the body is held, and then where each of its children is held or where it ends."""
        model, data = self.model, self._data

        def root(body: int) -> Floats:
            return np.array(
                data.xanchor[model.body_jntadr[body]] if model.body_jntnum[body] else data.xpos[body]
            )

        ends = [
            root(child) for child in np.flatnonzero(model.body_parentid == body).tolist() if child != body
        ]
        if not ends and model.body_mass[body] > 0:
            ends = [2 * data.xipos[body] - root(body)]
        return [root(body), *ends]

    def _reach_m(self) -> float:
        """The longest chain from a first joint, and at least the size of a moving shape."""
        radii_m = self.model.geom_rbound[np.take(self._part, self.model.geom_bodyid) > 0]
        lengths, longest = np.zeros(self.model.nbody), max(2 * float(radii_m.max(initial=0)), 1e-3)
        for body in np.flatnonzero(self._part).tolist():
            root, *ends = self._bone(body)
            if self._part[parent := self.model.body_parentid[body]]:
                lengths[body] = lengths[parent] + np.linalg.norm(root - self._bone(parent)[0])
            longest = max([longest, *(lengths[body] + float(np.linalg.norm(end - root)) for end in ends)])
        return longest

    def _add_shapes(self, spec: Any, lacking_shapes: set[str], radius_m: float) -> None:
        model, data = self.model, self._data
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
                for number, end in enumerate(ends):
                    if np.linalg.norm(end - root) > radius_m / 10:
                        body.add_geom(
                            name=f"{ROD} {index}.{number}",
                            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
                            fromto=[*root, *end],
                            size=[radius_m, 0, 0],
                        )

    def _parent(self, part: int) -> int:
        return FLOOR if part == FLOOR else self._part[self.model.body_parentid[part]]

    def _is_checked(self, first: int, second: int) -> bool:
        return second > 0 and first not in (second, self._parent(second))

    def _parts_of(self, shapes: NDArray[np.integer]) -> NDArray[np.integer]:
        parts = np.take(self._part, self.model.geom_bodyid[shapes])
        return np.sort(np.where(self.model.geom_type[shapes] == PLANE, FLOOR, parts))

    def _near(self, pose: Floats) -> Iterator[tuple[Pair, float, list[int]]]:
        """The parts that are within the margin, their distance, and the two shapes that it is between."""
        self._place(pose)
        mujoco.mj_collision(self.model, self._data)
        if not self._data.ncon:
            return
        shapes, distances_m = self._data.contact.geom, self._data.contact.dist
        for (first, second), distance_m, pair in zip(
            self._parts_of(shapes).tolist(), distances_m.tolist(), shapes.tolist(), strict=True
        ):
            if self._is_checked(first, second):
                yield (first, second), distance_m, pair

    def _allowances(self, home: Floats) -> dict[Pair, float]:
        """How close those pairs may come that are within the margin even at home."""
        least_m: dict[Pair, float] = {}
        for (first, second), distance_m, _ in self._near(home):
            allowed_m = self.allowance_m(distance_m)
            least_m[first, second] = min(least_m.get((first, second), self.margin_m), allowed_m)
        return least_m


def _lay_floor(spec: Any, floor_m: Floor) -> None:
    planes = [geom for geom in spec.geoms if int(geom.type) == PLANE]
    for plane in planes:
        plane.contype = plane.conaffinity = int(floor_m == "auto")
    if floor_m != "none" and not (planes and floor_m == "auto"):
        height_m = 0 if floor_m == "auto" else floor_m
        floor = spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, height_m]
        )
        floor.contype = floor.conaffinity = 1


def _halve(spec: Any, geom: Any, meshes: dict[str, Floats]) -> None:
    """Put the hulls of its mesh's halves in a shape's place, and their triangles in `meshes`."""
    whole = spec.mesh(geom.meshname)
    for number, triangles in enumerate(halves(meshes[whole.name])):
        if (name := f"{whole.name}/{number}") not in meshes:
            meshes[name] = triangles
            placing = {key: getattr(whole, key) for key in ("scale", "refpos", "refquat")}
            spec.add_mesh(name=name, uservert=hull(triangles).ravel(), **placing)
        piece = geom.parent.add_geom() if number else geom
        for key in ("type", "pos", "quat", "alt", "margin", "gap", "contype", "conaffinity"):
            setattr(piece, key, getattr(geom, key))
        piece.meshname = name
        if geom.frame:
            piece.set_frame(geom.frame)
