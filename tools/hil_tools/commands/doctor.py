"""`hil doctor`: what is wrong, and what cures it."""

from dataclasses import asdict

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.output import JsonFlag, print_json

MARKS = {"ok": "ok", "advice": "advice", "wrong": "WRONG"}


def doctor(
    source: shared.OptionalRigArgument = None, mock: shared.MockFlag = False, as_json: JsonFlag = False
) -> None:
    """Check this computer and probe a rig's devices, changing nothing. Exits with 1 if something is wrong."""
    from hil import load_rig
    from hil.assembly import probe
    from hil.core.realtime import loop_cpu
    from hil.core.settings import LoopSettings
    from hil_tools.host import Host

    rig = None if source is None else load_rig(source)
    rig = rig.mocked() if rig and mock else rig
    settings = rig.loop if rig else LoopSettings()
    checks = Host(loop_cpu(settings), settings.priority).checks()
    findings = probe(rig) if rig else []
    # The mock runs on any computer.
    is_host_fit = (rig is not None and rig.is_mock) or all(check.status != "wrong" for check in checks)
    healthy = is_host_fit and all(finding.healthy for finding in findings)
    if as_json:
        print_json(
            {"healthy": healthy, "host": list(map(asdict, checks)), "findings": list(map(asdict, findings))}
        )
    else:
        lines = [(check.status, check.name, check.found, check.cure) for check in checks]
        lines += [("ok" if each.healthy else "wrong", each.device, each.message, "") for each in findings]
        width = max(len(name) for _, name, _, _ in lines)
        for status, name, found, cure in lines:
            print(
                f"{MARKS[status]:<6}  {name:<{width}}  {found}" + (cure and f"\n{'':<{width + 10}}$ {cure}")
            )
    raise typer.Exit(0 if healthy else shared.FAULTED)
