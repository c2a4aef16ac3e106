"""`hil run`: carry out a rig's task."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.commands.view import PORT, PortOption
from hil_tools.output import ForceFlag, JsonFlag, print_json

NOT_SAVED = 3


def run(
    source: shared.RigArgument,
    seconds: Annotated[float, typer.Option(help="How long the task lasts.")] = 30.0,
    fast: shared.FastFlag = False,
    seed: shared.SeedOption = 0,
    learner: Annotated[
        str | None,
        typer.Option(help="auto, rls, pls, linear, none, or the task's own: rigid-body, nominal, analytic."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help="Another kind of task than the rig's, with its defaults, such as excite."),
    ] = None,
    motion: Annotated[str | None, typer.Option(help="The gaze task's: sine or irregular.")] = None,
    load: Annotated[
        Path | None, typer.Option(help="Go on from this model, or from that in a run's folder.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Save the model here.")] = None,
    log: Annotated[Path | None, typer.Option(help="Write the MCAP log here.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for all other files.", show_default="a new one in hil-runs"),
    ] = None,
    view: Annotated[bool, typer.Option("--view", help="Show the run in 3-D, in a browser.")] = False,
    port: PortOption = PORT,
    force: ForceFlag = False,
    mock: shared.MockFlag = False,
    allow_motion: shared.MotionFlag = False,
    allow_non_realtime: shared.NonRealtimeFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a rig's task, learning as it goes. Exits with 1 if it was not clean, and 3 if a file was not saved."""
    from hil import Robot, load_rig, run_task
    from hil.interrupts import Interrupts
    from hil.log.summary import Summary
    from hil.models import load_model
    from hil.tasks.learner import MODELS
    from hil_tools import run_output
    from hil_tools.live import live_view
    from hil_tools.run_files import RunFiles, model_at
    from hil_tools.view.feed import live_feed

    changes = {"learner": {"name": learner.lower()}} if learner else {}
    if task and task.lower() != load_rig(source).task.kind:  # The rig's own keeps its settings.
        changes["task"] = {"kind": task.lower()}
    if motion:
        if "motion" not in type(other := load_rig(source, **changes).task).model_fields:
            raise ValueError(f"--motion is for the task gaze, and this run's is {other.kind}; see --task")
        changes.setdefault("task", {})["motion"] = motion.lower()
    rig = load_rig(source, **changes)
    rig = rig.mocked() if mock else rig
    shared.require_permission(rig, allow_motion or fast)
    if save and rig.learner.name not in MODELS:
        raise ValueError(f"there is no model to --save when the learner is {rig.learner.name}")
    model = load_model(model_at(load)) if load else None
    with ExitStack() as resources:
        feeds = [resources.enter_context(live_feed(rig, port))] if view else []
        files = RunFiles.prepare(rig, out, log, save, force)
        resources.callback(files.remove_if_unused)
        for feed in feeds:
            print(f"Open {feed.url} in a browser to see the run.", file=sys.stderr, flush=True)
        with live_view(seconds) as terminal:

            def watch(robot: Robot, summary: Summary) -> None:
                terminal(robot, summary)
                for feed in feeds:
                    feed.devices = robot.session.loop.signals.device_names

            result = run_task(
                rig,
                seconds,
                watch=watch,
                listeners=feeds,
                fast=fast,
                seed=seed,
                model=model,
                log=files.log,
                checkpoint=files.checkpoint,
                allow_motion=allow_motion,
                allow_non_realtime=allow_non_realtime,
            )
        # A second Ctrl-C must not cost the model.
        with Interrupts(lambda _: None, deferred=True).installed():
            files.save(rig, result)
    if save and result.model is None:
        files.errors.append(
            "there is no model to --save, since nothing is learned where drives take positions"
        )
    for error in files.errors:
        print(f"error: {error}", file=sys.stderr)
    if result.refusal:
        model_place = f", and its model is {files.model}" if files.model else ""
        raise ValueError(
            f"{result.refusal}. The run ended there; its files are in {files.folder}{model_place}"
        )
    if as_json:
        print_json(run_output.as_json(rig, result, files))
    else:
        print(run_output.as_text(rig, result, files))
    if not result.is_clean:
        raise typer.Exit(shared.FAULTED)
    raise typer.Exit(NOT_SAVED if files.errors or result.log_error else 0)
