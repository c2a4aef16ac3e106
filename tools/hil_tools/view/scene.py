"""The 3-D half of the page: the robot, its desired pose, and marks for a payload, contacts and a fault."""

from collections import defaultdict
from typing import Any

import numpy as np
import viser

from hil.core.axes import Array
from hil.description.appearance import Colour, Surface
from hil.log.rows import Rows
from hil_tools.view.about import About
from hil_tools.view.figure import Figure
from hil_tools.view.status import payload_kg, touched

DESIRED, CONTACT, FAULT, PAYLOAD = (40, 120, 240), (255, 150, 0), (225, 30, 30), (130, 60, 200)
APART = 0.002  # Of the robot's size. A desired pose that is closer is not drawn, since the two would flicker.
MARK_RADIUS = 0.09  # Of the robot's size: larger than most joints.
PAYLOAD_KG_M3 = 1000  # It is drawn as a ball of water.
FARTHEST = 1e6  # A position beyond it is a fault's, and cannot be drawn.


class Scene:
    def __init__(self, server: viser.ViserServer, figure: Figure, about: About, position: Array) -> None:
        self._figure, self._scene, self._about = figure, server.scene, about
        self._names = [name for name, _ in about.model_file.joints]
        self._last = {"position": _usable(position, np.zeros(len(position)))}
        self._last["position_desired"] = self._last["position"]
        low, high = figure.bounds_m(self._last["position"])
        self._size_m = size_m = max(float(np.linalg.norm(high - low)), 0.01)
        centre = (low + high) / 2
        server.initial_camera.look_at = centre
        server.initial_camera.position = centre + size_m * np.array(
            [1.15, -1, 0.55] if figure.is_robot else [1.4, 0, 0]
        )
        server.initial_camera.fov, server.initial_camera.near = 0.9, size_m / 100
        floor_m = min(low[2], 0) if about.floor_m is None else about.floor_m
        cell_m = 10 ** round(np.log10(size_m / 8))
        self._scene.add_grid(
            "/floor",
            40 * cell_m,
            40 * cell_m,
            cell_size=cell_m,
            section_size=10 * cell_m,
            position=(0, 0, floor_m),
        )
        self._actual, self._desired = self._add_bodies("/actual"), self._add_bodies("/desired", DESIRED)
        self._marks = [
            self._add_ball(f"/joints/{j}", CONTACT, MARK_RADIUS * size_m) for j in range(len(position))
        ]
        self._payload = self._add_ball("/payload", PAYLOAD, 1)
        self._target = self._add_ball("/target", DESIRED, MARK_RADIUS * size_m / 4)
        self.shows_desired = True
        self._pose(self._last["position"], self._last["position"])

    def show(self, now: Rows) -> None:
        for name, last in self._last.items():
            self._last[name] = _usable(now[name], last)
        self._pose(self._last["position"], self._last["position_desired" if now["mode"] else "position"])
        pose = self._figure.pose(self._last["position"])
        culprit = self._about.devices[int(now["fault_culprit"])] if _has_culprit(now, self._about) else None
        for mark, name, place, is_touched in zip(
            self._marks, self._names, pose.joints_m, touched(now), strict=True
        ):
            mark.visible = bool(name == culprit or is_touched)
            if mark.visible:
                mark.position, mark.color = place, FAULT if name == culprit else CONTACT
        mass_kg = payload_kg(now)
        self._payload.visible = self._figure.is_robot and mass_kg > 0
        if self._payload.visible:
            self._payload.position = pose.hand_m + pose.hand_axes @ _usable(
                now["payload_centre"], np.zeros(3)
            )
            self._payload.scale = round((3 * mass_kg / PAYLOAD_KG_M3 / (4 * np.pi)) ** (1 / 3), 3)
        if (
            self._figure.is_robot
            and "hand_target" in now.signals
            and now.signals["hand_target"].units[0] == "m"
        ):
            self._target.position, self._target.visible = (
                _usable(now["hand_target"], pose.hand_m),
                bool(now["mode"]),
            )

    def _pose(self, position: Array, position_desired: Array) -> None:
        actual, desired = self._figure.pose(position), self._figure.pose(position_desired)
        gaps = np.linalg.norm(desired.places_m - actual.places_m, axis=1) / self._size_m
        gaps += np.linalg.norm(desired.quaternions - actual.quaternions, axis=1) / 2
        for body, frame in self._actual.items():
            frame.position, frame.wxyz = actual.places_m[body], actual.quaternions[body]
            ghost = self._desired[body]
            ghost.visible = bool(self.shows_desired and gaps[body] > APART)
            if ghost.visible:
                ghost.position, ghost.wxyz = desired.places_m[body], desired.quaternions[body]

    def _add_ball(self, name: str, colour: tuple[int, int, int], radius_m: float) -> Any:
        return self._scene.add_icosphere(name, radius_m, colour, subdivisions=3, opacity=0.7, visible=False)

    def _add_bodies(self, root: str, ghost: tuple[int, int, int] | None = None) -> dict[int, Any]:
        """A frame for each body that has surfaces, with one mesh for each colour."""
        groups: dict[tuple[int, Colour], list[Surface]] = defaultdict(list)
        for surface in self._figure.surfaces:
            colour = np.rint(255 * np.nan_to_num(surface.colour).clip(0, 1)).astype(int).tolist()
            groups[surface.body, ghost or tuple(colour)].append(surface)
        frames = {
            body: self._scene.add_frame(f"{root}/{body}", show_axes=False) for body in {b for b, _ in groups}
        }
        for number, ((body, colour), surfaces) in enumerate(groups.items()):
            firsts = np.cumsum([0, *(len(surface.vertices) for surface in surfaces)])
            self._scene.add_mesh_simple(
                f"{root}/{body}/{number}",
                np.vstack([surface.vertices for surface in surfaces]),
                np.vstack([surface.faces + first for surface, first in zip(surfaces, firsts, strict=False)]),
                color=np.array(colour, np.uint8),
                opacity=0.3 if ghost else None,
                flat_shading=True,
                side="front" if ghost else "double",
                cast_shadow=not ghost,
                receive_shadow=False,
            )
        return frames


def _has_culprit(now: Rows, about: About) -> bool:
    return bool(now["fault"] and 0 <= now["fault_culprit"] < len(about.devices))


def _usable(values: Array, otherwise: Array) -> Array:
    return np.where(np.abs(values) < FARTHEST, values, otherwise)
