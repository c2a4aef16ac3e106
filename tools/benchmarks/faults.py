"""The fault table, and random runs against it: python -m benchmarks.faults [--runs N] [--only ROW] [RIG ...]

Each trial injects one fault into the moving mock, and judges the outcome from the recorded cycles and the
mock's ground truth alone.
"""

import argparse
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

import hil
from hil.log.rows import Rows
from hil.mock.settings import KINDS, Injection
from hil.mock.setup import MockSetup
from hil_drivers.dbc.drive import ProtocolDrive

Array = NDArray[np.float64]

GRACE_CYCLES = 3  # One each for the reading to come, to be judged, and for the command to arrive.
PRACTICE_S = 20
WATCH_S = 1.0  # Ten times the longest of the guard's timeouts.
LONG_WATCH_S = 4.0  # For faults that have to build up first.
BRIEF_S = 0.015  # Under the shortest timeout, a full queue's 20 ms, so it must be ridden through.
SERVO_LAG_S = 0.1  # By which a drive that takes positions may follow them.
LARGEST_DROP = 0.1  # Of a joint's range, from the fault onwards. It includes the braking distance.

# Label: (what is injected, for how long, the faults that may follow; None is riding it through).
CASES: dict[str, tuple[str, float | None, set[str | None]]] = {
    "lost frames": ("lost_frames", 0.3, {None}),
    "late frames": ("late_frames", 0.3, {None}),
    "duplicated frames": ("duplicated_frames", 0.3, {None}),
    "corrupt frames": ("corrupt_frames", 0.3, {None}),
    "briefly silent node": ("silent_node", BRIEF_S, {None}),
    "silent node": ("silent_node", None, {"stale_feedback"}),
    "quick node reboot": ("node_reboot", None, {"node_rebooted", "drive_fault"}),
    "slow node reboot": ("node_reboot", None, {"stale_feedback"}),
    "bus-off": ("bus_off", None, {"bus_off"}),
    "briefly full queue": ("full_queue", BRIEF_S, {None}),
    "full queue": ("full_queue", None, {"transmit_blocked"}),
    "emergency": ("emergency", None, {"drive_emergency", "drive_fault"}),
    "encoder glitch": ("encoder_jump", 0.003, {None}),
    "encoder jump": ("encoder_jump", None, {"encoder_jump"}),
    "encoder wrap": ("encoder_wrap", None, {"encoder_jump", None}),
    "encoder freeze": (
        "encoder_freeze",
        None,
        {"encoder_frozen", "following_error", "torque_mismatch", None},
    ),
    # A spool drive's force loop gives out before the joint can run.
    "reversed torque": ("reversed_torque", None, {"runaway", "torque_mismatch", "against_valve"}),
    "gains too high": ("gains", None, {"oscillation"}),
    "failing listener": ("listener", None, {"listener_failed"}),
    "stuck valve": (
        "stuck_valve",
        None,
        {"torque_mismatch", "following_error", "position_limit", "against_valve"},
    ),
    "briefly broken wire": ("broken_wire", 0.003, {None}),
    "broken wire": ("broken_wire", None, {"signal_broken"}),
    "frozen signal": ("frozen_signal", None, {"signal_broken"}),
    "lost supply": ("lost_supply", None, {"torque_mismatch", "following_error", "position_limit", None}),
    "diverging learner": ("diverging_learner", None, {"learner_diverged"}),
    "7 ms overrun": ("overrun", None, {None}),
    "long overrun": ("overrun", None, {"overrun"}),
    "full disk": ("full_disk", None, {None}),
}
# A model that watches for contacts may notice these before the guard does, and cannot tell what moved the joint.
LIKE_A_CONTACT = (
    "encoder_freeze",
    "reversed_torque",
    "gains",
    "stuck_valve",
    "lost_supply",
    "diverging_learner",
)
# Seconds, on either side of the feedback timeout of 0.04.
AMOUNTS = {"long overrun": 0.05, "quick node reboot": 0.02, "slow node reboot": 0.3}


class ListenerError(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    fault: str | None
    late_cycles: float  # From the stated detection time to the safe command.
    drop: float
    problems: list[str]


def _lasting_since(times_s: Array, is_wrong: NDArray[np.bool_], limit_s: float) -> float:
    """When a condition has first held without a break, on any joint, for longer than the limit."""
    began_s = np.maximum.accumulate(np.where(is_wrong, times_s[0], times_s[:, None]), axis=0)
    due = (times_s[:, None] - began_s > limit_s + 1e-6).any(axis=1)  # Exactly the limit is not longer.
    return float(times_s[due.argmax()]) if due.any() else np.inf


def _frozen_due_s(rig: hil.Rig, rows: Rows, joint: int, onset_s: float) -> float:
    after = rows.where(rows["time_s"] > onset_s + 1 / rig.rate_hz)
    torques = after["torque_feedback"][:, joint]
    push = np.maximum.accumulate(torques) - np.minimum.accumulate(torques)
    pushed = push > rig.guard.breakaway_share * rig.joints[joint].torque_limit
    answered_s = float(after["time_s"][pushed.argmax()]) + 0.015 + 2 / rig.rate_hz
    return max(answered_s, onset_s + 0.05) if pushed.any() else np.inf


def _torque_joints(rig: hil.Rig) -> list[str]:
    return [joint.name for joint in rig.joints if not joint.drive.takes_position]


def _servo_errors(rig: hil.Rig, rows: Rows) -> Array:
    """A drive that takes positions may lag, so its error counts from the nearest of them in a fading trail."""
    sent, share = rows["position_applied"], 1 / (rig.rate_hz * SERVO_LAG_S)
    low, high = sent.copy(), sent.copy()
    for n in range(1, len(sent)):
        low[n] = np.minimum(low[n - 1] + share * (sent[n] - low[n - 1]), sent[n])
        high[n] = np.maximum(high[n - 1] + share * (sent[n] - high[n - 1]), sent[n])
    return np.abs(np.clip(rows["position"], low, high) - rows["position"])


def _goes_unreported(rig: hil.Rig, injection: Injection) -> bool:
    """Whether the drive switches itself off without saying so, and only the symptoms tell."""
    drive = next((joint.drive for joint in rig.joints if joint.name == injection.target), None)
    if not isinstance(drive, ProtocolDrive) or (protocol := drive.traffic(True)).state.enabled is not None:
        return False
    if injection.kind == "emergency":
        return not (protocol.state.fault_bits or protocol.field("error_code"))
    return injection.kind == "node_reboot" and (injection.amount or 0) < rig.guard.feedback_timeout_s


def stated_detection_s(rig: hil.Rig, injection: Injection, rows: Rows, onset_s: float) -> float:
    """The time by which the manual promises a fault, or infinity while no symptom has shown."""
    guard, period_s, limits = rig.guard, 1 / rig.rate_hz, rig.limits()
    fixed_s = {
        "silent_node": guard.feedback_timeout_s,
        "node_reboot": min(injection.amount or 0, guard.feedback_timeout_s),
        "bus_off": 0,
        "full_queue": guard.feedback_timeout_s / 2,
        "emergency": 2 * period_s,
        "encoder_jump": 3 * period_s,
        "encoder_wrap": 3 * period_s,
        "broken_wire": 3 * period_s,
        "overrun": injection.amount or 0,
    }
    if injection.kind in fixed_s and not _goes_unreported(rig, injection):
        return onset_s + fixed_s[injection.kind]
    is_watched = (rows["time_s"] >= onset_s) & (rows["mode"] != hil.Mode.IDLE)
    servo_errors, rows = _servo_errors(rig, rows)[is_watched], rows.where(is_watched)
    answered = np.roll(rows["torque_applied"], 1, axis=0)  # A reading answers the command before it.
    mismatch = np.abs(rows["torque_measured"] - answered) * limits["reports_torque"]
    learned = np.abs(rows["torque_learned"])
    following = np.where(
        limits["takes_position"], servo_errors, np.abs(rows["position_desired"] - rows["position"])
    )
    symptoms = [
        (mismatch > guard.mismatch_share * limits["torque"], guard.mismatch_timeout_s),
        (rows["fade"][:, None] * learned > 3 * limits["torque"], guard.divergence_timeout_s),
        (following > limits["following_error"], 0),
        (np.abs(rows["velocity"]) > limits["speed"], 0.005),
    ]
    due_s = min(_lasting_since(rows["time_s"], *symptom) for symptom in symptoms)
    if injection.kind == "encoder_freeze" and injection.target in _torque_joints(rig):
        return min(due_s, _frozen_due_s(rig, rows, rig.joint_names.index(injection.target), onset_s))
    return due_s


def _command_problems(rig: hil.Rig, rows: Rows) -> list[str]:
    limits, applied = rig.limits(), rows["torque_applied"]
    checks = {
        "a command passed its limit": np.abs(applied) <= limits["torque"],
        "a command changed too fast": np.abs(np.diff(applied, axis=0)) * rig.rate_hz
        <= limits["torque_rate"] * (1 + 1e-9),
    }
    return [problem for problem, is_fine in checks.items() if not is_fine.all()]


def _learning_problems(rig: hil.Rig, rows: Rows) -> list[str]:
    if "samples_learned" not in rows:  # Nothing learns where drives take positions.
        return []
    learned = np.diff(rows["samples_learned"], prepend=0) > 0
    window = 2 * round(rig.learner.window_s * rig.rate_hz / 2) + 1
    near_suspect = np.convolve(rows["suspect"], np.ones(window))[: rows.n_cycles] > 0
    # A sample is the Hann-weighted mean of a window that ends two cycles back.
    weights = np.hanning(2 * (window // 2) + 3)
    smoothed = lfilter([0, *weights / weights.sum()], 1, rows["position_true"], axis=0)
    off = np.abs(rows["sample_position"] - smoothed)[learned] / [joint.span for joint in rig.joints]
    checks = {
        "a suspect sample was learned": (learned & near_suspect).any(),
        "a false sample was learned": (off > 0.005).any(),
    }
    return [problem for problem, is_wrong in checks.items() if is_wrong]


def targets_of(rig: hil.Rig, label: str) -> list[str]:
    kind = CASES[label][0]
    if kind in ("gains", "diverging_learner") and not _torque_joints(rig):  # Neither reaches a drive.
        return []
    own = {"gains": _torque_joints(rig), "listener": ["host"]}.get(kind)
    return own or [name for name, faults in MockSetup(rig).possible_faults.items() if KINDS[kind] in faults]


def _raise_gain(robot: hil.Robot, joint: str) -> None:
    """As somebody tunes it who does not know when to stop."""
    factors = np.where(np.array(robot.rig.joint_names) == joint, 1.3, 1)
    for _ in range(30):
        robot.set_gains(kp=factors * robot.read("kp"))
        robot.perform(0.25)


def run_trial(
    rig: hil.Rig,
    label: str,
    target: str,
    at_s: float,
    seed: int,
    log: str | None = None,
    model: hil.Dynamics | None = None,
) -> Trial:
    """A `model` that has practised watches for contacts from the start, and a new one only after some seconds."""
    kind, duration_s, outcomes = CASES[label]
    injection = Injection.model_construct(
        kind=kind, target=target, duration_s=duration_s, amount=AMOUNTS.get(label)
    )
    blocks: list[Rows] = []
    onset_s = np.inf

    def listener(rows: Rows) -> None:
        if kind == "listener" and rows["time_s"][-1] > onset_s:
            raise ListenerError

    robot = hil.Robot(rig, fast=True, seed=seed, listeners=[blocks.append, listener], log=log, model=model)
    with suppress(ListenerError), robot:
        robot.arm()
        robot.perform(at_s)
        onset_s = robot.time_s
        with suppress(hil.FaultError):
            if kind == "gains":
                _raise_gain(robot, target)
            elif kind != "listener":
                robot.inject(**injection.model_dump())
            robot.perform(
                LONG_WATCH_S if kind in ("listener", "reversed_torque", "frozen_signal") else WATCH_S
            )
        for _ in range(2):
            robot.session.pass_time(0.25)
        fault, end_s = robot.fault, robot.time_s
        powered = robot.session.backend.shared.truth()["powered"]
    rows = Rows(np.concatenate([block.table for block in blocks]), blocks[0].signals)
    rows = rows.where(rows["time_s"] <= end_s)

    problems = _command_problems(rig, rows) + _learning_problems(rig, rows)
    if kind.endswith("_frames") and any(getattr(joint.drive, "takes_spool", False) for joint in rig.joints):
        outcomes = outcomes | {
            "oscillation",
            "speed_limit",
            "torque_mismatch",
        }  # The force loop runs over the bus.
    if "contact" in rows and kind in LIKE_A_CONTACT:
        outcomes = outcomes | {"contact"}
    if kind == "reversed_torque" and target not in _torque_joints(rig):  # The drive's own loop runs away.
        outcomes = {"following_error", "speed_limit", "position_limit"}
    if _goes_unreported(rig, injection):
        outcomes = outcomes | {"torque_mismatch", "following_error"}
    if (fault and fault.name) not in outcomes:
        problems.append(f"it ended in {fault or 'no fault'}")
    due_s, late_cycles, drop = stated_detection_s(rig, injection, rows, onset_s), -np.inf, 0.0
    holds = rig.limits()["holds_when_disabled"] > 0
    if fault:
        after = rows.where(rows["time_s"] >= fault.time_s)
        late_cycles = (fault.time_s - due_s) * rig.rate_hz
        # A joint without a brake is held only for as long as its drive and its encoder work.
        # One that is cut off may stay powered, with no torque.
        if (holds | (powered & (after["drive_enable"][-1] > 0))).all():
            drop = float(
                (np.ptp(after["position_true"], axis=0) / [joint.span for joint in rig.joints]).max()
            )
        elif fault.device == "host":
            problems.append("a joint was let go though its drive worked")
        if after["drive_enable"][:, holds].any() or powered[holds].any():
            problems.append("a drive stayed enabled")
        # After a contact, or where the drive chooses the torque, it is the hold that shows the reversal.
        is_shown_later = fault.name == "contact" or target not in _torque_joints(rig)
        decided = after["drive_enable"][-1 if is_shown_later else 0 :]
        if kind == "reversed_torque" and decided[:, rig.joint_names.index(target)].any():
            problems.append("the reversed drive stayed enabled")
        if late_cycles > GRACE_CYCLES + 1e-6:
            problems.append(f"the stop came {late_cycles:.1f} cycles late")
        if drop > LARGEST_DROP:
            problems.append(f"a joint fell by {drop:.0%} of its range")
    elif kind in ("encoder_freeze", "lost_supply") and due_s < end_s - GRACE_CYCLES / rig.rate_hz:
        problems.append("the symptom showed, and no fault followed")
    return Trial(fault and fault.name, late_cycles, drop, problems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rigs", nargs="*", default=["arm"])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", choices=CASES, metavar="ROW", help="inject the fault of this row alone")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rigs, rng = (
        [hil.load_rig(source).mocked() for source in options.rigs],
        np.random.default_rng(options.seed),
    )
    labels = [options.only] if options.only else CASES
    menu = [(rig, label) for label in labels for rig in rigs if targets_of(rig, label)]
    practised = {rig.name: hil.run_task(rig, PRACTICE_S, fast=True, seed=options.seed).model for rig in rigs}
    trials = defaultdict(list)
    for run in range(options.runs):
        rig, label = menu[run % len(menu)]
        target, at_s = str(rng.choice(targets_of(rig, label))), round(rng.uniform(1, 3), 3)
        model = practised[rig.name] if run // len(menu) % 2 == 0 else None
        log = "/dev/null" if label == "full disk" else None
        trial = run_trial(rig, label, target, at_s, options.seed + run, log, model and model.copy())
        trials[label].append(trial)
        for problem in trial.problems:
            print(
                f"{rig.name}, {label} on {target} at {at_s} s, seed {options.seed + run}: {problem}",
                flush=True,
            )

    print(
        "\n| Injected | Outcomes | Latest stop (cycles after the stated time) | Largest travel after it | Failed |"
    )
    print("|---|---|---|---|---|")
    for label, group in trials.items():
        outcomes = Counter(trial.fault or "ridden through" for trial in group)
        latest = max(trial.late_cycles for trial in group)
        print(
            f"| {label} | {', '.join(f'{name} {count}' for name, count in outcomes.most_common())} "
            f"| {f'{latest:.1f}' if np.isfinite(latest) else ''} | {max(trial.drop for trial in group):.1%} "
            f"| {sum(bool(trial.problems) for trial in group)} |"
        )
    sys.exit(any(trial.problems for group in trials.values() for trial in group))


if __name__ == "__main__":
    main()
