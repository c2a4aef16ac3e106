"""Teaches a `hil.Dynamics` some recordings, and tests it on rows that it has not seen."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hil.dynamics import Dynamics
from hil.dynamics.dynamics import dynamics_of
from hil.recordings import JointRecording, recorded_joints
from hil.rig_files import built_in_rigs, load_rig
from hil_tools.identification.scoring import Floats, filtered, part_of, rms, scored_stretches
from hil_tools.identification.textbook import textbook_errors

HELD_OUT_SHARE = 0.2

Named = tuple[Path, JointRecording]


@dataclass(frozen=True)
class Identification:
    spreads: Floats  # Of each joint's torque in the test rows, about its mean.
    errors: Floats
    textbook_errors: Floats | None  # None without a model file.
    # The longest test stretch, filtered: times, torques and predictions.
    shown: tuple[Floats, Floats, Floats]
    notes: list[str]


def new_dynamics(
    robot: str, recording: Path, topic: str | None
) -> tuple[Dynamics, dict[str, str], list[str]]:
    """An untrained model for a rig or a model file, its joints' units, and notes on what was assumed."""
    if robot in built_in_rigs() or Path(robot).suffix.lower() == ".toml":
        rig = load_rig(robot)
        return dynamics_of(rig.nominal_file, rig.joint_names), rig.units, []
    dynamics, notes = Dynamics(robot), []
    named = recorded_joints(recording, topic=topic) or []
    if 0 < len(shared := [name for name in dynamics.joints if name in named]) < dynamics.n_joints:
        absent = ", ".join(name for name in dynamics.joints if name not in named)
        notes.append(f"The recording does not name {absent}, so the model has them fixed.")
        dynamics = Dynamics(robot, shared)
    return dynamics, {joint.name: "m" if joint.is_slide else "rad" for joint in dynamics.robot.joints}, notes


def identify(dynamics: Dynamics, training: Sequence[Named], tests: Sequence[Named]) -> Identification:
    """Without `tests`, the end of the last recording is held out, and is learned once it has been scored."""
    held_out, robot = [], dynamics.robot
    if not tests:
        path, last = training[-1]
        split = round((1 - HELD_OUT_SHARE) * len(last.times_s))
        training = [*training[:-1], (path, part_of(last, slice(split)))]
        tests = held_out = [(path, part_of(last, slice(split, None)))]
    for role, named in (("learn from", training), ("test on", tests)):
        if not any(next(scored_stretches(each.times_s), None) for _, each in named):
            raise ValueError(
                f"{named[-1][0]}: it is too short to {role}; record at least five seconds without a gap"
            )
    learned, tested = ([recording for _, recording in named] for named in (training, tests))
    with ThreadPoolExecutor(1) as other_core:  # Learning releases the GIL.
        textbook = other_core.submit(textbook_errors, learned, tested, robot) if robot.links else None
        notes = [note for path, recording in training for note in _learn(dynamics, path, recording)]
        stretches = [each for path, recording in tests for each in _predict(dynamics, path, recording)]
        notes += [note for path, recording in held_out for note in _learn(dynamics, path, recording)]
    return Identification(
        spreads=np.concatenate([torques for _, torques, _ in stretches]).std(axis=0),
        errors=rms([predicted - torques for _, torques, predicted in stretches]),
        textbook_errors=textbook.result() if textbook else None,
        shown=max(stretches, key=lambda stretch: len(stretch[0])),
        notes=notes,
    )


def _learn(dynamics: Dynamics, path: Path, recording: JointRecording) -> list[str]:
    n_changes = dynamics.n_payload_changes
    try:
        contacts = dynamics.learn(
            recording.times_s, recording.positions, recording.torques, recording.velocities
        )
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    notes = []
    if contacts:
        seconds = sum(end_s - start_s for start_s, end_s in contacts)
        notes.append(
            f"{path}: {seconds:.1f} s looked like contact and were not learned, first at {contacts[0][0]:.1f} s."
        )
    if dynamics.n_payload_changes > n_changes:
        notes.append(f"{path}: the payload changed, and is {dynamics.payload_kg:.2f} kg more than at first.")
    return notes


def _predict(
    dynamics: Dynamics, path: Path, recording: JointRecording
) -> list[tuple[Floats, Floats, Floats]]:
    try:
        predicted = dynamics.predict(recording.times_s, recording.positions, recording.velocities)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return [
        (*filtered(times_s, recording.torques[rows]), filtered(times_s, predicted[rows])[1])
        for rows in scored_stretches(recording.times_s)
        for times_s in [recording.times_s[rows]]
    ]
