"""Takes a rig through its first contact, joint by joint."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from hil.check.bench import Bench
from hil.check.diagnosis import Diagnosis
from hil.check.evidence import Evidence, Sighting
from hil.check.operator import Operator
from hil.check.physics import Physics
from hil.check.report import CheckReport, Mistake, Verdict
from hil.check.trials import SINKING_STEPS, STEPS, Trials, sinking, steps_of
from hil.check.verdicts import conclude
from hil.core.axes import Array
from hil.faults import FaultError
from hil.log.rows import Rows
from hil.rig.calibrated import calibrated
from hil.rig.schema import Rig
from hil.rig_files import as_rig
from hil_drivers.errors import DeviceError

TORQUE_SHARE = 0.25  # Over twice the friction of a strain wave gear, and a quarter of what a run may use.
RESTING_S, LONGEST_SETTLING_S = 0.3, 15.0
LONGEST_STEP = 10  # Times the usual one. With a coarser encoder, the moves would no longer be small.


def check_rig(
    rig: Rig | str | os.PathLike[str],
    *,
    joints: Sequence[str] | None = None,
    operator: Operator | None = None,
    torque_share: float = TORQUE_SHARE,
    **robot_options: Any,
) -> CheckReport:
    """Try each joint alone, with small moves and a low torque, and compare it with the rig and the model file.

    Parameters
    ----------
    rig : Rig, str or path
    joints : sequence of str, optional
        The joints to try. All, if left out.
    operator : hil.check.Operator, optional
        Who is asked before each thing that moves, and what moved. Without one, nobody is asked.
    torque_share : float, default 0.25
        The most torque beyond a joint's load, as a share of its torque_limit.
    **robot_options
        Keywords of `hil.Robot`, such as seed and log. Real hardware needs `allow_motion=True`.
        The mock runs on the virtual clock unless `fast=False`.

    Returns
    -------
    hil.check.CheckReport

    Raises
    ------
    hil.FaultError
        If a device is silent from the start or does not come back after a fault, or the program is told to end.
    """
    rig = as_rig(rig)
    names = rig.joint_names if joints is None else list(dict.fromkeys(joints))
    if not names or not set(names) <= set(rig.joint_names):
        raise ValueError(f"joints: choose among {', '.join(rig.joint_names)}")
    if not 0.01 <= torque_share <= 1:
        raise ValueError(f"the torque share must be from 0.01 to 1, not {torque_share}")
    if not (rig.is_mock or robot_options.get("allow_motion")):
        raise PermissionError("this rig is real hardware; to let it move, pass allow_motion=True")
    checked, physics, travel = [rig.joint_names.index(name) for name in names], Physics(rig), _Travel()
    listeners = [travel, *robot_options.pop("listeners", ())]
    with Bench(rig, listeners=listeners, **{"fast": rig.is_mock} | robot_options) as bench:
        bench.session.backend.armed()
        resting, sunk = _await_rest(bench)
        steps = steps_of(resting, list(rig.units.values()))
        evidence = [Evidence(reading) for reading in resting["position_measured"].mean(axis=0)]
        done: list[Trials] = []
        for j in sorted(checked, reverse=True):  # The outer joints first, which are light and may hang loose.
            trials = Trials(bench, j, steps, physics.expect(bench.read("position_measured")), torque_share)
            _try_joint(trials, physics, operator or Operator(), done)
            evidence[j] = trials.evidence
            done.append(trials)
    for joint, each, distance, step in zip(rig.joints, evidence, sunk, steps, strict=True):
        if joint.holds_when_disabled and distance > SINKING_STEPS * step:
            name, cause, cure = sinking(distance, rig.units[joint.name])
            each.findings = [
                Mistake(name, (joint.name,), cause, cure),
                *(one for one in each.findings if one.name != name),
            ]
            each.verdicts["holding"] = Verdict("wrong", cause)
    findings, verdicts = conclude(Diagnosis(calibrated(rig), physics, evidence), checked)
    return CheckReport(findings, verdicts, dict(zip(rig.joint_names, travel.farthest.tolist(), strict=True)))


class _Travel:
    """A listener that keeps how far each reading has been from its first."""

    def __init__(self) -> None:
        self.first: Array | None = None
        self.farthest: Array = np.zeros(1)

    def __call__(self, rows: Rows) -> None:
        readings = rows["position_measured"][rows["encoder_sound"].all(axis=1)]
        if len(readings):
            self.first = readings[0] if self.first is None else self.first
            self.farthest = np.maximum(self.farthest, np.abs(readings - self.first).max(axis=0))


def _await_rest(bench: Bench) -> tuple[Rows, Array]:
    """The cycles of a while in which nothing moved, and how far each joint had moved before."""
    first, units = bench.read("position_measured"), list(bench.rig.units.values())
    for _ in range(round(LONGEST_SETTLING_S / RESTING_S)):
        rows = bench.watch(RESTING_S)
        thirds = [part.mean(axis=0) for part in np.array_split(rows["position_measured"], 3)]
        least = np.array([STEPS[unit] for unit in units])
        is_moving = np.ptp(thirds, axis=0) > np.minimum(steps_of(rows, units), LONGEST_STEP * least)
        if not is_moving.any():
            return rows, np.abs(thirds[-1] - first)
    name = bench.rig.joint_names[np.argmax(is_moving)]
    raise DeviceError(
        f"{name} keeps moving although its drive is disabled; rest it on a support, and check its encoder"
    )


def _try_joint(trials: Trials, physics: Physics, operator: Operator, earlier: Sequence[Trials]) -> None:
    bench, j, steps, pose = trials.bench, trials.j, trials.steps, trials.bench.read("position_measured")
    name, unit, evidence = trials.joint.name, trials.unit, trials.evidence
    torque = f"{trials.cap:.3g} {'N' if unit == 'm' else 'N·m'}"
    force = (
        "with all the torque that its drive's own loop takes" if trials.is_servo else f"with at most {torque}"
    )
    action = f"Enable {name} alone, shake it {force}, and see whether it stops when the host falls silent."
    if any(not each.joint.holds_when_disabled for each in earlier):
        action += " Loose joints that were tried before are put back if they slide."

    def witness(travel: float) -> Callable[[], Sighting | None] | None:
        if not operator.allow(name, f"Move {name} slowly out and back, for you to watch."):
            return None
        return partial(operator.observe, name, _positive_direction(physics.axis(j, pose), unit))

    if steps[j] > LONGEST_STEP * STEPS[unit]:
        cause = f"its reading wanders by {steps[j]:.3f} {unit} at rest, too much for small moves"
        cure = "Check the scale of its position, and the encoder's cable."
        evidence.symptoms.append(("scale", Mistake("noisy_encoder", (name,), cause, cure)))
        evidence.stopped_by = cause
    elif not operator.allow(name, action):
        evidence.stopped_by = "it was not allowed to move"
    else:
        try:
            trials.run(witness if operator.is_watching else None, earlier)
        except FaultError as error:
            fault = error.fault
            bench.recover()
            evidence.stopped_by = f"{fault.name} ({fault.device}) ended its trials"
            mistake = Mistake(fault.name, (name,), f"{fault.device}: {fault.cause}", fault.cure)
            if fault.name in ("speed_limit", "encoder_jump"):
                evidence.symptoms.append(("scale", mistake))
            else:
                evidence.findings.append(mistake)


def _positive_direction(axis: Array | None, unit: str) -> str:
    if axis is None:
        return "the way in which its position is meant to grow"
    k = int(np.argmax(np.abs(axis)))
    side = f"{'+' if axis[k] > 0 else '-'}{'xyz'[k]}"
    if unit == "m":
        return f"towards the model's {side}"
    return f"counter-clockwise as seen from the model's {side} side"
