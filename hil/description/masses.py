"""Leaves each body with a mass and an inertia that a real one could have, and no mesh that it does not need."""

from collections.abc import Collection
from pathlib import PurePath
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from hil.description.notes import Notes

# MuJoCo refuses a moving body below 1e-15. These are clear of that, and far below what any drive can feel.
LEAST_MASS_KG = 1e-9
LEAST_MOMENT_KG_M2 = 1e-12
ROUNDING = 1e-9  # Of the largest moment: keeps a thin plate's A + B ≥ C true through MuJoCo's own arithmetic.
FULL_ORDER = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])  # xx, yy, zz, xy, xz, yz.


def physical_inertia(inertia: NDArray[np.float64]) -> NDArray[np.float64]:
    """The tensor itself if a body can have it, and otherwise that of the nearest distribution of mass.

    A tensor I is possible exactly when ∫ r rᵀ dm = tr(I)/2 − I has no negative eigenvalue.
    """
    moments, axes = np.linalg.eigh(np.trace(inertia) / 2 * np.eye(3) - inertia)
    least = max(ROUNDING * moments[-1], LEAST_MOMENT_KG_M2)
    if moments[0] >= least:
        return inertia
    moments = np.maximum(moments, least)
    return np.asarray(axes * (moments.sum() - moments) @ axes.T)


def _principal(inertia: NDArray[np.float64]) -> str:
    return " ".join(f"{moment:.3g}" for moment in np.linalg.eigvalsh(inertia))


def _mend_inertia(body: Any, notes: Notes) -> None:
    is_full = not np.isnan(body.fullinertia[0])
    given = np.diag(body.inertia)
    if is_full:
        given[FULL_ORDER] = given[FULL_ORDER[::-1]] = body.fullinertia
    if not (np.isfinite(given).all() and 0 <= body.mass < np.inf):
        raise ValueError(f"link {body.name!r} has a negative mass, or a mass or inertia that is not a number")
    mended = physical_inertia(given)
    if mended is given:
        return
    if is_full:
        body.fullinertia = mended[FULL_ORDER]
    else:
        body.inertia = np.diag(mended)
    if body.mass > 0 and not given.any():
        notes.add("Links with a mass but no inertia, taken as point masses", body.name)
    elif not np.allclose(mended, given, rtol=0, atol=10 * max(ROUNDING * given.max(), LEAST_MOMENT_KG_M2)):
        notes.add(
            "Links with an inertia that no body can have, given the nearest possible one (principal moments in kg·m²)",
            f"{body.name} ({_principal(given)} → {_principal(mended)})",
        )


def _gives_mass(geom: Any, body: Any) -> bool:
    source = body.compiler.inertiafromgeom
    is_asked = source == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE or (
        source == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO and not body.explicitinertial
    )
    low, high = body.compiler.inertiagrouprange
    return bool(
        is_asked and low <= geom.group <= high and (geom.density if np.isnan(geom.mass) else geom.mass)
    )


def _bodies_that_weigh(spec: Any) -> list[Any]:
    """The bodies whose mass can matter. A free joint will be fixed, unless a constraint ties it to the robot."""
    if spec.compiler.settotalmass > 0 or len(spec.equalities):
        return list(spec.bodies[1:])
    waiting, found = list(spec.worldbody.bodies), []
    while waiting:
        body = waiting.pop()
        if any(joint.type != mujoco.mjtJoint.mjJNT_FREE for joint in body.joints):
            found += [body, *body.find_all(mujoco.mjtObj.mjOBJ_BODY)]
        else:
            waiting += body.bodies
    return found


def mesh_name(mesh: Any) -> str:
    return str(mesh.name or PurePath(mesh.file).stem)


def drop_assets(spec: Any, wanted_meshes: Collection[str] = ()) -> None:
    """Keep only those meshes, and the ones that a moving body takes its mass from."""
    needed = {*wanted_meshes} | {
        geom.meshname for body in _bodies_that_weigh(spec) for geom in body.geoms if _gives_mass(geom, body)
    }
    for geom in spec.geoms:
        if geom.hfieldname or (geom.meshname and geom.meshname not in needed):
            spec.delete(geom)
    for element in (*spec.geoms, *spec.sites, *spec.tendons, *spec.meshes):
        element.material = ""
    unused = [mesh for mesh in spec.meshes if mesh_name(mesh) not in needed]
    for asset in (*unused, *spec.hfields, *spec.skins, *spec.materials, *spec.textures, *spec.lights):
        spec.delete(asset)


def links_with_mesh(spec: Any, message: str) -> list[str]:
    """The links whose mesh MuJoCo's message names."""
    files = {mesh_name(mesh): PurePath(mesh.file).name for mesh in spec.meshes}
    named = {name for name, file in files.items() if f"'{name}'" in message or (file and file in message)}
    return sorted({geom.parent.name for geom in spec.geoms if geom.meshname in named})


def mend_masses(spec: Any, notes: Notes) -> None:
    """A massless link between two joints is common, as in a universal joint, and stays as good as massless."""
    for body in spec.bodies[1:]:
        if any(_gives_mass(geom, body) for geom in body.geoms):
            continue
        if body.joints and not body.explicitinertial:
            body.explicitinertial, body.ipos = True, np.zeros(3)
        if body.explicitinertial:
            _mend_inertia(body, notes)
        if body.joints:
            body.mass = max(body.mass, LEAST_MASS_KG)
