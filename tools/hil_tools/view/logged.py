"""What a log says of its robot. Anybody may have written that."""

import math
from pathlib import Path, PurePath

from hil.description.source import ModelFile
from hil.log.reader import Log
from hil.rig.schema import MAX_JOINTS
from hil.rig_files import BUILT_IN
from hil_tools.view.about import OPTIONAL, REQUIRED, About
from hil_tools.view.figure import Figure, dials

MODEL_SUFFIXES = (".urdf", ".xacro", ".xml", ".mjcf")
PER_JOINT = ("position", "torque_", "contact_threshold")  # How those signals' names begin.
POINTS = ("hand_target", "payload_centre")
TOGETHER = (
    ("contact", "torque_external", "contact_threshold"),
    ("payload_mass", "payload_mass_deviation", "payload_centre"),
)


def about_log(log: Log, model: Path | None) -> About:
    """With the user's `model` in place of the one that the log names."""
    try:
        _check_signals(log)
        rig, position = log.about["rig"], log.signals["position"]
        kinds = ["slide" if unit == "m" else "hinge" for unit in position.units]
        joints = list(zip(map(str, position.labels), kinds, strict=True))
        hand, floor_m = rig.get("hand"), rig.get("floor_m")
        source = ModelFile(model or _model_of(log), "model", joints, hand and str(hand))
        if not 1 <= log.rate_hz <= 1e5:
            raise ValueError("its rate is impossible")
        floor_m = floor_m if isinstance(floor_m, float) and math.isfinite(floor_m) else None
        return About(str(rig["name"]), log.rate_hz, source, list(map(str, log.about["devices"])), floor_m)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{log.path}: its description is not that of a run: {error}") from None


def figure_of(log: Log, about: About, is_chosen: bool) -> Figure:
    """Only a model that the user has chosen is an error if it does not fit."""
    named, cure = log.about["rig"].get("model"), "Give the robot's file with --model."
    if about.model_file.path is None:
        reason = f"The log's model, {named}, was not found." if named else "The rig has no model."
        return dials(about.model_file, f"{reason} {cure}")
    try:
        return Figure(about.model_file)
    except (ValueError, OSError):
        if is_chosen:
            raise
        return dials(about.model_file, f"The log's model, {named}, is not of this robot. {cure}")


def _model_of(log: Log) -> Path | None:
    """A plain file with a model's suffix: where the log says, or of that name beside the log or built in."""
    if not isinstance(named := log.about["rig"].get("model"), str):
        return None
    name, is_built_in = PurePath(named).name, PurePath(named).parent.match("hil/rigs")
    for path in (Path(named), log.path.parent / name, *([BUILT_IN / name] if is_built_in else [])):
        try:
            if (
                all(each.suffix.lower() in MODEL_SUFFIXES for each in (path, path.resolve()))
                and path.is_file()
            ):
                return path
        except (OSError, ValueError, RuntimeError):  # Such as a name that is too long, or a loop of links.
            continue
    return None


def _check_signals(log: Log) -> None:
    n_joints = len(log.signals["position"].labels)
    if not 0 < n_joints <= MAX_JOINTS:
        raise ValueError(f"it has {n_joints} joints")
    width = sum(len(signal.units) for signal in log.signals.values())
    needed = [*REQUIRED, *(name for names in TOGETHER if names[0] in log.signals for name in names)]
    for name in (*needed, *(name for name in OPTIONAL if name in log.signals)):
        signal, size = log.signals[name], n_joints if name.startswith(PER_JOINT) else 3 * (name in POINTS)
        if (len(signal.labels), len(signal.units)) != (size, size or 1) or signal.start not in range(
            width - max(size, 1) + 1
        ):
            raise ValueError(f"the signal {name} has the wrong size")
