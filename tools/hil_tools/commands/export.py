"""`hil export`: a log as CSV or NPZ, an identified robot as URDF, and any model as C."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from hil_tools.commands import log_options as shared
from hil_tools.output import ForceFlag, JsonFlag, print_json


def export(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A log for csv and npz, or a model for urdf and c. A run's folder stands for either.",
        ),
    ],
    save: Annotated[
        Path | None,
        typer.Option(
            "--save",
            "--out",
            "-o",
            help="The file to write, or for c the folder.",
            show_default="SOURCE's name",
        ),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option("--format", help="csv, npz, urdf or c.", show_default="as --save ends, or csv"),
    ] = None,
    signals: Annotated[str, typer.Option(help="Names or patterns: 'position,torque_*'.")] = "*",
    start_s: Annotated[float, typer.Option("--start", help="Leave out what lies before this time_s.")] = 0.0,
    end_s: Annotated[float, typer.Option("--end", help="Leave out this time_s and what follows.")] = math.inf,
    salvage: shared.SalvageFlag = False,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a log's signals as CSV or NPZ, with every digit kept, an identified robot as URDF, or a model as C."""
    from hil_tools.destinations import choose_destination
    from hil_tools.export import WRITERS, choose_signals, cycles_between

    ending = save.suffix[1:].lower() if save else ""
    kind = (kind or ending or "csv").lower()
    if kind not in (kinds := [*WRITERS, "urdf", "c"]):
        raise ValueError(f"there is no format {kind!r}; --format takes {', '.join(kinds)}")
    if ending in kinds and ending != kind:
        raise ValueError(f"--format is {kind}, but {save} ends in .{ending}")
    if kind not in WRITERS:
        if signals != "*" or (start_s, end_s) != (0, math.inf) or salvage:
            raise ValueError(
                f"--signals, --start, --end and --salvage are for a log, and a model makes {kind}"
            )
        if kind == "c":
            return _export_c(source, save or Path(), force, as_json)
        return _export_urdf(source, save, force, as_json)
    if source.suffix.lower() in (".lwpr", ".dynamics"):
        raise ValueError(f"{source} is a model, and only a log makes {kind}; choose --format c or urdf")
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


def _export_urdf(source: Path, save: Path | None, force: bool, as_json: bool) -> None:
    from hil.dynamics import Dynamics
    from hil.models import load_model
    from hil_tools.destinations import choose_destination
    from hil_tools.identification.urdf import as_urdf
    from hil_tools.run_files import model_at
    from lwpr_c.files import atomic_write

    source = model_at(source)
    destination, dynamics = choose_destination(save, source, ".urdf", force), load_model(source)
    if not isinstance(dynamics, Dynamics):
        raise ValueError(
            f"{source} is LWPR alone, which has no links; hil fit --robot makes a model that has"
        )
    text = as_urdf(dynamics)
    with atomic_write(destination) as file:
        file.write(text)
    if as_json:
        print_json({"file": str(destination), "joints": dynamics.joints})
    else:
        print(
            f"Saved {destination}: {dynamics.n_joints} joints, with their links' inertias and their friction"
        )


def _export_c(source: Path, folder: Path, force: bool, as_json: bool) -> None:
    from hil.models import load_model
    from hil_tools.c_export import as_program, c_name, header_text, source_text
    from hil_tools.destinations import require_free, require_writable
    from hil_tools.run_files import model_at
    from lwpr_c.files import atomic_write

    if folder.suffix.lower() in (".c", ".h") or folder.is_file():
        raise ValueError(
            f"C takes two files, which are named after the model, so --out must be a folder, not {folder}"
        )
    source = model_at(source)
    program, name = as_program(load_model(source)), c_name(source.stem)
    texts = {
        folder / f"{name}.h": header_text(program, name),
        folder / f"{name}.c": source_text(program, name),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path in texts:
        require_writable(path)
        require_free(path, force)
    with ExitStack() as stack:  # Neither file is replaced until both are written.
        for path, text in texts.items():
            stack.enter_context(atomic_write(path)).write(text.encode())
    if as_json:
        return print_json(
            {
                "files": list(map(str, texts)),
                "name": name,
                "n_inputs": program.n_inputs,
                "n_outputs": program.n_outputs,
                "flash_bytes": program.flash_bytes,
                "ram_bytes": program.ram_bytes,
                "operations": program.operations,
                "needs_doubles": program.needs_doubles,
            }
        )
    print(f"Saved {' and '.join(map(str, texts))}: {program.n_inputs} inputs, {program.n_outputs} outputs")
    print(
        f"On a Cortex-M4F it needs at most {program.flash_bytes / 1024:,.1f} KiB of flash, "
        f"{program.ram_bytes / 1024:,.1f} KiB of RAM, and {program.operations:,} operations (instructions) a call"
    )
    if program.needs_doubles:
        print(
            f"Call {name}_predict_double: some of the values lie too far from zero for a float to hold their changes"
        )
