"""The loop's timing, and the tools around it. Run it on a quiet machine, with real-time rights."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import hil
from benchmarks.long_log import stretch_log
from benchmarks.results import write_table
from hil.log.statistics import Histogram
from hil.rig_files import parse_rig
from hil_tools.commands.rig_options import FAULTED
from hil_tools.jitter.comparison import compare
from hil_tools.jitter.loads import Load
from hil_tools.jitter.measurement import Measurement, Trial

HIL = [sys.executable, "-m", "hil_tools"]
FD_DATA_BITRATE = 5_000_000


def spread(histogram: Histogram) -> str:
    values_us = (histogram.percentile(50), histogram.percentile(99), histogram.max_us)
    return " / ".join(
        f"{us:.2f}" if us < 1 else f"{us:.1f}" if us < 100 else f"{us:,.0f}" for us in values_us
    )


def lateness(options: argparse.Namespace) -> None:
    rows = []
    for rate_hz in (480, 1000):
        for loads in ([], [Load.PYTHON]):
            found = compare(Trial(rate_hz, options.lateness_seconds), None, loads, options.lateness_seconds)
            ours, peer = found.loop.wake, found.peers.get("cyclictest")
            rows.append(
                [
                    f"{rate_hz} Hz, {'busy Python thread' if loads else 'idle'}",
                    spread(ours),
                    found.loop.missed_deadlines,
                    spread(peer.wake) if peer else found.skipped["cyclictest"],
                    *(
                        f"{ours.percentile(p) / max(peer.wake.percentile(p), 1):.4f}" if peer else ""
                        for p in (50, 99)
                    ),
                    spread(found.peers["python"].wake),
                ]
            )
    write_table(
        "loop-lateness",
        f"Lateness in µs, median / p99 / max, over {options.lateness_seconds:g} s each ({found.loop.scheduling})",
        [
            "Case",
            "The loop",
            "Missed",
            "cyclictest",
            "Ratio of medians",
            "Of p99",
            "Plain Python",
        ],
        rows,
    )


def arm_at_2_khz() -> hil.Rig:
    """Even CAN FD carries only two of its drives at this rate."""
    data = hil.load_rig("arm").model_dump(mode="json")
    for place, joint in enumerate(data["joints"]):
        joint["drive"]["link"] = f"fd{place // 2}"
    links = {f"fd{number}": {"data_bitrate": FD_DATA_BITRATE} for number in range(4)}
    return parse_rig(data | {"rate_hz": 2000, "links": links})


def compute(options: argparse.Namespace) -> None:
    rigs = {
        "arm, 480 Hz": hil.load_rig("arm"),
        "arm, 2 kHz, CAN FD": arm_at_2_khz(),
        **{f"{rig.name}, {rig.rate_hz:g} Hz": rig for rig in map(hil.load_rig, options.rig)},
    }

    def column(rig: hil.Rig) -> dict[str, object]:
        result = hil.run_task(rig, options.rig_seconds)
        assert result.scheduling
        assert result.model is not None
        found = Measurement.of(result.summary, result.scheduling, result.records_dropped, result.fault)
        assert found.timing
        return {
            **{stage: spread(histogram) for stage, histogram in found.timing.stages.items()},
            "whole cycle": spread(found.timing.compute),
            "p99, of the period": f"{found.timing.compute.percentile(99) * rig.rate_hz / 1e6:.1%}",
            "lateness": spread(found.wake),
            "deadlines missed": f"{found.missed_deadlines} in {found.cycles:,} cycles",
            "samples learned": f"{result.model.n_samples:,}",
            "busiest link": f"{max(plan.load for plan in rig.plans()):.0%}",
            "fault": found.fault.name if found.fault else "none",
            "real-time scheduling": "yes" if found.scheduling.is_realtime else "no",
        }

    columns = [column(rig) for rig in rigs.values()]
    write_table(
        "loop-compute",
        f"Compute in real time in µs, median / p99 / max, over {options.rig_seconds:g} s of learning",
        ["Stage", *rigs],
        [[key, *(each.get(key, "") for each in columns)] for key in columns[0]],
    )


class Command:
    """Runs hil to its end, and keeps one figure of its memory from every look at it."""

    def __init__(self, *arguments: object, memory: str = "VmHWM", every_s: float = 0.02) -> None:
        began_s = time.perf_counter()
        self.memory_mb: dict[float, float] = {}  # By the seconds since its start.
        with tempfile.TemporaryFile("w+") as out:
            process = subprocess.Popen([*HIL, *map(str, arguments)], stdout=out, stderr=subprocess.DEVNULL)
            while process.poll() is None:
                time.sleep(every_s)
                if found := re.search(rf"{memory}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                    self.memory_mb[time.perf_counter() - began_s] = 1024 * int(found[1]) / 1e6
            self.seconds = time.perf_counter() - began_s
            out.seek(0)
            self.printed = out.read()
        if process.returncode not in (0, FAULTED):
            raise RuntimeError(f"hil {arguments[0]} failed: {self.printed}")


def tools(options: argparse.Namespace) -> None:
    help_s = statistics.median(Command("--help", every_s=0.002).seconds for _ in range(9))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = json.loads(Command("run", "arm", "--fast", "--seconds", 60, "--out", folder, "--json").printed)
        stretch_log(hil.Log(run["log"]), long_log := folder / "long.mcap", options.log_seconds)
        log_gb = long_log.stat().st_size / 1e9
        report = Command("report", long_log, "--save", folder / "long.html", "--json")
        n_cycles = json.loads(report.printed)["runs"][0]["cycles"]
        exports = {
            kind: Command("export", run["log"], "-o", folder / f"log.{kind}") for kind in ("csv", "npz")
        }
        export_mb = {kind: (folder / f"log.{kind}").stat().st_size / 1e6 for kind in exports}
    write_table(
        "loop-tools",
        "The commands, each in a process of its own",
        ["Work", "Measured"],
        [
            [
                "The arm on the virtual clock, logging",
                f"{run['cycles'] / 480 / run['wall_s']:.0f} × real time",
            ],
            ["`hil --help`", f"{help_s:.2f} s"],
            [
                f"`hil report`, {n_cycles / 480 / 60:.0f} minutes of the arm ({log_gb:.1f} GB)",
                f"{report.seconds:.1f} s, {max(report.memory_mb.values()):.0f} MB",
            ],
            *(
                [
                    f"`hil export`, a minute of the arm to {kind.upper()} ({export_mb[kind]:.0f} MB)",
                    f"{each.seconds:.1f} s",
                ]
                for kind, each in exports.items()
            ),
        ],
    )


def endurance(options: argparse.Namespace) -> None:
    seconds = options.endurance_seconds
    with tempfile.TemporaryDirectory() as folder:
        command = Command(
            "run", "arm", "--seconds", seconds, "--out", folder, "--json", memory="VmRSS", every_s=1
        )
        run = json.loads(command.printed)
        if run["fault"]:
            raise SystemExit(
                f"the run ended after {run['wall_s']:.0f} s: {run['fault']}, {run['fault_report']}"
            )
        log = hil.Log(run["log"])
        times_s, late_us, n_missed = log.read(["time_s", "wake_us", "missed_deadlines"]).values()
    # Set-up takes time too, so these all come before the run ends and draws its picture.
    resident_mb = [megabytes for at_s, megabytes in command.memory_mb.items() if at_s < run["wall_s"]]
    n_deadlines = round(np.ptp(times_s - 1e-6 * late_us) * log.rate_hz) + 1
    tenths = [f"{np.median(part):.1f}" for part in np.array_split(resident_mb, min(10, len(resident_mb)))]
    write_table(
        "loop-endurance",
        f"`hil run arm --seconds {seconds:g}` in real time",
        ["Figure", "Measured"],
        [
            ["Cycles in the log", f"{log.n_cycles:,}"],
            ["Records lost, by the loop's count", run["records_dropped"]],
            ["Records lost, by the log's times", n_deadlines - int(n_missed[-2]) - log.n_cycles],
            ["Deadlines missed", run["missed_deadlines"]],
            ["Resident memory in each tenth of the run (MB)", ", ".join(tenths)],
        ],
    )


def main() -> None:
    sections = {section.__name__: section for section in (lateness, compute, tools, endurance)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--only", choices=sections, action="append", help="repeatable; endurance runs only if named"
    )
    parser.add_argument("--lateness-seconds", type=float, default=8, help="for each of 12 measurements")
    parser.add_argument("--rig-seconds", type=float, default=20, help="for each rig in compute")
    parser.add_argument(
        "--rig", action="append", default=[], help="a further mock rig for compute; repeatable"
    )
    parser.add_argument("--log-seconds", type=float, default=3600, help="of the log that tools reports on")
    parser.add_argument("--endurance-seconds", type=float, default=1200, help="of the long run")
    options = parser.parse_args()
    for name in options.only or ("lateness", "compute", "tools"):
        sections[name](options)


if __name__ == "__main__":
    main()
