"""Puts the choices together, and writes the rig file."""

import errno
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hil.core.axes import Array
from hil.description.clearance import Clearance
from hil.description.mechanics import Mechanics
from hil.description.ratings import Rating, mjcf_ratings, urdf_ratings
from hil.description.reader import Description, read_description
from hil.description.source import Transmission
from hil.dynamics.robot import MAX_JOINTS
from hil.file_names import require_writable
from hil.init.buses import check_preset, guess_drives, spread
from hil.init.catalogue import find_model
from hil.init.gains import choose_gains, sticky_joints
from hil.init.home import choose_home, raised_pose
from hil.init.limits import JointPlan, bounds, overburdened_joints, plan_joints
from hil.init.selection import FINGER, choose_hand, matching_joints, undriven_joints
from hil.init.sweep import fit_sweep
from hil.init.text import GUESS, RigText
from hil.rig.schema import FORMAT, Rig
from hil.rig_files import load_rig, parse_rig
from hil_drivers.links import DRIVES
from lwpr_c.files import atomic_write

DEFAULT_DRIVE = "cia402-torque"


@dataclass(frozen=True)
class WrittenRig:
    """What `hil.init_rig` wrote.

    Attributes
    ----------
    path : pathlib.Path
    rig : Rig
        As `hil.load_rig` reads it from there.
    guesses : dict of str to str
        Why each key that is marked in the file had to be guessed, by a name such as "joints.elbow.torque_limit".
    remarks : tuple of str
        Joints that were left out, and what may keep the rig from running. They head the file too.
    """

    path: Path
    rig: Rig
    guesses: dict[str, str]
    remarks: tuple[str, ...]


def _select(
    everything: Description, ratings: Mapping[str, Rating], patterns: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """The joints to drive, and remarks on the others."""
    if not everything.joints:
        raise ValueError("the model has no named hinge or slide, so there is nothing to drive")
    left_out = undriven_joints(everything, ratings) if patterns is None else {}
    if patterns is None:
        names = [name for name in everything.joints if not any(name in each for each in left_out.values())]
        if len(names) > MAX_JOINTS and (fingers := list(filter(FINGER.search, names))):
            left_out[f"hil.Dynamics takes at most {MAX_JOINTS} joints, and these are fingers"] = fingers
            names = [name for name in names if name not in fingers]
    else:
        names = matching_joints(everything, patterns)
    if not 0 < len(names) <= MAX_JOINTS:
        raise ValueError(
            f"{len(names)} joints would be driven, and hil.Dynamics takes 1 to {MAX_JOINTS}; pick a limb with "
            f"--joints, from {', '.join(everything.joints)}"
        )
    return names, [f"Left out, because {why}: {', '.join(each)}." for why, each in left_out.items()]


def _preferred_pose(description: Description, joints: list[JointPlan]) -> Array:
    """The file's own home, or else the middle of each range."""
    whole = description.whole
    if len(description.home) == whole.nq and np.isfinite(description.home).all():
        return description.home[[whole.joint(joint.name).qposadr[0] for joint in joints]]
    return np.asarray(np.mean(bounds(joints), axis=0))


def _model_key(model: Path, folder: Path) -> str:
    """Relative if the two files would move together."""
    relative = os.path.relpath(model, folder)
    is_near = not relative.startswith(("../../", "~")) and os.path.commonpath([model, folder]) != os.sep
    return relative if is_near else str(model)


def _write_joint(text: RigText, joint: JointPlan, chosen: Mapping[str, object]) -> None:
    text.table("[[joints]]", f"joints.{joint.name}")
    text.key("name", joint.name)
    if joint.is_slide:
        text.key("kind", "slide")
    for key in ("position_limits", "speed_limit", "torque_limit", *Transmission._fields):
        if value := getattr(joint, key):
            text.key(key, value, guess=joint.guesses.get(key, ""))
    for key, value in chosen.items():
        text.key(key, value, guess="its wiring and its settings" if key == "drive" else "")


def _compose(
    model: Path, folder: Path, patterns: Sequence[str] | None, profile: str
) -> tuple[RigText, list[str]]:
    everything = read_description(model)
    ratings = urdf_ratings(everything.urdf) if everything.urdf else mjcf_ratings(everything.whole)
    names, remarks = _select(everything, ratings, patterns)
    selected = everything if names == everything.joints else read_description(model, names)
    joints = plan_joints(selected, ratings)
    if patterns is None and 0 < len(weak := overburdened_joints(selected, joints)) < len(names):
        remarks.append(f"Left out, because in no pose can they carry their weight: {', '.join(weak)}.")
        names = [name for name in names if name not in weak]
        joints = plan_joints(read_description(model, names), ratings)
    transmissions = {
        j.name: Transmission(j.rotor_inertia, j.dry_friction, j.viscous_friction) for j in joints
    }
    description = read_description(model, names, transmissions)
    description.notes.warn(model)
    drives = guess_drives(profile, joints)
    rate_hz = drives[0].rate_hz
    wiring = spread(profile, joints, drives, rate_hz)

    mechanics, preferred = Mechanics(description), _preferred_pose(description, joints)
    mechanics.place(preferred)
    hand, hand_body, hand_place_m = choose_hand(description, mechanics.data)
    clearance = Clearance(model, names, raised_pose(joints, mechanics, preferred))
    home = choose_home(joints, mechanics, clearance, (hand_body, hand_place_m), preferred)
    sweep = fit_sweep(joints, mechanics, home.pose)
    steps = np.array([drive.position_step for drive in drives])
    kp, kd = choose_gains(joints, mechanics, home.pose, sweep.weights, steps, rate_hz)
    has_gains = not DRIVES[profile].model_construct().takes_position
    if sticky := sticky_joints(joints, kp) if has_gains else []:
        sweep = fit_sweep(joints, mechanics, home.pose, sticky)
    if not home.is_clear:
        remarks.append(
            "No home was found in which the model's shapes are clear of each other; look at this one."
        )
    if sweep.overloaded:
        remarks.append(
            f"By the model, these are too weak for even a small sweep: {', '.join(sweep.overloaded)}."
        )
    if stranded := [name for name in home.stranded if name not in sweep.overloaded]:
        remarks.append(
            f"By the model, these cannot lift the robot home from where it sinks to without power: "
            f"{', '.join(stranded)}. Start it from a support."
        )
    if sticky:
        remarks.append(
            f"With gains as high as the delay allows, friction may hold these until it has been learned: "
            f"{', '.join(sticky)}. If their rotor_inertia is truly larger, raise their gains in step with it."
        )

    text = RigText()
    text.comment(f"Written by hil init from {model.name}. It runs on the mock as it is.")
    text.comment(
        f"Before it moves a real robot, correct each line that is marked {GUESS}, and run hil check."
    )
    text.comment("Hinges are in rad and N·m, and slides in m and N.")
    for remark in remarks:
        text.comment(remark)
    text.key("format", FORMAT)
    text.key("rate_hz", rate_hz, remark="The gains allow for the delay at this rate, or a higher one.")
    text.key("model", _model_key(model, folder))
    if hand:
        text.key("hand", hand, guess="the end of the longest limb")
    text.table("[task]", "task")
    text.key("kind", "sweep", remark="Every joint swings about its home.")
    text.key("range_share", sweep.range_share)
    if sweep.range_factors:
        text.key("range_factors", sweep.range_factors, remark="So that they break free of their friction.")
    text.key("frequency_hz", sweep.frequency_hz)
    for name, keys in wiring.links.items():
        text.table(f"[links.{name}]", f"links.{name}")
        text.key("interface", "mock", remark=f'For the robot: "socketcan", and channel = "{name}".')
        for key, value in keys.items():
            text.key(key, value)
    text.table("[joint_defaults]", "joint_defaults")
    text.key(
        "holds_when_disabled", False, guess="no brakes, so after a fault the joints are held and not dropped"
    )
    text.key(
        "drive.profile",
        profile,
        guess="no model says what its drives are" if profile == DEFAULT_DRIVE else "",
    )
    for j, (joint, drive, (link, node)) in enumerate(zip(joints, drives, wiring.places, strict=True)):
        gains = {"kp": kp[j], "kd": kd[j]} if has_gains else {}
        _write_joint(
            text,
            joint,
            {"home": float(home.pose[j]), **gains, "drive": {"link": link, "node": node, **drive.keys}},
        )
    return text, remarks


def init_rig(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    joints: Sequence[str] | None = None,
    drive: str = DEFAULT_DRIVE,
    force: bool = False,
) -> WrittenRig:
    """Write a rig file for a robot, which runs on the mock as it is.

    Parameters
    ----------
    model : str or path
        A URDF, xacro or MJCF file, or a name in the package robot_descriptions, such as "ur5e".
    out : str or path
        The rig file to write.
    joints : list of str, optional
        The joints to drive, by name or by a pattern such as "left_*". The others are fixed at zero. By default,
        all that have a motor.
    drive : str
        The drives' profile, such as "moteus".
    force : bool
        Whether to replace a file that exists.

    Returns
    -------
    WrittenRig

    Raises
    ------
    OSError
        If there is no such model, or `out` exists.
    ValueError
        If no rig can be made. The message names the cause, and nothing is written.
    """
    out, profile = Path(out), drive.lower()
    if isinstance(joints, str):
        raise ValueError(f"joints must be a list of names, not {joints!r}")
    if out.suffix.lower() != ".toml":  # Then it cannot be the model or a mesh either.
        raise ValueError(f"cannot save {out}: a rig file's name ends in .toml")
    require_writable(out)
    if os.path.lexists(out) and not force:
        raise FileExistsError(
            errno.EEXIST, "it exists; choose another name, or replace it with --force", str(out)
        )
    check_preset(profile)
    folder = out.parent.resolve()
    text, remarks = _compose(find_model(model), folder, joints, profile)
    parse_rig(tomllib.loads(str(text)), folder)
    with atomic_write(out) as file:
        file.write(str(text).encode())
    return WrittenRig(out, load_rig(out), text.guesses, tuple(remarks))
