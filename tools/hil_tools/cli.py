"""Wires the subcommands together and turns bad input into one clear line."""

import io
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated

import typer

from hil_tools.commands.calibrate import calibrate
from hil_tools.commands.check import check
from hil_tools.commands.copy_rig import copy_rig
from hil_tools.commands.doctor import doctor
from hil_tools.commands.export import export
from hil_tools.commands.fit import fit
from hil_tools.commands.home import home
from hil_tools.commands.init import init
from hil_tools.commands.jitter import jitter
from hil_tools.commands.report import report
from hil_tools.commands.run import run
from hil_tools.commands.sim import sim
from hil_tools.commands.tune import tune
from hil_tools.commands.view import view
from hil_tools.output import fail, print_json

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"lwpr-hil {version('lwpr-hil')}")
        raise typer.Exit


@app.callback()
def hil(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Let a robot learn its own model while it runs."""


app.command()(init)
app.command()(run)
app.command()(copy_rig)
app.command()(doctor)
app.command()(home)
app.command()(check)
app.command()(jitter)
app.command()(report)
app.command()(view)
app.command()(export)
app.command()(sim)
app.add_typer(calibrate, name="calibrate")
app.command()(fit)
app.command()(tune)


def _format_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, line: str | None = None
) -> str:
    return f"warning: {filename}: {message}\n"


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """By default these two end the process at once, which would leave a file's hidden draft behind."""
    with ExitStack() as restoring:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
                signal.signal(number, lambda caught, _: sys.exit(128 + caught))
                restoring.callback(signal.signal, number, signal.SIG_DFL)
        yield


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that lacks µ must not cost a run its summary.
        sys.stdout.reconfigure(errors="replace")
    warnings.formatwarning = _format_warning
    try:
        with _unwinding_on_signals():
            app(prog_name="hil")
    except (ValueError, OSError) as error:
        fail(error, as_json="--json" in sys.argv)
    except SystemExit as stop:
        # Typer has explained a wrong option on standard error, and does not export that exception's class.
        if "--json" in sys.argv and (explain := getattr(stop.__context__, "format_message", None)):
            print_json({"error": explain()})
        raise
