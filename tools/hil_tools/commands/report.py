"""`hil report`: what happened in a run, on one page."""

from pathlib import Path
from typing import Annotated

import typer

from hil_tools.commands import log_options as shared
from hil_tools.output import ForceFlag, JsonFlag, print_json


def report(
    source: shared.LogArgument,
    other: Annotated[Path | None, typer.Argument(metavar="OTHER", help="A run to compare it with.")] = None,
    save: shared.SaveOption = None,
    salvage: shared.SalvageFlag = False,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write one self-contained HTML page about a log, or about two side by side."""
    from hil_tools.destinations import choose_destination
    from hil_tools.report.digest import Digest
    from hil_tools.report.page import outcome, render
    from lwpr_c.files import atomic_write

    logs = [shared.open_log(path, salvage) for path in (source, other) if path]
    destination, *_ = [choose_destination(save, log.path, ".html", force) for log in logs]
    runs = [Digest(log, shared.blocks_with_progress(log)) for log in logs]
    with atomic_write(destination) as file:
        file.write(render(runs))
    if as_json:
        print_json({"report": str(destination), "runs": list(map(outcome, runs))})
    else:
        print(f"Saved {destination}")
