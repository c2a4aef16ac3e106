"""`hil fit --robot`: identify a robot's dynamics from its recordings."""

from collections.abc import Sequence
from pathlib import Path

from hil.dynamics import Dynamics
from hil.dynamics.comparison import first_difference
from hil.models import load_model
from hil.recordings import read_joint_recording
from hil_tools.destinations import choose_destination, require_free, require_writable
from hil_tools.identification import output
from hil_tools.identification.fitting import Named, identify, new_dynamics
from hil_tools.output import print_json, progress_bar
from hil_tools.run_files import model_at


def fit_robot(
    paths: Sequence[Path],
    robot: str,
    *,
    tests: Sequence[Path],
    topic: str | None,
    torque_scale: str | None,
    load: Path | None,
    save: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    scales = _numbers(torque_scale)
    destination = choose_destination(save, paths[0], ".dynamics", force)
    picture = destination.with_name(f"{destination.name}.png")
    require_writable(picture)
    require_free(picture, force)
    for path in (*paths, *tests):
        path.stat()
        choose_destination(destination, path, "", force)
        if path in tests and any(path.samefile(other) for other in paths):
            raise ValueError(f"--test: {path} is also learned, so it would show nothing; hold another out")
    dynamics, units, notes = new_dynamics(robot, paths[0], topic)
    if load:
        loaded = load_model(load := model_at(load))
        if not isinstance(loaded, Dynamics):
            raise ValueError(f"{load} is LWPR alone, so it does not go with --robot")
        fresh, dynamics = dynamics, loaded
        if dynamics.joints != fresh.joints:
            raise ValueError(
                f"{load} has the joints {', '.join(dynamics.joints)}, not {', '.join(fresh.joints)}"
            )
        if (
            dynamics.robot.links
            and fresh.robot.links
            and (link := first_difference(dynamics.robot, fresh.robot))
        ):
            raise ValueError(f"{load} has another geometry than {robot}, from the link {link} on")

    def read(path: Path) -> Named:
        recording = read_joint_recording(path, units, topic=topic, torque_scales=scales)
        notes.extend(f"{path}: {note}" for note in recording.notes)
        return path, recording

    with progress_bar() as progress:
        task = progress.add_task("Reading", total=None)
        training, tested = list(map(read, paths)), list(map(read, tests))
        progress.update(task, description="Learning")
        result = identify(dynamics, training, tested)
        dynamics.save(destination)
        output.save_picture(result, units, picture)
    notes += result.notes
    n_rows = sum(len(recording.times_s) for _, recording in training)
    if as_json:
        files = {"model": str(destination), "picture": str(picture)}
        print_json({"rows": n_rows, **output.as_json(result, units), "notes": notes, **files})
        return
    tested_on = ", ".join(map(str, tests)) or f"the last fifth of {paths[-1]}, before it was learned"
    print(
        *notes,
        f"{n_rows:,} rows of {len(units)} joints",
        "",
        output.as_text(result, units, tested_on),
        sep="\n",
    )
    print(f"\nSaved {destination} and {picture}")


def _numbers(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(each) for each in text.split(",")]
    except ValueError:
        raise ValueError(f"--torque-scale takes numbers with commas between them, not {text!r}") from None
