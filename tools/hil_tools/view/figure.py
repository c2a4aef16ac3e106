"""A robot that can be drawn and posed, whatever is left of its model file."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hil.bodies import Bodies
from hil.core.axes import Array
from hil.description.appearance import PLAIN, Surface, primitive, read_surfaces
from hil.description.reader import read_description
from hil.description.source import ModelFile

ROD_RADIUS = 0.025  # Of the robot's size.
DIALS_IN_ROW = 8
N_NAMED = 3  # Of the meshes that are missing.


class Pose(NamedTuple):
    places_m: Array  # Of each body.
    quaternions: Array
    joints_m: Array
    hand_m: Array
    hand_axes: Array


class Figure:
    def __init__(self, source: ModelFile) -> None:
        assert source.path
        names = [name for name, _ in source.joints]
        self._bodies = Bodies(source, warn=False)
        self._joints = [self._bodies.model.joint(name).id for name in names]
        self.surfaces, unread = read_surfaces(source.path, read_description(source.path, names))
        self.is_robot, self.notes = True, list[str]()
        if unread:
            more = f" and {len(unread) - N_NAMED} more" if len(unread) > N_NAMED else ""
            self.notes.append(f"Meshes that could not be read: {', '.join(unread[:N_NAMED])}{more}.")
        self.surfaces += self._rods()

    def pose(self, position: Array) -> Pose:
        (hand_m,), _ = self._bodies.hands(position)
        data, axes = self._bodies.data, self._bodies.body(None, "hand").xmat.reshape(3, 3)
        return Pose(data.xpos.copy(), data.xquat.copy(), data.xanchor[self._joints], hand_m, axes.copy())

    def bounds_m(self, position: Array) -> Array:
        """The lowest and the highest corner of a box round it."""
        pose = self.pose(position)
        turns = Rotation.from_quat(pose.quaternions, scalar_first=True).as_matrix()
        points = [each.vertices @ turns[each.body].T + pose.places_m[each.body] for each in self.surfaces]
        return np.asarray(np.percentile(np.vstack([*points, pose.joints_m]), [0, 100], axis=0))

    def _rods(self) -> list[Surface]:
        """For each rigid part without a surface: rods from joint to joint, and a ball at each joint."""
        model, surfaces = self._bodies.model, list[Surface]()
        drawn = {model.body_weldid[surface.body] for surface in self.surfaces}
        size_m = np.linalg.norm(np.ptp(self.pose(np.zeros(len(self._joints))).places_m[1:], axis=0))
        radius_m = ROD_RADIUS * max(float(size_m), 0.2)
        for body in (body for body in range(1, model.nbody) if model.body_weldid[body] not in drawn):
            ends = model.body_pos[model.body_parentid == body]
            parts = [primitive("sphere", np.array([1.6 * radius_m]))] if model.body_jntnum[body] else []
            for end in ends if len(ends) or not model.body_mass[body] else [2 * model.body_ipos[body]]:
                if length_m := np.linalg.norm(end):
                    rod = primitive("capsule", np.array([radius_m, length_m / 2]))
                    rod.vertices = (
                        Rotation.align_vectors(end, [0, 0, 1])[0].apply(np.array(rod.vertices)) + end / 2
                    )
                    parts.append(rod)
            surfaces += [Surface(body, part.vertices, part.faces, PLAIN) for part in parts]
        return surfaces


def dials(source: ModelFile, reason: str) -> Figure:
    """A pointer for each hinge and a knob for each slide, in rows."""
    bodies = ""
    for j, (_, kind) in enumerate(source.joints):
        row, column = divmod(j, DIALS_IN_ROW)
        height = (len(source.joints) - 1) // DIALS_IN_ROW - row + 0.6
        face, axis, pointer = (
            ('type="cylinder" size="0.45 0.01" zaxis="1 0 0"', "1 0 0", "0.04 0 0 0.04 0 0.4")
            if kind == "hinge"
            else ('type="box" size="0.01 0.05 0.45"', "0 0 1", "0.04 -0.15 0 0.04 0.15 0")
        )
        bodies += f"""<body pos="0 {column} {height}"><geom {face}/><body><joint name="{j}" type="{kind}"
            axis="{axis}"/><geom type="capsule" size="0.035" fromto="{pointer}" rgba=".2 .2 .25 1"/></body></body>"""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "dials.xml")).write_text(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")
        joints = [(str(j), kind) for j, (_, kind) in enumerate(source.joints)]
        figure = Figure(replace(source, path=path, joints=joints, hand=None))
    figure.is_robot, figure.notes = False, [f"{reason} Each joint is drawn as a dial, in the rig's order."]
    return figure
