"""What hil check names on mocks that differ from their rigs: python -m benchmarks.first_contact RIG..."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

import hil
from hil.check import CheckReport, Operator, Sighting
from hil.log.tape import Tape

# The finding, the true torque over the command, and the reading over the true motion.
FACTORS = {
    "torque sign": ("torque_sign", -1, 1),
    "position sign": ("position_sign", 1, -1),
    "torque x10": ("torque_scale", 10, 1),
    "torque /10": ("torque_scale", 0.1, 1),
    "position x10": ("position_scale", 1, 10),
    "position /10": ("position_scale", 1, 0.1),
}
OUTCOMES = ("named alone", "named among others", "another finding", "not verified", "wrongly ok")
VISIBLE = {"rad": 0.009, "m": 0.002}
EXAGGERATION = 1.5


def with_mock(rig: hil.Rig, name: str, **table: object) -> hil.Rig:
    joints = [
        each.model_copy(update={"mock": each.mock | table}) if each.name == name else each
        for each in rig.joints
    ]
    return rig.model_copy(update={"joints": tuple(joints)})


def drive_of(rig: hil.Rig, name: str) -> Any:
    return rig.joints[rig.joint_names.index(name)].drive


def scaled(rig: hil.Rig, name: str, torque: float = 1, position: float = 1) -> hil.Rig:
    drive = drive_of(rig, name)
    scales = {"torque_scale": torque * drive.torque_scale, "position_scale": drive.position_scale / position}
    return with_mock(rig, name, drive=scales)


def swapped(rig: hil.Rig, a: str, b: str) -> hil.Rig:
    nodes = {name: drive_of(rig, name).node for name in (a, b)}
    return with_mock(with_mock(rig, a, drive={"node": nodes[b]}), b, drive={"node": nodes[a]})


def injected(rig: hil.Rig, kind: str, target: str, **details: float) -> hil.Rig:
    return rig.model_copy(update={"mock": {"faults": [{"kind": kind, "target": target, **details}]}})


class Watcher(Operator):
    """Sees the mock's truth as a person might: nothing under half a degree, and distances half as long again."""

    is_watching = True

    def __init__(self, rig: hil.Rig) -> None:
        self.rig, self.tape = rig, Tape("position_true")

    def allow(self, joint: str, action: str) -> bool:
        self.start = self.tape.rows().n_cycles - 1
        return True

    def observe(self, joint: str, positive: str) -> Sighting:
        truth = self.tape.rows()["position_true"][self.start :]
        travels = truth - truth[0]
        shares = np.abs(travels) / [VISIBLE[unit] for unit in self.rig.units.values()]
        cycle, j = np.unravel_index(shares.argmax(), shares.shape)
        return Sighting(
            self.rig.joint_names[j] if shares.max() > 1 else None, EXAGGERATION * travels[cycle, j]
        )


def check(
    rig: hil.Rig, *joints: str, operator: Operator | None = None, seed: int = 0
) -> tuple[CheckReport, float]:
    """The report, and the farthest that any joint truly got."""
    tape = operator.tape if isinstance(operator, Watcher) else Tape("position_true")
    report = hil.check_rig(rig, joints=joints or None, operator=operator, listeners=[tape], seed=seed)
    truth = tape.rows()["position_true"]
    return report, float(np.abs(truth - truth[0]).max())


def _cases(rig: hil.Rig) -> Iterator[tuple[str, str, hil.Rig, list[str]]]:
    """Each mistake in each joint. A joint is swapped with the one before it, if they share a link."""
    for before, name in zip([None, *rig.joint_names], rig.joint_names, strict=False):
        for mistake, (finding, torque, position) in FACTORS.items():
            yield mistake, finding, scaled(rig, name, torque, position), [name]
        if before and drive_of(rig, before).link == drive_of(rig, name).link:
            yield "swapped nodes", "swapped_nodes", swapped(rig, before, name), [before, name]
        yield "watchdog off", "watchdog_off", injected(rig, "dead_watchdog", name), [name]


def _outcome(report: CheckReport, name: str, joints: list[str]) -> str:
    for finding in report.findings:
        if name in (finding.name, *finding.alternatives) and set(joints) & set(finding.joints):
            return OUTCOMES[bool(finding.alternatives)]
    if report.findings:
        return OUTCOMES[2]
    aspect = {"swapped_nodes": "identity", "watchdog_off": "watchdog"}.get(name, name.split("_")[1])
    return OUTCOMES[
        3 + any(v.status == "ok" for j in joints for a, v in report.joints[j].items() if a == aspect)
    ]


def main(sources: list[str]) -> None:
    is_watched = "--watched" in sources
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    farthest: dict[str, float] = defaultdict(float)
    for rig in (hil.load_rig(source) for source in sources if source != "--watched"):
        for seed, (mistake, name, mistaken, joints) in enumerate(_cases(rig)):
            tried = joints if all(each.holds_when_disabled for each in rig.joints) else []
            report, travel = check(mistaken, *tried, operator=Watcher(rig) if is_watched else None, seed=seed)
            outcome = _outcome(report, name, joints)
            counts[mistake][outcome] += 1
            farthest[mistake] = max(farthest[mistake], travel)
            found = [each.name for each in report.findings]
            print(rig.name, *joints, mistake, outcome, f"{travel:.3f}", found, sep=", ", file=sys.stderr)
    print("| Mistake |", " | ".join(each.capitalize() for each in OUTCOMES), "| Farthest (rad) |")
    print("|---" * (len(OUTCOMES) + 2) + "|")
    for mistake, count in counts.items():
        print(
            f"| {mistake} |",
            " | ".join(str(count[each]) for each in OUTCOMES),
            f"| {farthest[mistake]:.3f} |",
        )


if __name__ == "__main__":
    main(sys.argv[1:])
