"""`hil home`: the zero of an incremental encoder."""

from contextlib import ExitStack
from typing import Annotated

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.output import JsonFlag, print_json


def home(
    source: shared.RigArgument,
    names: Annotated[list[str], typer.Argument(metavar="JOINT", help="They are homed in this order.")],
    here: Annotated[
        bool, typer.Option("--here", help="Declare that each joint is at its position_offset. Nothing moves.")
    ] = False,
    search: Annotated[
        bool, typer.Option("--search", help="Let each drive move its joint, by its own homing method.")
    ] = False,
    mock: shared.MockFlag = False,
    allow_motion: shared.MotionFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Home joints with incremental encoders, one at a time. Their drives stay homed until they lose power."""
    from hil import load_rig
    from hil.assembly import make_connections, make_joints
    from hil.backend import open_backend

    rig = load_rig(source)
    rig = rig.mocked() if mock else rig
    if here == search:
        raise ValueError("give either --here, if the joints are at their position_offset now, or --search")
    joints = {joint.name: joint for joint in rig.joints}
    for name in names:
        if name not in joints:
            raise ValueError(f"{rig.name} has no joint {name!r}; choose from {', '.join(joints)}")
        if search and not joints[name].holds_when_disabled:
            raise ValueError(
                f"{name} does not hold when disabled, so it would fall after a search; rest it on a stop or a "
                "fixture at its position_offset, and use --here"
            )
    shared.require_permission(rig, allow_motion)  # Even --here enables the drive, to hold its joint.
    positions = {}
    with ExitStack() as resources:
        connections = make_connections(rig, make_joints(rig), open_backend(rig, resources))
        for name in names:
            connection = next(each for each, on_it in connections.items() if name in on_it)
            positions[name] = connection.home(name, search=search)
            if not as_json:
                print(f"{name} is homed and disabled, at {positions[name]:.4f} {rig.units[name]}")
    if as_json:
        print_json({"positions": positions})
