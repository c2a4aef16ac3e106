"""`hil view`: a log in 3-D, in a browser."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hil_tools.commands import log_options as shared
from hil_tools.output import JsonFlag, print_json

PORT = 8480
PortOption = Annotated[
    int, typer.Option(min=0, max=64_000, help="The viewer's port on 127.0.0.1, or the next that is free.")
]


def view(
    source: shared.LogArgument,
    model: Annotated[
        Path | None, typer.Option(help="The robot's URDF, xacro or MJCF file.", show_default="the log's")
    ] = None,
    port: PortOption = PORT,
    salvage: shared.SalvageFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Replay a log in 3-D in a browser, until Ctrl-C."""
    from hil_tools.view.about import require_viser

    require_viser()
    from hil_tools.view.logged import about_log, figure_of
    from hil_tools.view.replay import Replay
    from hil_tools.view.server import serving

    log = shared.open_log(source, salvage)
    about = about_log(log, model)
    figure = figure_of(log, about, is_chosen=model is not None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serving(port) as server:
        replay = Replay(server, log, about, figure)
        for note in figure.notes:  # They quote the log, which must not steer the terminal.
            print(f"warning: {''.join(filter(str.isprintable, note))}", file=sys.stderr)
        if as_json:
            print_json(
                {
                    "url": server.url,
                    "log": str(log.path),
                    "model": str(about.model_file.path) if figure.is_robot else None,
                    "seconds": log.n_cycles / about.rate_hz,
                    "notes": figure.notes,
                }
            )
        else:
            print(f"Open {server.url} in a browser. Ctrl-C ends the viewer.")
        sys.stdout.flush()
        replay.run()
