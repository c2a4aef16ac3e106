"""What a robot looks like: the coloured surfaces of each of its bodies."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from hil.description.meshes import Floats, read_mesh
from hil.description.packages import resolve
from hil.description.reader import Description, read_geoms
from hil.description.xml_files import parse

Colour = tuple[float, ...]  # Red, green and blue, from 0 to 1.

PLAIN = (0.72, 0.74, 0.78)
SHOWN_GROUPS = 3  # MuJoCo shows the geom groups below this, and files keep their collision shapes above.
MUJOCO_GREY = (0.5, 0.5, 0.5, 1)  # A geom's colour where the file gives none.


class Surface(NamedTuple):
    body: int
    vertices: Floats  # In the body's frame.
    faces: Any
    colour: Colour


class Shape(NamedTuple):
    """A visual or a collision element of the file."""

    body: int
    is_visual: bool
    source: Any  # A mesh file, or a trimesh.Trimesh.
    turning: Floats  # With the scale.
    shift_m: Floats
    colour: Colour | None


def read_surfaces(path: Path, description: Description) -> tuple[list[Surface], list[str]]:
    """Each body's visual shapes, or its collision shapes if those fail. Also the meshes that could not be read."""
    path, read = path.absolute(), cache(read_mesh)
    shapes = list(_urdf_shapes(path, description) if description.urdf else _mjcf_shapes(path))
    surfaces: list[Surface] = []
    unread = set()
    for is_visual in (True, False):
        drawn = {surface.body for surface in surfaces}
        for shape in shapes:
            if shape.is_visual == is_visual and shape.body not in drawn:
                parts = read(shape.source) if isinstance(shape.source, Path) else [shape.source]
                if not parts:
                    unread.add(shape.source.name)
                surfaces += [_placed(part, shape) for part in parts]
    return [each for each in surfaces if np.isfinite(each.vertices).all()], sorted(unread)


def _placed(part: Any, shape: Shape) -> Surface:
    colour = shape.colour or PLAIN
    if (factor := getattr(getattr(part.visual, "material", None), "baseColorFactor", None)) is not None:
        colour = tuple(factor[:3] / 255)  # As in ROS, a mesh's own colours come first.
    faces = part.faces if np.linalg.det(shape.turning) > 0 else part.faces[:, ::-1]
    return Surface(shape.body, part.vertices @ shape.turning.T + shape.shift_m, faces, colour)


def _numbers(element: Element | None, key: str, default: str) -> Floats:
    return np.array((default if element is None else element.get(key, default)).split(), float)


def _urdf_shapes(path: Path, description: Description) -> Iterator[Shape]:
    robot = parse(description.urdf.encode())
    colours = {each.get("name"): each.find("color") for each in robot.findall(".//material[color]")}
    for link in robot.findall("link"):
        body = mujoco.mj_name2id(description.model, mujoco.mjtObj.mjOBJ_BODY, link.get("name", ""))
        for element in (*link.findall("visual"), *link.findall("collision")):
            form, origin, material = (element.find(tag) for tag in ("geometry/*", "origin", "material"))
            with suppress(ValueError):  # Nothing else reads a <visual>, so a wrong one may be as published.
                if form is None or body < 0:
                    continue
                turning = Rotation.from_euler("xyz", _numbers(origin, "rpy", "0 0 0")).as_matrix()
                colour = None if material is None else material.find("color")
                if colour is None and material is not None:
                    colour = colours.get(material.get("name"))
                yield Shape(
                    body,
                    element.tag == "visual",
                    _urdf_source(form, path),
                    turning * _numbers(form, "scale", "1"),
                    _numbers(origin, "xyz", "0 0 0").reshape(3),
                    None if colour is None else tuple(_numbers(colour, "rgba", "1 1 1 1")[:3].reshape(3)),
                )


def _urdf_source(form: Element, path: Path) -> Any:
    if form.tag == "mesh":
        address = form.get("filename", "")
        with suppress(ValueError):  # It then counts as missing.
            address = resolve(address, path)
        return path.parent / address
    if form.tag == "box":
        return primitive("box", _numbers(form, "size", "").reshape(3) / 2)
    return primitive(form.tag, np.array([float(form.get("radius", 0)), float(form.get("length", 0)) / 2]))


def _mjcf_shapes(path: Path) -> Iterator[Shape]:
    model, drawings = read_geoms(path)
    for index, (rgba, mesh) in drawings.items():
        geom = model.geom(index)
        turning, shift_m = Rotation.from_quat(geom.quat, scalar_first=True).as_matrix(), geom.pos
        with suppress(ValueError):  # A plane or a height field.
            if mesh:
                source = (
                    mesh.source if isinstance(mesh.source, Path) else trimesh.convex.convex_hull(mesh.source)
                )
                turning = (
                    turning * mesh.scale @ Rotation.from_quat(mesh.quat, scalar_first=True).as_matrix().T
                )
                shift_m = shift_m - turning @ mesh.pos
            else:
                source = primitive(
                    mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_").lower(), geom.size
                )
            is_visual = bool(geom.group[0] < SHOWN_GROUPS and rgba[3] > 0)
            colour = None if rgba == MUJOCO_GREY else rgba[:3]
            yield Shape(int(geom.bodyid[0]), is_visual, source, turning, shift_m, colour)


def primitive(kind: str, half_sizes_m: Floats) -> Any:
    """A trimesh.Trimesh, from sizes as MuJoCo has them."""
    create: Any = trimesh.creation
    match kind:
        case "box":
            return create.box(2 * half_sizes_m)
        case "sphere" | "ellipsoid":
            return create.icosphere(3).apply_scale(half_sizes_m[0] if kind == "sphere" else half_sizes_m)
        case "cylinder":
            return create.cylinder(half_sizes_m[0], 2 * half_sizes_m[1])
        case "capsule":
            return create.capsule(2 * half_sizes_m[1], half_sizes_m[0], count=[24, 32])
    raise ValueError(f"a {kind} cannot be drawn")
