"""The tasks' motions on published robots, judged on the files' own meshes by the Coal library.

    python -m benchmarks.clearance [ROBOT ...]

Each task is as wide as its settings go, and runs with and without the check.
"""

import sys
import time
import warnings
from importlib.metadata import files
from itertools import combinations, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import coal
import numpy as np
import pinocchio

import hil
from benchmarks.descriptions import JOINTS_PER_LINK, Array, linkage, rig_for
from benchmarks.results import write_table
from hil.assembly import make_context, make_joints
from hil.description.notes import ModelWarning
from hil.description.reader import read_description
from hil.rig.schema import Rig
from hil.rig_files import parse_rig
from hil.tasks.context import TaskContext

# Each with its home, which is repeated to fill the joints. One that is left out is as near zero as it can be.
ROBOTS = {
    "panda": [0, -0.8, 0, -2.3, 0, 1.6, 0.8, 0.02],
    "ur5_robot": [0, -1.2, 1.5, -1.8, -1.5, 0],
    "xarm7": [0, -0.5, 0, 1, 0, 1.2, 0],
    "z1": [0, 1.2, -1.2, 0, 0, 0, -0.5],
    "kinova": [0, 2.9, 1.3, -2, 1.4, 0],
    "so101": [0, 0, 0, 0, 0, 0.5],
    "solo12": [0, 0.8, -1.6],
    "go2": [0, 0.8, -1.6],
    "baxter": [],
    "talos_reduced": [],
}
TASKS: dict[str, dict[str, Any]] = {
    "sweep": {"range_share": 0.95},
    "figure_eight": {"width_m": 0.8, "frequency_hz": 0.1, "drift": 1.5},
    "excite": {"range_share": 0.95},
    "reach": {"babble_s": 30, "babble_share": 0.8, "width": 1.5, "frequency_hz": 0.1},
}
SECONDS = 60
N_STARTS = 20


def published_rig(name: str, task: dict[str, Any]) -> Rig:
    """With drives that take positions, which need no tuning."""
    path = next(
        Path(file.locate()) for file in files("example-robot-data") or () if file.name == f"{name}.urdf"
    )
    description = read_description(path := path.resolve())
    plain, joints = rig_for(path, description), []
    for j, joint in enumerate(plain.joints):
        found = description.model.joint(joint.name)
        low, high = np.clip(found.range, -np.pi, np.pi) if found.limited[0] else (-np.pi, np.pi)
        spare, homes = 0.15 * (high - low), ROBOTS[name] or [0]
        joints.append(
            {
                "name": joint.name,
                "kind": joint.kind,
                "position_limits": [low, high],
                "home": np.clip(homes[j % len(homes)], low + spare, high - spare),
                "drive": {"link": f"can{j // JOINTS_PER_LINK}", "node": 1 + j % JOINTS_PER_LINK},
            }
        )
    drive = {"profile": "cia402-position", "position_scale": 1e-6, "torque_scale": 0.1}
    return parse_rig(
        {
            "format": 2,
            "model": str(path),
            "hand": plain.hand,
            "task": task,
            "links": {joint["drive"]["link"]: {} for joint in joints},
            "joint_defaults": {
                "speed_limit": 4,
                "torque_limit": 500,
                "holds_when_disabled": True,
                "drive": drive,
            },
            "joints": joints,
        }
    )


class Judge:
    """It knows nothing of ours but the rule: links that share a joint, or touch at home, are not judged."""

    def __init__(self, rig: Rig) -> None:
        self._model = model = pinocchio.buildModelFromUrdf(str(rig.model))
        folders = [str(folder) for folder in rig.model.parents]
        self._shapes = shapes = pinocchio.buildGeomFromUrdf(
            model, str(rig.model), pinocchio.GeometryType.COLLISION, package_dirs=folders
        )
        self._ratios, self._offsets = linkage(rig, model)
        floor = pinocchio.GeometryObject(
            "floor", 0, pinocchio.SE3(np.eye(3), np.array([0, 0, -5.0])), coal.Box(10, 10, 10)
        )
        floor_index = shapes.addGeometryObject(floor)
        owners = [shape.parentJoint for shape in shapes.geometryObjects]
        self._pairs = []
        for first, second in combinations(range(len(owners)), 2):
            low, high = sorted([owners[first], owners[second]])
            if high and (second == floor_index or low not in (high, model.parents[high])):
                shapes.addCollisionPair(pinocchio.CollisionPair(first, second))
                self._pairs.append((-1 if second == floor_index else low, high))
        self._data, self._placed = model.createData(), shapes.createData()
        at_home = self.touching(rig.home)
        hangs = sum(low < 0 for low, _ in at_home) > 1
        for index, pair in enumerate(self._pairs):
            if pair in at_home or (hangs and pair[0] < 0):
                self._placed.deactivateCollisionPair(index)
                self._placed.collisionResults[index].clear()

    def touching(self, pose: Array) -> set[tuple[int, int]]:
        return {
            pair
            for pair, result in zip(self._pairs, self._results(pose), strict=True)
            if result.isCollision()
        }

    def _results(self, pose: Array) -> Any:
        self.collides(pose, at_first=False)
        return self._placed.collisionResults

    def collides(self, pose: Array, at_first: bool = True) -> bool:
        model = self._model
        placed = pinocchio.integrate(model, pinocchio.neutral(model), self._ratios @ pose + self._offsets)
        return bool(
            pinocchio.computeCollisions(model, self._data, self._shapes, self._placed, placed, at_first)
        )

    def count(self, poses: Array) -> int:
        return sum(map(self.collides, poses))


def poses_of(rig: Rig) -> Array:
    """What the task asks for, 40 times a second."""
    if rig.task.kind != "reach":
        pieces = rig.task.motion(make_context(rig, make_joints(rig), 0)).pieces()
        return np.concatenate([piece[1] for piece in islice(pieces, SECONDS // 2)])[: 40 * SECONDS]
    blocks: list[Array] = []
    result = hil.run_task(
        rig,
        SECONDS,
        fast=True,
        listeners=[
            lambda rows: blocks.append(np.array(rows["position_desired"][rows["mode"] == hil.Mode.RUNNING]))
        ],
    )
    if result.fault:
        print(f"{rig.model.stem}: {result.fault}", file=sys.stderr)
    return np.concatenate(blocks)[:: round(rig.rate_hz / 40)]


def approaches(rig: Rig, judge: Judge) -> str:
    """From random poses that are free of collision: the ways home that collide, and those that are refused."""
    rng, limits = np.random.default_rng(0), rig.limits()
    bounds = limits["position_low"], limits["position_high"]
    clearance = make_context(rig, make_joints(rig), 0).clearance
    starts = (pose for pose in iter(lambda: rng.uniform(*bounds).tolist(), None) if not judge.collides(pose))
    n_straight = n_planned = n_refused = 0
    for start in map(np.array, islice(starts, N_STARTS)):
        n_straight += judge.count(np.linspace(start, rig.home, 100)) > 0
        try:
            way = [start, *clearance.detour(start, rig.home, bounds), rig.home]
        except ValueError:
            n_refused += 1
        else:
            n_planned += judge.count(np.concatenate(np.linspace(way[:-1], way[1:], 100))) > 0
    return f"{n_straight} → {n_planned}" + (f" ({n_refused} refused)" if n_refused else "")


def row(name: str) -> list[object]:
    rigs = [published_rig(name, {"kind": kind, **settings}) for kind, settings in TASKS.items()]
    began_s = time.process_time()
    assert make_context(rigs[0], make_joints(rigs[0]), 0).clearance
    cells, judge = [name, f"{time.process_time() - began_s:.1f}"], Judge(rigs[0])
    for rig in rigs:
        checked = poses_of(rig)
        with patch.object(TaskContext, "clearance", None):
            unchecked = poses_of(rig)
        size = checked.std(axis=0).sum() / unchecked.std(axis=0).sum()
        cells.append(f"{judge.count(unchecked)} → {judge.count(checked)} ({size:.0%})")
        print(*cells, file=sys.stderr)
    return [*cells, approaches(rigs[0], judge)]


def main() -> None:
    warnings.simplefilter("ignore", ModelWarning)
    title = (
        f"Poses in collision among {40 * SECONDS}, without the check → with it, and the size that the motion keeps. "
        f"Last, the ways home that collide, among {N_STARTS}"
    )
    header = ["Robot", "Reading the shapes, s", *TASKS, "Ways home"]
    write_table("clearance", title, header, [row(name) for name in sys.argv[1:] or ROBOTS])


if __name__ == "__main__":
    main()
