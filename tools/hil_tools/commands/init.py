"""`hil init`: a rig file from a robot's model."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from hil_tools.output import ForceFlag, JsonFlag, print_json


def init(
    model: Annotated[
        str,
        typer.Argument(metavar="MODEL", help="A URDF, xacro or MJCF file, or a name in robot_descriptions."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The rig file to write.", show_default="the model's name, with .toml")
    ] = None,
    joints: Annotated[
        list[str] | None,
        typer.Option(
            help="Drive only these, and fix the rest: names or patterns like 'left_*', with commas between."
        ),
    ] = None,
    drive: Annotated[
        str, typer.Option(help="The drives' profile, such as moteus or damiao.")
    ] = "cia402-torque",
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a rig for a robot's model file. It runs on the mock as it is, and marks what was guessed."""
    from hil import init_rig

    names = [name.strip() for each in joints for name in each.split(",") if name.strip()] if joints else None
    out = out or Path(f"{Path(model).name.partition('.')[0] or 'rig'}.toml")
    written = init_rig(model, out, joints=names, drive=drive, force=force)
    rig = written.rig
    if as_json:
        print_json(
            {
                "rig": str(out),
                "model": str(rig.model),
                "joints": rig.joint_names,
                "hand": rig.hand,
                "home": rig.home.tolist(),
                "bus_loads": {plan.name: plan.load for plan in rig.plans()},
                "guesses": written.guesses,
                "remarks": list(written.remarks),
            }
        )
        return
    counts = Counter(key.rpartition(".")[2] for key in written.guesses)
    print(f"Wrote {out}, with the joints {', '.join(rig.joint_names)} on {', '.join(rig.links)}.")
    guessed = (key if count == 1 else f"{key} ({count} joints)" for key, count in counts.items())
    print(f"Guessed, and marked in the file: {', '.join(guessed)}.", *written.remarks, sep="\n")
    print(f"Try it on the mock: hil run {shlex.quote(str(out))} --fast")
