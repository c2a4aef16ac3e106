"""The arguments that every command with a rig shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from hil.rig.schema import Rig

FAULTED = 1

RigArgument = Annotated[
    str, typer.Argument(metavar="RIG", help="A built-in rig, such as arm, or a rig file.")
]
OptionalRigArgument = Annotated[
    str | None, typer.Argument(metavar="RIG", help="A built-in rig, such as arm, or a rig file.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="For the motion and the mock's noise.")]
FastFlag = Annotated[bool, typer.Option("--fast", help="Use the virtual clock: as fast as the CPU allows.")]
MockFlag = Annotated[bool, typer.Option("--mock", help="Rehearse a real rig on the mock.")]
MotionFlag = Annotated[bool, typer.Option("--allow-motion", help="Let real hardware move.")]
NonRealtimeFlag = Annotated[
    bool, typer.Option("--allow-non-realtime", help="Run real hardware without real-time scheduling.")
]


def require_permission(rig: Rig, allow_motion: bool) -> None:
    if not (rig.is_mock or allow_motion):
        raise PermissionError(
            f"{rig.name} is real hardware. Rehearse with --mock; then clear the work space, "
            "keep the emergency stop at hand and pass --allow-motion"
        )
