"""`hil copy-rig`: a built-in rig as files to edit."""

from pathlib import Path
from typing import Annotated

import typer

from hil_tools.output import JsonFlag, print_json


def copy_rig(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A built-in rig, such as arm.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to put its files.")] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Copy a built-in rig and its model out, as the start of your own."""
    from hil import rig_files

    copies = rig_files.copy_rig(name, folder)
    if as_json:
        print_json({"rig": str(copies[0]), "files": list(map(str, copies))})
    else:
        print(f"Wrote {', '.join(map(str, copies))}")
