"""`hil sim`: the mock devices on real wires."""

import math
import sys
from typing import Annotated

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.output import JsonFlag, print_json


def sim(
    source: shared.RigArgument,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="How long.", show_default="until Ctrl-C")
    ] = None,
    seed: shared.SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Serve a rig's mock devices on the buses and ports that it names, for a controller elsewhere."""
    from hil import load_rig
    from hil.core.realtime import raised_priority
    from hil.interrupts import Interrupts
    from hil.mock.server import serving

    rig = load_rig(source)
    stops: list[object] = []
    with (
        Interrupts(stops.append, deferred=True).installed(),
        serving(rig, seed) as server,
        raised_priority(server.priority),
    ):
        for plan in rig.plans():
            print(f"Serving {', '.join(plan.joints)} on {plan.link.address}", file=sys.stderr)
        for sensor in rig.sensors:
            print(f"Serving {sensor.name} on {sensor.address}", file=sys.stderr)
        while not stops and server.now_s < (math.inf if seconds is None else seconds):
            server.serve()
        truth = server.shared.truth()
    if as_json:
        print_json({"seconds": server.now_s, **{name: values.tolist() for name, values in truth.items()}})
    else:
        print(f"Served for {server.now_s:.1f} s; {truth['powered'].sum()} drives were still enabled")
