"""`hil export`: a log as CSV or NPZ, and an identified robot as URDF."""

import math
from pathlib import Path
from typing import Annotated

import typer

from hil_tools.commands import log_options as shared
from hil_tools.output import ForceFlag, JsonFlag, print_json


def export(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE", help="A log or a run's folder, or for urdf a model from hil fit --robot."
        ),
    ],
    save: shared.SaveOption = None,
    kind: Annotated[
        str | None, typer.Option("--format", help="csv, npz or urdf.", show_default="as --save ends, or csv")
    ] = None,
    signals: Annotated[str, typer.Option(help="Names or patterns: 'position,torque_*'.")] = "*",
    start_s: Annotated[float, typer.Option("--start", help="Leave out what lies before this time_s.")] = 0.0,
    end_s: Annotated[float, typer.Option("--end", help="Leave out this time_s and what follows.")] = math.inf,
    salvage: shared.SalvageFlag = False,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a log's signals as CSV or NPZ, with every digit kept, or an identified robot as URDF."""
    from hil_tools.destinations import choose_destination
    from hil_tools.export import WRITERS, choose_signals, cycles_between

    ending = save.suffix[1:].lower() if save else ""
    kind = (kind or ending or "csv").lower()
    if kind not in (kinds := [*WRITERS, "urdf"]):
        raise ValueError(f"there is no format {kind!r}; choose {' or '.join(kinds)} with --format")
    if ending in kinds and ending != kind:
        raise ValueError(f"--format is {kind}, but {save} ends in .{ending}")
    if kind == "urdf":
        return _export_urdf(source, choose_destination(save, source, ".urdf", force), as_json)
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


def _export_urdf(source: Path, destination: Path, as_json: bool) -> None:
    from hil.dynamics import Dynamics
    from hil_tools.identification.urdf import as_urdf
    from lwpr_c.files import atomic_write

    dynamics = Dynamics.load(source)
    text = as_urdf(dynamics)
    with atomic_write(destination) as file:
        file.write(text)
    if as_json:
        print_json({"file": str(destination), "joints": dynamics.joints})
    else:
        print(
            f"Saved {destination}: {dynamics.n_joints} joints, with their links' inertias and their friction"
        )
