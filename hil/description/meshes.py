"""Reads the triangles of mesh files, and gives their hulls."""

import io
import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MESH_SUFFIXES = (".stl", ".obj", ".dae", ".ply", ".glb")
MAX_MESH_BYTES = 2**27  # The largest meshes of published robots have a fifth of this.
THICKNESS = 1e-3  # Of its size: given to a flat piece, which has no hull otherwise.

logging.getLogger("trimesh").addHandler(logging.NullHandler())  # It reports every texture that it lacks.


def read_mesh(path: Path) -> list[Any]:
    """The file's parts, as `trimesh.Trimesh` in its own frame. No other file is opened, whatever this one names.

    It is empty if the file is missing or cannot be read.
    """
    if path.suffix.lower() not in MESH_SUFFIXES or not path.is_file() or path.stat().st_size > MAX_MESH_BYTES:
        return []
    import trimesh  # Slow to import, and many robots have no mesh.

    try:
        content, kind = path.read_bytes(), path.suffix.lower()[1:]
        if kind == "obj" or (
            kind == "stl" and b"endfacet" in content[:1000]
        ):  # Names may be in any encoding.
            content = content.decode("utf-8-sig", "replace").encode()
        scene = trimesh.load_scene(io.BytesIO(content), kind, resolver={}, process=False)
        if scene.units:  # COLLADA's.
            scene = scene.convert_units("m")
        parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
        return [part for part in parts if np.isfinite(part.triangles).all()]
    except Exception:  # Its parsers raise whatever a damaged file runs into.
        return []


def read_triangles(path: Path) -> Floats:
    """Triangles × corners × coordinates."""
    return np.concatenate([np.empty((0, 3, 3)), *(part.triangles for part in read_mesh(path))])


def hull(triangles: Floats) -> Floats:
    """The corners of their convex hull."""
    from scipy.spatial import ConvexHull

    points = triangles.reshape(-1, 3)
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1].T
    extents = np.ptp(centred @ axes.T, axis=0)
    least = THICKNESS * max(extents.max(), THICKNESS)
    for axis in axes[extents < least]:
        points = np.vstack([points - least * axis, points + least * axis])
    return np.asarray(points[ConvexHull(points, qhull_options="QJ").vertices])


def halves(triangles: Floats) -> list[Floats]:
    """The triangles cut in two across their longest side. Two hulls leave more of a hollow free than one."""
    from trimesh.intersections import slice_faces_plane

    points = triangles.reshape(-1, 3)
    low, high, faces = points.min(axis=0), points.max(axis=0), np.arange(len(points)).reshape(-1, 3)
    across = np.eye(3)[np.argmax(high - low)]
    cuts = (slice_faces_plane(points, faces, normal, (low + high) / 2) for normal in (across, -across))  # type: ignore[no-untyped-call]
    return [corners[kept] for corners, kept, _ in cuts if len(kept)]
