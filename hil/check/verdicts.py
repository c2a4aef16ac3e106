"""Turns the diagnosis into findings with their cures, and a verdict on each aspect of each joint."""

from collections.abc import Collection, Sequence

from hil.check.diagnosis import REFUTED, Diagnosis, Suspicion
from hil.check.report import ASPECTS, Aspect, Mistake, Verdict

CURES = {
    "torque_sign": "negate drive.torque_scale of {0}",
    "position_sign": "negate drive.position_scale of {0}",
    "both_signs": "negate both drive.position_scale and drive.torque_scale of {0}",
    "torque_scale": "correct drive.torque_scale of {0}, whose true torque is about {torque} times the command",
    "position_scale": "correct drive.position_scale of {0}, whose reading moves about {position} times as far as it",
    "both_scales": "correct both scales of {0}: its reading moves about {position} times as far as it, "
    "and its true torque is about {torque} times the command",
    "position_offset": "correct drive.position_offset of {0}, or home or calibrate it",
    "swapped_nodes": "exchange the nodes of {0} and {1}, in the rig or on the drives",
}
MODEL_CURE = "If the rig is right, correct the model file's masses, rotor inertias, axes and ranges"


def _span(factors: Collection[float]) -> str:
    return " to ".join(
        dict.fromkeys(
            f"{each(factors):.2g}" if each(factors) < 100 else f"{each(factors):.0f}" for each in (min, max)
        )
    )


def _mistake(best: Suspicion, rivals: list[Suspicion], cause: str, names: Sequence[str]) -> Mistake:
    kinds: dict[tuple[str, tuple[int, ...]], list[Suspicion]] = {}
    for each in (best, *rivals):
        kinds.setdefault((each.name, each.drives), []).append(each)
    cures = [
        CURES[name].format(
            *(names[d] for d in drives),
            position=_span([each.position for each in same]),
            torque=_span([each.torque for each in same]),
        )
        for (name, drives), same in kinds.items()
    ]
    cure = f"{cures[0][0].upper()}{cures[0][1:]}."
    if len(cures) > 1:
        cure = f"The readings cannot tell which, so watch the joint move. Either {'; or '.join(cures)}."
    if best.aspect != "sign" or best.name == "both_signs":
        cure += f" {MODEL_CURE}."
    alternatives = tuple(dict.fromkeys(name for name, _ in kinds if name != best.name))
    return Mistake(best.name, tuple(names[d] for d in best.drives), cause, cure, alternatives)


def _unrefuted(still_open: list[Suspicion], d: int, names: Sequence[str]) -> str:
    partners = [names[other] for each in still_open for other in each.drives if other != d]
    if partners:
        return f"it could be swapped with {', '.join(partners)}"
    return f"nothing rules out {', '.join(dict.fromkeys(each.name for each in still_open))}"


def conclude(
    diagnosis: Diagnosis, checked: Sequence[int]
) -> tuple[list[Mistake], dict[str, dict[Aspect, Verdict]]]:
    names, evidence = diagnosis.rig.joint_names, diagnosis.evidence
    verdicts = [dict(each.verdicts) for each in evidence]
    findings = []

    def add(mistake: Mistake, aspect: Aspect) -> None:
        findings.append(mistake)
        for name in mistake.joints:
            verdicts[names.index(name)][aspect] = Verdict("wrong", mistake.cause)

    for best, rivals, cause in zip(diagnosis.adopted, diagnosis.rivals, diagnosis.causes, strict=True):
        add(_mistake(best, rivals, cause, names), best.aspect)
    blamed = {d for each in diagnosis.adopted for d in each.drives}
    refuted = blamed & diagnosis.refuted
    for d, misses in enumerate(diagnosis.misses()):
        if d not in blamed and sum(misses.values()) >= REFUTED:
            cause = diagnosis.describe(d, max(misses, key=misses.__getitem__), d)
            cure = f"No single mistake explains it. Check its node, scales and offset. {MODEL_CURE}."
            add(Mistake("model_mismatch", (names[d],), cause, cure), "scale")
        # Where a joint failed to move, a closed brake is as likely as any scale.
        for aspect, symptom in evidence[d].symptoms:
            if d not in refuted or symptom.name == "no_motion":
                add(symptom, aspect)
        findings += evidence[d].findings

    still_open = diagnosis.open_suspicions()
    for d in checked:
        for aspect in ASPECTS[:3]:
            own = [each for each in still_open if each.aspect == aspect and d in each.drives]
            if own:
                verdicts[d].setdefault(aspect, Verdict("not verified", _unrefuted(own, d, names)))
            elif not (evidence[d].stopped_by or d in blamed):
                source = "what was seen" if evidence[d].sightings else "the model"
                verdicts[d].setdefault(aspect, Verdict("ok", f"it agrees with {source}"))
    return findings, {
        names[d]: {
            aspect: verdicts[d].get(
                aspect, Verdict("not verified", evidence[d].stopped_by or "mend the findings first")
            )
            for aspect in ASPECTS
        }
        for d in checked
    }
