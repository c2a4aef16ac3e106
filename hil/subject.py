"""What a model is a model of, kept in its metadata so that it is used for nothing else (docs/saving-models.md)."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from lwpr_c import LWPR

KEY = "hil"
WHOLE, RESIDUAL = "inverse dynamics", "residual inverse dynamics"  # Also the labels of such models.
TABLE = "a table's columns"  # Nothing says which robot, if any, they came from.
# Of each joint's largest value. A file that is saved again with fewer digits stays within it, and a
# difference this small is less than the learner's own error.
NOMINAL_TOLERANCE = 1e-3
ROUNDING = 1e-9  # Of a quantity that should be zero.
N_PROBES = 6  # A changed mass or length shows at nearly any one, and each is stored in every model.
STATE_PARTS = ("position", "velocity", "acceleration", "velocity_change")
START_AFRESH = "or start without this model"


class Nominal(BaseModel):
    """A model file's content as far as it matters: what it gives at `probes`, with a column for each joint."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    key: str  # Where the rig names the file.
    values: list[list[float]]

    def is_close_to(self, other: "Nominal") -> bool:
        if list(map(len, self.values)) != list(map(len, other.values)):
            return False
        tolerance = NOMINAL_TOLERANCE * np.abs(self.values).max(axis=0) + ROUNDING
        return bool(np.all(np.abs(np.subtract(self.values, other.values)) <= tolerance))


class Subject(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    kind: str
    joints: list[tuple[str, str]] = []  # Name and kind, in the model's order.
    inputs: list[str] = []
    outputs: list[str] = []
    settings: dict[str, float] = {}  # The rig's keys on which the meaning of inputs or outputs depends.
    nominal: Nominal | None = None

    @classmethod
    def of(cls, model: LWPR) -> Self | None:
        if KEY not in model.metadata:
            return None
        return cls.parse(model.metadata[KEY])

    @classmethod
    def parse(cls, record: object) -> Self:
        try:
            return cls.model_validate(record)
        except ValidationError as error:
            place = ".".join(map(str, (KEY, *error.errors()[0]["loc"])))
            raise ValueError(
                f"the record of what the model is a model of is damaged at {place}, or from a later release"
            ) from None

    def as_metadata(self) -> dict[str, object]:
        return {KEY: self.model_dump(mode="json")}


def probes(n_values: int) -> np.typing.NDArray[np.float64]:
    """Rows of unrelated numbers from -1 to 1. Stored models depend on them, so they must never change."""
    return np.sin(np.arange(1, N_PROBES * n_values + 1) ** 2).reshape(N_PROBES, n_values)


def elements(signals: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The names of these signals' elements, as a log has them."""
    return [f"{signal}.{label}" for signal in signals for label in labels]


def dynamics_subject(
    kind: str, joints: Sequence[tuple[str, str]], learner: Mapping[str, Any], nominal: Nominal | None
) -> Subject:
    """An inverse dynamics model's subject, from plain values that a log has too."""
    names = [name for name, _ in joints]
    return Subject(
        kind=kind,
        joints=list(joints),
        inputs=elements([f"sample_{part}" for part in STATE_PARTS], names),
        outputs=elements(["sample_torque"], names),
        # The first defines the last inputs, and the second how long before the motion its command is given.
        settings={f"learner.{key}": learner[key] for key in ("memory_s", "lead_s") if key in learner},
        nominal=nominal,
    )


def is_empty(model: LWPR) -> bool:
    return not (model.n_samples or model.n_fields)


def bind_subject(model: LWPR, wanted: Subject, usual_scale: Sequence[float] | None = None) -> None:
    """Raise ValueError if the model has learned something else. Otherwise record what it is now used for.

    `usual_scale` is the `input_scale` that a new model of `wanted` would get.
    """
    known = None if is_empty(model) else Subject.of(model)
    if known and TABLE not in (known.kind, wanted.kind):
        _check_record(known, wanted)
        if known.nominal or not wanted.nominal:  # Kept, or small changes could add up unnoticed.
            return
    elif not is_empty(model):
        _check_label(model.settings["label"], wanted.kind)
        if known:
            _check_columns(known.inputs, wanted.inputs)
            _check_columns(known.outputs, wanted.outputs)
        elif usual_scale and (scale := model.settings["input_scale"]):
            _check_scale(scale, usual_scale)
        if wanted.kind == TABLE:
            return
    if wanted.inputs and (model.n_inputs, model.n_outputs) != (len(wanted.inputs), len(wanted.outputs)):
        raise ValueError(
            f"this task needs a model of {len(wanted.inputs)} inputs and {len(wanted.outputs)} outputs, "
            f"and the one given has {model.n_inputs} and {model.n_outputs}"
        )
    model.metadata = model.metadata | wanted.as_metadata()


def _check_kind(known: str, wanted: str) -> None:
    """A whole model on top of the nominal one would carry the robot's weight twice, and a residual alone not at all."""
    if {known, wanted} == {WHOLE, RESIDUAL}:
        raise ValueError(
            f"learner.residual: the model holds the {'residual alone' if known == RESIDUAL else 'whole dynamics'}; "
            f"set this key to {str(known == RESIDUAL).lower()}, {START_AFRESH}"
        )
    if known != wanted:
        raise ValueError(
            f"the model was learned for {known}, not for {wanted}; choose another, {START_AFRESH}"
        )


def _check_label(label: str, wanted: str) -> None:
    """Without a record, only our two labels say anything. A residual always has its own."""
    if wanted != TABLE and (label in (WHOLE, RESIDUAL) or wanted == RESIDUAL):
        _check_kind(RESIDUAL if label == RESIDUAL else WHOLE, wanted)


def _check_scale(known: Sequence[float], usual: Sequence[float]) -> None:
    """A model of format 1 has no record, but its input scales came from its joints' limits, in their order."""
    if len(known) != len(usual) or np.allclose(known, usual):
        return
    if np.allclose(sorted(known), sorted(usual)):
        raise ValueError(
            "the model's input scales show that it has its joints in another order; "
            f"list them as they were when it was learned, {START_AFRESH}"
        )


def _check_columns(known: list[str], wanted: list[str]) -> None:
    """Tables name the same thing in many ways, so other names prove nothing, unless they are a log's."""
    # As hil export writes them.
    known, wanted = ([re.sub(r"[^\w.]", "_", name) for name in names] for names in (known, wanted))
    if all(re.match(r"sample_\w+\.", name) for name in known + wanted) or sorted(known) == sorted(wanted):
        check_names("columns", known, wanted)


def _check_record(known: Subject, wanted: Subject) -> None:
    _check_kind(known.kind, wanted.kind)
    check_names("joints", [name for name, _ in known.joints], [name for name, _ in wanted.joints])
    check_kinds(known.joints, wanted.joints)
    check_names("inputs", known.inputs, wanted.inputs)
    check_names("outputs", known.outputs, wanted.outputs)
    for key, value in known.settings.items():
        if wanted.settings.get(key, value) != value:
            raise ValueError(
                f"{key}: the model was learned with {value}, and with {wanted.settings[key]} its inputs or "
                f"outputs would mean something else; set this key to {value}, {START_AFRESH}"
            )
    if known.nominal and wanted.nominal and not known.nominal.is_close_to(wanted.nominal):
        what = "nominal dynamics" if known.kind == RESIDUAL else "kinematics of the hand"
        raise ValueError(
            f"{wanted.nominal.key}: the model was learned with other {what} than the rig has now; "
            f"go back to those, {START_AFRESH}"
        )


def check_kinds(known: Sequence[tuple[str, str]], wanted: Sequence[tuple[str, str]]) -> None:
    for (name, was), (_, now) in zip(known, wanted, strict=True):
        if was != now:
            raise ValueError(f"joints.{name}.kind: the model learned a {was}, and this is a {now}")


def check_names(what: str, known: list[str], wanted: list[str]) -> None:
    if known == wanted:
        return
    if sorted(known) == sorted(wanted):
        place = next(place for place, name in enumerate(known) if name != wanted[place])
        raise ValueError(
            f"the model has its {what} in another order: number {place + 1} is {known[place]} in the model, "
            f"and {wanted[place]} here; list them as it does ({_listed(known)}), {START_AFRESH}"
        )
    spare, missing = [name for name in known if name not in wanted], [n for n in wanted if n not in known]
    raise ValueError(
        f"the model was learned with other {what}. Only in the model: {_listed(spare)}. "
        f"Only here: {_listed(missing)}. Choose another, {START_AFRESH}"
    )


def _listed(names: list[str], most: int = 32) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "") or "none"
