"""From a file to the model of the joints that a rig drives."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import tostring

import mujoco
import numpy as np
from numpy.typing import NDArray

from hil.description.joints import Coupling, assign_roles, linear_equalities
from hil.description.masses import LEAST_MASS_KG, drop_assets, links_with_mesh, mend_masses, mesh_name
from hil.description.meshes import Floats, hull, read_triangles
from hil.description.notes import Notes
from hil.description.source import Transmission
from hil.description.transmissions import replace_transmissions
from hil.description.urdf import has_substitutions, read_urdf
from hil.description.xml_files import expand_xacro, inline_includes, parse, read_markup

EARTH_GRAVITY_M_S2 = (0, 0, -9.81)

# Left alone, MuJoCo appends its warnings to MUJOCO_LOG.TXT in the working folder.
_log = mujoco.MjLogConfig.get()
_log.logto_file = False
_log.set()


class Description(NamedTuple):
    spec: Any  # MuJoCo's editable form of the model.
    model: Any
    joints: list[str]  # The driven ones.
    followers: list[Coupling]  # Each leader is a driven joint, or None.
    closed_loop: list[str]  # Joints that only a simulation can place.
    notes: Notes
    urdf: str  # The whole file with its xacro expanded, or nothing for MJCF.
    whole: Any  # The model with all of the file's joints and actuators.
    home: NDArray[np.float64]  # Of `whole`: the positions in an MJCF file's keyframe "home". Often empty.


def _is_plain_mjcf(markup: bytes) -> bool:
    """Such a file goes straight to MuJoCo's parser, which is the more forgiving, but takes any text for UTF-8."""
    is_utf_8 = markup.isascii() or not re.match(rb"(?i)[^<]*<\?xml[^<]*encoding=.(?!utf-?8)", markup)
    return is_utf_8 and bool(re.match(rb"[^<]*(<\?[^<]*)?<mujoco\b", markup)) and b"<xacro:" not in markup


def _read_spec(path: Path, notes: Notes, *, keeps_shapes: bool = False) -> tuple[Any, list[Coupling], str]:
    markup = read_markup(path)
    if path.suffix == ".xml" and _is_plain_mjcf(markup):
        return mujoco.MjSpec.from_file(str(path)), [], ""
    root = parse(markup)
    if any(element.tag.startswith("xacro:") for element in root.iter()) or has_substitutions(root):
        root = expand_xacro(path)
    urdf = ""
    if root.tag == "robot":
        urdf = tostring(root, encoding="unicode")
        spec, couplings = read_urdf(root, path, notes, keeps_shapes=keeps_shapes)
    elif root.tag == "mujoco":
        inline_includes(root, path.parent, set())
        root.attrib = {"model": root.get("model", "robot")}
        spec, couplings = mujoco.MjSpec.from_string(tostring(root, encoding="unicode")), []
    else:
        raise ValueError(
            f"it is not a valid MJCF or URDF file: it begins <{root.tag}>, not <robot> or <mujoco>"
        )
    spec.modelfiledir = f"{path.parent}/"
    return spec, couplings, urdf


def _compile(spec: Any) -> Any:
    try:
        return spec.compile()
    except ValueError as error:
        if links := links_with_mesh(spec, str(error)):
            raise ValueError(
                f"the mass of {', '.join(links)} must come from a mesh that cannot be read; supply it as STL "
                f"or OBJ, or give the link an <inertial> ({error})"
            ) from None
        raise


def _compile_whole(spec: Any, notes: Notes, meshes: Collection[str] = ()) -> Any:
    spec.compiler.fusestatic = False  # A URDF's tool frame is usually a fixed link.
    spec.compiler.LRopt.mode = mujoco.mjtLRMode.mjLRMODE_NONE  # Muscles' ranges take a simulation to find.
    for element in (*spec.sensors, *spec.keys, *spec.pairs, *spec.tuples):  # They may name what is deleted.
        spec.delete(element)
    drop_assets(spec, meshes)
    mend_masses(spec, notes)
    return _compile(spec)


def _settle_gravity(spec: Any, model: Any, notes: Notes) -> None:
    off = int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)
    if model.opt.gravity.any() and not model.opt.disableflags & off:
        return
    is_floating = (model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)).any()
    if is_floating:  # It was off to keep the robot from falling.
        spec.option.disableflags &= ~off
        spec.option.gravity = model.opt.gravity if model.opt.gravity.any() else EARTH_GRAVITY_M_S2
        notes.add("The file turns gravity off for a floating robot", "it was turned on")
    else:
        notes.add(
            "The file turns gravity off, so the mock and the nominal torques have none",
            "that is right only if the drives carry the robot's weight themselves",
        )


def _check_numbers(model: Any) -> None:
    """Refuse a model with values that are not finite, which MuJoCo lets through."""
    for owners, arrays in (
        (
            np.arange(model.nbody),
            (model.body_pos, model.body_quat, model.body_ipos, model.body_iquat, model.body_mass),
        ),
        (model.jnt_bodyid, (model.jnt_pos, model.jnt_axis)),
        (model.dof_bodyid, (model.dof_damping, model.dof_frictionloss, model.dof_armature)),
    ):
        if len(bad := owners[~np.isfinite(np.column_stack(arrays)).all(axis=1)]):
            raise ValueError(
                f"link {model.body(bad[0]).name!r} or its joint has a value that is not a number"
            )


def _check_masses(model: Any, joints: Sequence[str], notes: Notes) -> None:
    least_kg = 2 * model.nbody * LEAST_MASS_KG  # More than massless links add up to.
    massless = [name for name in joints if model.body_subtreemass[model.joint(name).bodyid[0]] < least_kg]
    if joints and len(massless) == len(joints):
        raise ValueError("none of the links that its joints move has a mass; give them <inertial>")
    for name in massless:
        notes.add("Joints that move no mass", name)


def _describe(
    path: Path, joints: Sequence[str] | None, transmissions: Mapping[str, Transmission]
) -> Description:
    notes = Notes()
    spec, couplings, urdf = _read_spec(path, notes)
    home = next((np.array(key.qpos) for key in spec.keys if key.name == "home"), np.empty(0))
    whole = _compile_whole(spec, notes)
    _check_numbers(whole)
    couplings += linear_equalities(whole)
    if joints is None:
        followers = {"", *(coupling.follower for coupling in couplings)}
        is_axial = np.isin(
            whole.jnt_type, [int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)]
        )
        joints = [name for j in np.flatnonzero(is_axial) if (name := whole.joint(j).name) not in followers]
    if strangers := transmissions.keys() - set(joints):
        raise ValueError(f"transmissions: {min(strangers)!r} is not among the driven joints")
    roles = assign_roles(spec, whole, couplings, joints, notes)
    _settle_gravity(spec, whole, notes)
    replace_transmissions(spec, transmissions, roles.followers)
    model = _compile(spec)
    _check_masses(model, joints, notes)
    return Description(spec, model, list(joints), *roles, notes, urdf, whole, home)


def read_description(
    path: Path, joints: Sequence[str] | None = None, transmissions: Mapping[str, Transmission] | None = None
) -> Description:
    """`joints` are the driven ones: by default, every hinge and slide that mimics no other."""
    try:
        return _describe(path.absolute(), joints, transmissions or {})
    except (ValueError, RecursionError) as error:
        raise ValueError(f"model: {path}: {' '.join(str(error).split())}") from None


def read_shapes(path: Path) -> tuple[Any, set[str], dict[str, Floats]]:
    """For a file that `read_description` takes: MuJoCo's editable model with every joint and collision shape.

    Also the bodies that have lost a shape because its mesh cannot be read, and the triangles of each mesh file.
    """
    spec = _read_spec(path.absolute(), Notes(), keeps_shapes=True)[0]
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    solid = [geom for geom in spec.geoms if geom.meshname and (geom.contype or geom.conaffinity)]
    is_all_drawn = not any(
        geom.contype or geom.conaffinity for geom in spec.geoms if geom.parent.name != "world"
    )
    wanted = {geom.meshname for geom in (spec.geoms if is_all_drawn else solid)}
    kept: set[str] = set()
    meshes: dict[str, Floats] = {}
    for mesh in spec.meshes:
        if (name := mesh_name(mesh)) in wanted:
            file = Path(spec.modelfiledir, spec.meshdir, mesh.file)
            triangles = read_triangles(file) if mesh.file else np.reshape(mesh.uservert, (-1, 1, 3))
            if len(triangles):
                kept.add(name)
                meshes |= {name: triangles} if mesh.file else {}
                mesh.name, mesh.file, mesh.content_type = name, "", ""
                mesh.uservert, mesh.userface = hull(triangles).ravel(), []
                mesh.usernormal, mesh.usertexcoord = [], []
    lost = {geom.parent.name for geom in solid if geom.meshname not in kept}
    _compile_whole(spec, Notes(), kept)
    return spec, lost, meshes


class MeshUse(NamedTuple):
    source: Path | Floats  # Its file, or the vertices that the model lists.
    scale: Floats
    pos: Floats  # MJCF's refpos and refquat.
    quat: Floats


def read_geoms(path: Path) -> tuple[Any, dict[int, tuple[tuple[float, ...], MeshUse | None]]]:
    """An MJCF file's model with every geom, and each one's colour and mesh. No mesh or texture is read."""
    spec = _read_spec(path, Notes())[0]
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.compiler.discardvisual = False
    meshes = {
        mesh_name(mesh): MeshUse(
            Path(spec.modelfiledir, spec.meshdir, mesh.file)
            if mesh.file
            else np.reshape(mesh.uservert, (-1, 3)),
            *map(np.array, (mesh.scale, mesh.refpos, mesh.refquat)),
        )
        for mesh in spec.meshes
    }
    drawings = []
    for geom in (geom for geom in spec.geoms if not geom.hfieldname):
        rgba = (spec.material(geom.material) or geom).rgba if geom.material else geom.rgba
        drawings.append((geom, tuple(rgba.tolist()), meshes.get(geom.meshname)))
        if geom.meshname:  # A ball in its place keeps the frame that the file gives it.
            geom.meshname, geom.type, geom.size = "", mujoco.mjtGeom.mjGEOM_SPHERE, [1, 0, 0]
    model = _compile_whole(spec, Notes())
    return model, {geom.id: (rgba, mesh) for geom, rgba, mesh in drawings}
