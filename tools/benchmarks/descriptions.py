"""Published robot descriptions, unedited: which of them load, and how far the results are from Pinocchio's.

    python -m benchmarks.descriptions [FOLDER ...]

It takes every URDF of the example-robot-data package, and of the folders given.
"""

import sys
import warnings
from importlib.metadata import files
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pinocchio
from numpy.typing import NDArray

from benchmarks.results import write_table
from hil.bodies import Bodies
from hil.description.notes import ModelWarning
from hil.description.reader import Description, read_description
from hil.rig.schema import Rig
from hil.rig_files import parse_rig
from hil.tasks.tracking.rigid_body import RigidBodyDynamics

Array = NDArray[np.float64]

N_STATES = 20
JOINTS_PER_LINK = 4  # What a CAN link carries at the default rate.


def rig_for(path: Path, description: Description) -> Rig:
    """Every independent joint is driven, and the hand is the link that most joints move."""
    model = description.model
    depths = np.array(model.body_jntnum)
    for body in range(1, model.nbody):
        depths[body] += depths[model.body_parentid[body]]
    joints = [
        {
            "name": name,
            "kind": "slide" if model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_SLIDE else "hinge",
            "drive": {"link": f"can{j // JOINTS_PER_LINK}", "node": 1 + j % JOINTS_PER_LINK},
        }
        for j, name in enumerate(description.joints)
    ]
    defaults = {"position_limits": [-1, 1], "speed_limit": 1, "torque_limit": 1, "kp": 1, "kd": 1}
    drive = {"profile": "cia402-torque", "position_scale": 1e-5, "torque_scale": 0.01}
    return parse_rig(
        {
            "format": 1,
            "model": str(path),
            "hand": model.body(model.nbody - 1 - np.argmax(depths[::-1])).name,
            "links": {joint["drive"]["link"]: {} for joint in joints},
            "joint_defaults": defaults | {"holds_when_disabled": True, "drive": drive},
            "joints": joints,
        }
    )


def linkage(rig: Rig, model: pinocchio.Model) -> tuple[Array, Array]:
    """The matrix and offsets from the rig's joints to Pinocchio's, whose own <mimic> needs leaders to come first."""
    dofs = {name: joint.idx_v for name, joint in zip(model.names[1:], model.joints[1:], strict=True)}
    ratios, offsets = np.zeros((model.nv, len(rig.joints))), np.zeros(model.nv)
    ratios[[dofs[name] for name in rig.joint_names], range(len(rig.joints))] = 1
    mimics = [
        (joint.get("name"), mimic)
        for joint in ElementTree.parse(rig.model).findall("joint")
        for mimic in joint.findall("mimic")
    ]
    for name, mimic in mimics * len(mimics):  # Often enough for the longest chain.
        if name in dofs and mimic.get("joint") in dofs:
            leader, multiplier = dofs[mimic.get("joint")], float(mimic.get("multiplier", 1))
            ratios[dofs[name]] = multiplier * ratios[leader]
            offsets[dofs[name]] = multiplier * offsets[leader] + float(mimic.get("offset", 0))
    return ratios, offsets


def differences(rig: Rig) -> Array:
    """The largest over random states: of the hand and its Jacobian in m, and of gravity and all torques."""
    model = pinocchio.buildModelFromUrdf(str(rig.model))
    data, hand = model.createData(), model.getFrameId(rig.hand, pinocchio.BODY)
    ratios, offsets = linkage(rig, model)
    bodies, dynamics, n = (
        Bodies(rig.model_file),
        RigidBodyDynamics(rig.model_file, rig.limits()),
        len(rig.joints),
    )
    largest, still = np.zeros(4), np.zeros(n)
    for position, velocity, acceleration in np.random.default_rng(0).uniform(-1, 1, (N_STATES, 3, n)):
        pose = pinocchio.integrate(model, pinocchio.neutral(model), ratios @ position + offsets)
        jacobian = pinocchio.computeFrameJacobian(model, data, pose, hand, pinocchio.LOCAL_WORLD_ALIGNED)
        pinocchio.framesForwardKinematics(model, data, pose)
        (our_hand,), (our_jacobian,) = bodies.hands(position)
        # Pinocchio leaves out damping, which cancels between opposite velocities.
        torques = [dynamics.evaluate([position, sign * velocity, acceleration, still])[0] for sign in (1, -1)]
        misses = (
            our_hand - data.oMf[hand].translation,
            our_jacobian - jacobian.reshape(6, -1)[:3] @ ratios,
            dynamics.evaluate([position, still, still, still])[0]
            - pinocchio.computeGeneralizedGravity(model, data, pose) @ ratios,
            np.mean(torques, axis=0)
            - pinocchio.rnea(model, data, pose, ratios @ velocity, ratios @ acceleration) @ ratios,
        )
        largest = np.maximum(largest, [np.abs(miss).max() for miss in misses])
    return largest


def compare(path: Path, description: Description) -> list[object]:
    mended = sum(len(links) for done, links in description.notes.names.items() if "no body can have" in done)
    counts = [len(description.joints), len(description.followers), mended]
    if not description.joints:
        return [*counts, "no joints to compare", "", "", ""]
    return [*counts, *(f"{miss:.0e}" for miss in differences(rig_for(path, description)))]


def main() -> None:
    warnings.simplefilter("ignore", ModelWarning)
    paths = [Path(file.locate()) for file in files("example-robot-data") or () if file.suffix == ".urdf"]
    paths += [path for folder in sys.argv[1:] for path in sorted(Path(folder).rglob("*.urdf"))]
    rows, n_loaded = [], 0
    for path in paths:
        name = "/".join(path.parts[-3:])
        try:
            description = read_description(path)
        except ValueError as error:
            rows.append([name, "", "", "", f"refused: {str(error).partition(f'{path}: ')[2]}", "", "", ""])
        else:
            rows.append([name, *compare(path, description)])
            n_loaded += 1
    title = (
        f"{n_loaded} of {len(paths)} files load. The largest differences from Pinocchio in {N_STATES} states"
    )
    header = ["File", "Joints", "Mimic joints", "Inertias mended", "Hand, m", "Jacobian, m/rad"]
    write_table("descriptions", title, [*header, "Gravity, N·m", "Inverse dynamics, N·m"], rows)


if __name__ == "__main__":
    main()
