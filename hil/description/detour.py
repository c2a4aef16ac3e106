"""A way from one pose to another that keeps clear, by RRT-Connect (Kuffner and LaValle 2000)."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

N_TRIES = 600  # Random poses. Arms that can be untangled at all take a few dozen.
STRIDE = 0.15  # Of each joint's range: the longest branch. Longer ones are mostly blocked.


class _Tree:
    def __init__(self, root: Floats) -> None:
        self.poses, self._parents = [root], [-1]

    def grow(self, goal: Floats, spans: Floats, is_clear: Callable[[Floats, Floats], bool]) -> bool:
        """Stride from the nearest pose towards the goal until blocked. Return whether it was reached."""
        parent = int(np.linalg.norm((self.poses - goal) / spans, axis=1).argmin())
        n_strides = int(np.abs((goal - self.poses[parent]) / spans).max() / STRIDE) + 1
        for start, end in pairwise(np.linspace(self.poses[parent], goal, n_strides + 1)):
            if not is_clear(start, end):
                return False
            self.poses.append(end)
            self._parents.append(parent)
            parent = len(self.poses) - 1
        return True

    def way_to_root(self) -> list[Floats]:
        """From the newest pose."""
        way, index = [], len(self.poses) - 1
        while index >= 0:
            way.append(self.poses[index])
            index = self._parents[index]
        return way


def find_detour(
    start: Floats, goal: Floats, bounds: tuple[Floats, Floats], is_clear: Callable[[Floats, Floats], bool]
) -> list[Floats] | None:
    """The poses to pass between the two, on straight lines that `is_clear` accepts. None if no way was found."""
    rng, spans, trees = np.random.default_rng(0), bounds[1] - bounds[0], (_Tree(start), _Tree(goal))
    for number in range(N_TRIES):
        leading, following = trees[number % 2], trees[1 - number % 2]
        # Near the straight line at first, and in few joints, so that the detour is no wider than it must be.
        near = np.where(rng.random(len(start)) < 0.5, start, goal)
        is_varied = rng.random(len(start)) < rng.random()
        width = min(STRIDE * (1 + number / 10), 1)
        n_poses = len(leading.poses)
        leading.grow(near + is_varied * width * (rng.uniform(*bounds) - near), spans, is_clear)
        if len(leading.poses) > n_poses and following.grow(leading.poses[-1], spans, is_clear):
            return _shortened(trees[0].way_to_root()[::-1] + trees[1].way_to_root()[1:], is_clear)[1:-1]
    return None


def _shortened(way: list[Floats], is_clear: Callable[[Floats, Floats], bool]) -> list[Floats]:
    kept = [0]
    while (last := kept[-1]) < len(way) - 1:
        further = (index for index in range(len(way) - 1, last + 1, -1) if is_clear(way[last], way[index]))
        kept.append(next(further, last + 1))
    return [way[index] for index in kept]
