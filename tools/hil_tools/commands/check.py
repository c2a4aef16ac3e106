"""`hil check`: first contact with a robot."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.output import JsonFlag, print_json

MARKS = {"ok": "ok", "wrong": "WRONG", "not verified": "?"}


def check(
    source: shared.RigArgument,
    joint: Annotated[
        list[str] | None, typer.Option(help="Try this joint. Repeat it for more.", show_default="all")
    ] = None,
    torque_share: Annotated[
        float, typer.Option(help="The most torque beyond a joint's load, as a share of its limit.")
    ] = 0.25,
    yes: Annotated[
        bool, typer.Option("--yes", help="Ask nothing, neither before a move nor about what moved.")
    ] = False,
    log: Annotated[Path | None, typer.Option(help="Record every cycle in this MCAP file.")] = None,
    mock: shared.MockFlag = False,
    seed: shared.SeedOption = 0,
    allow_motion: shared.MotionFlag = False,
    allow_non_realtime: shared.NonRealtimeFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Try each joint's node, signs, scales and watchdog with small moves. Exits with 1 if something is wrong."""
    from hil import FaultError, check_rig, load_rig
    from hil_tools.questions import TerminalOperator

    rig = load_rig(source).mocked() if mock else load_rig(source)
    shared.require_permission(rig, allow_motion)
    asks = not (rig.is_mock or yes)
    if asks and not sys.stdin.isatty():
        raise ValueError(
            "it asks before each move, and there is no terminal to ask on; pass --yes to ask nothing"
        )
    try:
        report = check_rig(
            rig,
            joints=joint,
            operator=TerminalOperator(rig.units) if asks else None,
            torque_share=torque_share,
            seed=seed,
            log=log,
            allow_motion=allow_motion,
            allow_non_realtime=allow_non_realtime,
        )
    except FaultError as error:
        print(f"error: {error}", file=sys.stderr)
        if as_json:
            print_json({"passed": False, "error": str(error)})
        raise typer.Exit(shared.FAULTED) from None
    if as_json:
        print_json({"passed": report.passed, **asdict(report)})
        raise typer.Exit(0 if report.passed else shared.FAULTED)

    width = max(map(len, report.joints))
    print(" " * width, *(f"{aspect:<8}" for aspect in next(iter(report.joints.values()))), "travel", sep="  ")
    unverified = []
    for name, verdicts in report.joints.items():
        marks = (f"{MARKS[verdict.status]:<8}" for verdict in verdicts.values())
        print(f"{name:<{width}}", *marks, f"{report.travel[name]:.3f} {rig.units[name]}", sep="  ")
        details = dict.fromkeys(each.detail for each in verdicts.values() if each.status == "not verified")
        unverified += [f"  {name}: {'; '.join(details)}"] if details else []
    if unverified:
        print("\nNot verified (?):", *unverified, sep="\n")
    print("", *(list(map(str, report.findings)) or ["No mistake found."]), sep="\n")
    raise typer.Exit(0 if report.passed else shared.FAULTED)
