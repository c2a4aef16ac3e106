"""`hil doctor`: what is wrong, and what cures it."""

from dataclasses import asdict

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.output import JsonFlag, print_json


def doctor(source: shared.RigArgument, mock: shared.MockFlag = False, as_json: JsonFlag = False) -> None:
    """Probe each of a rig's devices without enabling anything. Exits with 1 if something is wrong."""
    from hil import load_rig
    from hil.assembly import probe

    rig = load_rig(source)
    findings = probe(rig.mocked() if mock else rig)
    healthy = all(finding.healthy for finding in findings)
    if as_json:
        print_json({"healthy": healthy, "findings": [asdict(finding) for finding in findings]})
    else:
        width = max(len(finding.device) for finding in findings)
        for finding in findings:
            print(f"{'ok   ' if finding.healthy else 'WRONG'}  {finding.device:<{width}}  {finding.message}")
    raise typer.Exit(0 if healthy else shared.FAULTED)
