"""`hil export`: a log as CSV or NPZ."""

import math
from typing import Annotated

import typer

from hil_tools.commands import log_options as shared
from hil_tools.output import ForceFlag, JsonFlag, print_json


def export(
    source: shared.LogArgument,
    save: shared.SaveOption = None,
    kind: Annotated[
        str | None, typer.Option("--format", help="csv or npz.", show_default="as --save ends, or csv")
    ] = None,
    signals: Annotated[str, typer.Option(help="Names or patterns: 'position,torque_*'.")] = "*",
    start_s: Annotated[float, typer.Option("--start", help="Leave out what lies before this time_s.")] = 0.0,
    end_s: Annotated[float, typer.Option("--end", help="Leave out this time_s and what follows.")] = math.inf,
    salvage: shared.SalvageFlag = False,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a log's signals as CSV or NPZ, with every digit kept."""
    from hil_tools.destinations import choose_destination
    from hil_tools.export import WRITERS, choose_signals, cycles_between

    ending = save.suffix[1:].lower() if save else ""
    kind = (kind or ending or "csv").lower()
    if kind not in WRITERS:
        raise ValueError(f"there is no format {kind!r}; choose {' or '.join(WRITERS)} with --format")
    if ending in WRITERS and ending != kind:
        raise ValueError(f"--format is {kind}, but {save} ends in .{ending}")
    if not start_s < end_s:
        raise ValueError("--start must come before --end")
    log = shared.open_log(source, salvage)
    chosen = choose_signals(log, signals)
    destination = choose_destination(save, log.path, f".{kind}", force)
    blocks = cycles_between(shared.blocks_with_progress(log), start_s, end_s)
    n_rows = WRITERS[kind](destination, log, chosen, blocks)
    if as_json:
        names = [signal.name for signal in chosen]
        print_json(
            {"file": str(destination), "rows": n_rows, "signals": names, "log_condition": log.condition}
        )
    else:
        print(f"Saved {destination}: {n_rows:,} cycles of {len(chosen)} signals")
