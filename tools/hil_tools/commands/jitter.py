"""`hil jitter`: is this computer fit for the loop?"""

from typing import Annotated

import typer

from hil_tools.commands import rig_options as shared
from hil_tools.jitter.loads import Load
from hil_tools.output import JsonFlag, print_json, progress_bar

DEFAULT_RATE_HZ = 480.0  # That of the built-in rigs.
LONGEST_DEFAULT_PEER_S = 10.0  # The peers only give a scale, and must not triple a long measurement.
THRESHOLDS = "Thresholds: exit with 1 beyond any of them"


def jitter(
    source: shared.OptionalRigArgument = None,
    rate_hz: Annotated[
        float | None,
        typer.Option("--rate", metavar="HZ", help="50 to 10000.", show_default="the rig's, or 480"),
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long the loop runs.")] = 10.0,
    loads: Annotated[
        list[Load] | None,
        typer.Option("--load", case_sensitive=False, help="Make this load meanwhile. Repeatable."),
    ] = None,
    peer_seconds: Annotated[
        float | None,
        typer.Option(
            help="For cyclictest and for plain Python. 0 skips them.", show_default="--seconds, up to 10"
        ),
    ] = None,
    priority: Annotated[
        int | None,
        typer.Option(min=0, max=99, help="0 is ordinary scheduling.", show_default="the rig's, or 80"),
    ] = None,
    cpu: Annotated[
        int | None, typer.Option(min=0, help="The loop's CPU.", show_default="the rig's, or the last")
    ] = None,
    spin_us: Annotated[
        int | None,
        typer.Option(min=0, max=1000, help="Wake this early and spin.", show_default="the rig's, or 250"),
    ] = None,
    mock: shared.MockFlag = False,
    max_p99_us: Annotated[
        float | None, typer.Option(min=0, help="Lateness, p99.", rich_help_panel=THRESHOLDS)
    ] = None,
    max_us: Annotated[
        float | None, typer.Option(min=0, help="Lateness, ever.", rich_help_panel=THRESHOLDS)
    ] = None,
    max_compute_us: Annotated[
        float | None, typer.Option(min=0, help="Compute, p99.", rich_help_panel=THRESHOLDS)
    ] = None,
    max_missed: Annotated[
        int | None, typer.Option(min=0, help="Missed deadlines.", rich_help_panel=THRESHOLDS)
    ] = None,
    require_realtime: Annotated[
        bool,
        typer.Option("--require-realtime", help="SCHED_FIFO and locked memory.", rich_help_panel=THRESHOLDS),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure how late the loop wakes, empty or with a rig. It never moves hardware."""
    from threading import Event

    from hil import load_rig
    from hil.core.settings import MAX_RATE_HZ, MIN_RATE_HZ, LoopSettings
    from hil.interrupts import Interrupts
    from hil.runs import MAX_SECONDS
    from hil_tools.jitter import output
    from hil_tools.jitter.comparison import compare
    from hil_tools.jitter.measurement import Trial
    from hil_tools.jitter.verdict import Thresholds

    if rate_hz is not None and not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise ValueError(f"--rate must lie between {MIN_RATE_HZ} and {MAX_RATE_HZ} Hz, not {rate_hz:g}")
    peer_seconds = min(seconds, LONGEST_DEFAULT_PEER_S) if peer_seconds is None else peer_seconds
    if not (0.1 <= seconds <= MAX_SECONDS and 0 <= peer_seconds <= MAX_SECONDS):
        raise ValueError("--seconds must lie between 0.1 and a year, and --peer-seconds between 0 and a year")
    asked = {"priority": priority, "cpu": cpu, "spin_s": spin_us and 1e-6 * spin_us}
    changes = {key: value for key, value in asked.items() if value is not None}
    if source is None:
        rig, rate_hz, settings = None, rate_hz or DEFAULT_RATE_HZ, LoopSettings.model_validate(changes)
    else:
        rig = load_rig(source, loop=changes, **({"rate_hz": rate_hz} if rate_hz else {}))
        rig, rate_hz, settings = rig.mocked() if mock else rig, rig.rate_hz, rig.loop

    stop = Event()
    with Interrupts(lambda _: stop.set(), deferred=True).installed(), progress_bar() as progress:
        task = progress.add_task("Measuring", total=seconds + 2 * peer_seconds)
        trial = Trial(
            rate_hz, seconds, settings, stop, lambda done_s: progress.update(task, completed=done_s)
        )
        found = compare(trial, rig, list(dict.fromkeys(loads or [])), peer_seconds)
    thresholds = Thresholds(
        wake_p99_us=max_p99_us,
        wake_max_us=max_us,
        compute_p99_us=max_compute_us,
        missed_deadlines=max_missed,
        realtime=require_realtime,
    )
    failures = thresholds.failures(found.loop, stop.is_set())
    if as_json:
        print_json(output.as_json(found, failures))
    else:
        print(output.as_text(found, failures))
    raise typer.Exit(shared.FAULTED if failures else 0)
