"""`hil.Dynamics` in the loop: python -m benchmarks.closed_loop PART [RIG ...] [--seeds FIRST END]

Every run is on the virtual clock, and starts from the rig's model file alone. A rig's name may end in +geared, which
gives every joint the mock's geared actuator, and in +sweep, +excite or +csv, which change its task.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hil
from hil.dynamics.dynamics import dynamics_of
from hil.log.rows import Rows

KEPT = ("time_s", "task_error", "torque_applied", "contact", "payload_mass", "contact_threshold")
PRACTICE_S = 15  # Before a payload, a push or an obstacle.
LOADS_KG = (0.3, 0, 1.0, 0, 2.5, 0, 1.8, 0.6)
CHANGE_S, SETTLING_S = 6, 3
PUSH_SHARE = 0.15  # Of the joint's torque limit.
PRESSING_S = 4


def write_poses(rig: hil.Rig, path: Path) -> Path:
    """Twenty poses all over the workspace, with 1.5 s of travel and 0.5 s of rest for each."""
    poses = rig.axes.home + 0.6 * rig.axes.room * np.random.default_rng(0).uniform(
        -1, 1, (20, len(rig.joints))
    )
    times_s = np.add.outer(2 * np.arange(len(poses)), [0, 0.5]).ravel()
    rows = np.column_stack([times_s, np.repeat(poses, 2, axis=0)])
    np.savetxt(path, rows, delimiter=",", header=",".join(["time", *rig.joint_names]), comments="")
    return path


def load(source: str, folder: Path = Path()) -> hil.Rig:
    name, *variants = source.split("+")
    kinds = {"sweep", "excite"} & {*variants}
    rig = hil.load_rig(name, **({"task": {"kind": kinds.pop()}} if kinds else {}))
    if "csv" in variants:
        rig = hil.load_rig(name, task={"kind": "csv", "file": str(write_poses(rig, folder / "poses.csv"))})
    rig = changed(rig.mocked(), "learner", name="auto")
    if "geared" not in variants:
        return rig
    joints = [joint.model_copy(update={"mock": {"actuator": "geared"}}) for joint in rig.joints]
    return rig.model_copy(update={"joints": tuple(joints)})


def changed(rig: hil.Rig, table: str, **keys: Any) -> hil.Rig:
    return rig.model_copy(update={table: getattr(rig, table).model_copy(update=keys)})


def new_dynamics(rig: hil.Rig, fields: bool = True) -> hil.Dynamics:
    return dynamics_of(rig.nominal_file, rig.joint_names, fields=fields)


# The rig's learner, and the model that it is given.
FEEDFORWARDS: dict[str, tuple[str, Callable[[hil.Rig], hil.Dynamics | None]]] = {
    "`rigid-body`": ("rigid-body", lambda rig: None),
    "`rls`": ("rls", lambda rig: None),
    "`auto`": ("auto", lambda rig: None),
    "`auto` without fields": ("auto", lambda rig: new_dynamics(rig, fields=False)),
    "A Dynamics without a file": ("auto", lambda rig: hil.Dynamics(joints=rig.joint_names)),
}


@dataclass
class Record:
    """A few signals of the cycles in which the robot ran."""

    blocks: list[dict[str, NDArray[np.float64]]] = field(default_factory=list)
    fault: hil.FaultReport | None = None

    def __call__(self, rows: Rows) -> None:
        running = rows["mode"] == hil.Mode.RUNNING
        self.blocks.append({name: rows[name][running] for name in KEPT if name in rows})

    def between(self, name: str, start_s: float = 0, end_s: float = np.inf) -> NDArray[np.float64]:
        times_s, values = (np.concatenate([each[key] for each in self.blocks]) for key in ("time_s", name))
        return values[(start_s <= times_s) & (times_s < end_s)]

    def error_mm(self, start_s: float, end_s: float) -> float:
        errors = self.between("task_error", start_s, end_s)
        return 1e3 * float(np.sqrt(np.mean(errors**2))) if len(errors) and not self.fault else np.nan

    def n_contacts(self) -> int:
        return int(np.sum(np.diff(self.between("contact")) > 0))


@contextmanager
def armed(rig: hil.Rig, seed: int, model: hil.Dynamics | None) -> Iterator[tuple[hil.Robot, Record]]:
    """A fault ends the block, and is kept in the record."""
    record = Record()
    with hil.Robot(rig, fast=True, seed=seed, model=model, listeners=[record]) as robot:
        robot.arm()
        with suppress(hil.FaultError):
            yield robot, record
        record.fault = robot.fault


def practised(rig: hil.Rig, seed: int) -> hil.Dynamics:
    model = new_dynamics(rig)
    hil.run_task(changed(rig, "guard", stop_on_contact=False), PRACTICE_S, fast=True, seed=seed, model=model)
    return model


def come_to_rest(robot: hil.Robot) -> None:
    robot.move_to(robot.rig.home)
    robot.wait()
    robot.wait(1)


def spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):.2f} ({np.min(values):.2f}–{np.max(values):.2f})"


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in Counter(names).items()) or "none"


def tracking(rig: hil.Rig, seeds: range, seconds: float) -> Iterator[list[str]]:
    """Feedforward | First 2 s (mm) | 30 to 40 s (mm) | Faults"""
    for label, (learner, make) in FEEDFORWARDS.items():
        errors, faults = [], []
        for seed in seeds:
            with armed(changed(rig, "learner", name=learner), seed, make(rig)) as (robot, record):
                began_s = robot.time_s
                robot.perform(40)
            errors.append([record.error_mm(began_s + a, began_s + b) for a, b in ((0, 2), (30, 40))])
            faults += [record.fault.name] if record.fault else []
        yield [label, *map(spread, np.transpose(errors)), listed(faults)]


def payloads(rig: hil.Rig, seeds: range, seconds: float) -> Iterator[list[str]]:
    """Changes | Hand error (mm) | Under 5 mm | Worst error of the mass (kg) | False contacts | Other faults"""
    rig = changed(rig, "guard", stop_on_contact=False)
    for moves, announces in ((True, False), (False, False), (True, True), (False, True)):
        errors, misses, n_contacts, faults = [], [], 0, []
        for seed in seeds:
            changes = []
            with armed(rig, seed, new_dynamics(rig)) as (robot, record):
                robot.perform(PRACTICE_S)
                if not moves:
                    come_to_rest(robot)
                for load_kg in LOADS_KG:
                    changes.append(robot.time_s)
                    robot.inject("payload", amount=load_kg)
                    if announces:
                        robot.announce_payload(load_kg)
                    (robot.perform if moves else robot.wait)(CHANGE_S)
                    misses.append(abs(float(robot.read("payload_mass")) - load_kg))
            errors += [record.error_mm(at_s + SETTLING_S, at_s + CHANGE_S) for at_s in changes]
            n_contacts += record.n_contacts()
            faults += [record.fault.name] if record.fault else []
        label = ("In motion" if moves else "At rest") + (", announced" if announces else "")
        yield [
            label,
            spread(errors),
            f"{np.sum(np.less(errors, 5))} of {len(errors)}",
            f"{max(misses, default=np.nan):.2f}",
            str(n_contacts),
            listed(faults),
        ]


def free_runs(rig: hil.Rig, seeds: range, seconds: float) -> Iterator[list[str]]:
    """Time (s) | False contacts | Watched from (s) | Unwatched after that (%) | Other faults"""
    rig = changed(rig, "guard", stop_on_contact=False)
    n_contacts, first_s, unwatched, faults = 0, [], [], []
    for seed in seeds:
        with armed(rig, seed, new_dynamics(rig)) as (robot, record):
            robot.perform(seconds)
        n_contacts += record.n_contacts()
        is_unwatched = np.isinf(record.between("contact_threshold")).any(axis=1)
        first_s.append(is_unwatched.argmin() / rig.rate_hz)
        unwatched.append(is_unwatched[is_unwatched.argmin() :].mean())
        faults += [record.fault.name] if record.fault else []
    yield [
        f"{len(seeds)} × {seconds:g}",
        str(n_contacts),
        f"{max(first_s):.0f}",
        f"{100 * np.mean(unwatched):.1f}",
        listed(faults),
    ]


def pushes(rig: hil.Rig, seeds: range, seconds: float) -> Iterator[list[str]]:
    """Push | Found within 50 ms | Within 1 s | Median (ms) | Slowest found (ms) | Not found"""
    models = {seed: practised(rig, seed) for seed in seeds}
    for moves in (True, False):
        delays_ms, missed = [], []
        for seed, model in models.items():
            rng = np.random.default_rng(seed)
            for joint in rig.joints:
                at_s = np.nan
                with armed(rig, seed, model.copy()) as (robot, record):
                    (robot.perform if moves else robot.wait)(rng.uniform(2, 4))
                    at_s = robot.time_s
                    robot.inject(
                        "push", joint.name, amount=rng.choice([-1, 1]) * PUSH_SHARE * joint.torque_limit
                    )
                    (robot.perform if moves else robot.wait)(1)
                if record.fault and record.fault.name == "contact" and record.fault.time_s > at_s:
                    delays_ms.append(1e3 * (record.fault.time_s - at_s))
                else:
                    missed.append(joint.name + (f" by {record.fault.name}" if record.fault else ""))
        total = len(delays_ms) + len(missed)
        yield [
            "In motion" if moves else "At rest",
            f"{np.sum(np.less_equal(delays_ms, 50))} of {total}",
            f"{len(delays_ms)} of {total}",
            *(f"{value:.0f}" for value in np.percentile(delays_ms or [np.nan], [50, 100])),
            listed(missed),
        ]


def pressing(rig: hil.Rig, seed: int, model: hil.Dynamics | None, j: int, learns: bool) -> tuple[float, str]:
    """A joint is stopped, and is then asked to move on slowly. Returns the most that its command changes."""
    with armed(rig, seed, model) as (robot, record):
        if model:
            robot.set_learning(learns)
        robot.wait(3)  # Until the arming load has gone.
        at_s, target = robot.time_s, np.array(robot.read("position_desired"))
        robot.inject("obstacle", rig.joint_names[j])
        target[j] += (-1) ** seed * rig.limits()["following_error"][j] / 3
        robot.move_to(target, PRESSING_S / 2)
        robot.wait(PRESSING_S)
    torques = record.between("torque_applied", at_s)[:, j]
    return float(np.abs(torques - torques[0]).max()), record.fault.name if record.fault else "no fault"


def obstacles(rig: hil.Rig, seeds: range, seconds: float) -> Iterator[list[str]]:
    """`stop_on_contact` | Torque over that of `none` | Over that with learning off | Ended by"""
    rig_on = changed(rig, "guard", stop_on_contact=False)
    cases = [
        (seed, model, j) for seed in seeds for model in [practised(rig, seed)] for j in range(len(rig.joints))
    ]
    alone = [pressing(changed(rig, "learner", name="none"), seed, None, j, False)[0] for seed, _, j in cases]
    frozen = [pressing(rig_on, seed, model.copy(), j, False)[0] for seed, model, j in cases]
    for each in (rig, rig_on):
        torques, ends = zip(*(pressing(each, seed, m.copy(), j, True) for seed, m, j in cases), strict=True)
        ratios = (spread(np.divide(torques, others)) for others in (alone, frozen))
        yield [str(each.guard.stop_on_contact).lower(), *ratios, listed(ends)]


PARTS = {part.__name__: part for part in (tracking, payloads, free_runs, pushes, obstacles)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("rigs", nargs="*", default=["arm", "arm+geared"])
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 103), metavar=("FIRST", "END"))
    parser.add_argument("--seconds", type=float, default=600, help="of each free run")
    options = parser.parse_args()
    part = PARTS[options.part]
    print(f"| Rig | {part.__doc__} |\n|" + "---|" * (2 + str(part.__doc__).count("|")))
    for source in options.rigs:
        with tempfile.TemporaryDirectory() as folder:
            rig = load(source, Path(folder))
            label = ", ".join([rig.name, *source.split("+")[1:]])
            for row in part(rig, range(*options.seeds), options.seconds):
                print(f"| {label} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
