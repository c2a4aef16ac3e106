"""Whether the viewer disturbs the loop, and how quickly it opens an hour's log.

    python -m benchmarks.view [--seconds 30] [--rounds 3]

Run it on a quiet machine, with real-time rights. A client takes every message, as a browser on another computer
would, and draws nothing.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import viser
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import hil
from benchmarks.long_log import stretch_log
from benchmarks.results import write_table

HIL = [sys.executable, "-m", "hil_tools"]


def watch(url: str, sizes: list[int]) -> None:
    """viser counts a client once it has told where its camera is."""
    camera = {
        "type": "ViewerCameraMessage",
        "wxyz": [1, 0, 0, 0],
        "position": [1, 1, 1],
        "look_at": [0, 0, 0],
    }
    camera |= {
        "up_direction": [0, 0, 1],
        "fov": 1,
        "near": 0.1,
        "far": 9,
        "image_height": 9,
        "image_width": 9,
    }
    options = {
        "origin": url,
        "subprotocols": [f"viser-v{viser.__version__}"],
        "max_size": None,
        "proxy": None,
    }
    with suppress(ConnectionClosed), connect(url.replace("http", "ws"), **options) as client:
        client.send(msgspec.msgpack.encode(camera))
        sizes.extend(len(message) for message in client)


def run(folder: Path, seconds: float, is_viewed: bool) -> tuple[dict[str, np.ndarray], int]:
    """The running cycles' timing, and the bytes that the client got."""
    command = [*HIL, "run", "arm", "--seconds", str(seconds), "--out", str(folder), "--force", "--json"]
    command += ["--view", "--port", "0"] * is_viewed
    sizes: list[int] = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        if is_viewed:
            url = re.search(r"http://\S+", process.stderr.readline())[0]
            threading.Thread(target=watch, args=(url, sizes), daemon=True).start()
        if fault := json.loads(process.communicate()[0])["fault"]:
            print(f"a run {'with' if is_viewed else 'without'} the viewer ended in {fault}", file=sys.stderr)
    signals = hil.Log(folder).read(["mode", "wake_us", "compute_us", "missed_deadlines"])
    signals["missed_deadlines"] = np.diff(signals["missed_deadlines"], prepend=0)
    return {name: values[signals["mode"] == hil.Mode.RUNNING] for name, values in signals.items()}, sum(sizes)


def timing(folder: Path, seconds: float, n_rounds: int) -> None:
    rounds = [[run(folder, seconds, is_viewed) for is_viewed in (False, True)] for _ in range(n_rounds)]
    rows = []
    for name, runs in zip(("hil run arm", "with --view"), zip(*rounds, strict=True), strict=True):
        pooled = {key: np.concatenate([signals[key] for signals, _ in runs]) for key in runs[0][0]}
        spreads = (np.percentile(pooled[key], [50, 99, 100]) for key in ("wake_us", "compute_us"))
        rows.append(
            [
                name,
                *(" / ".join(f"{us:.1f}" for us in spread) for spread in spreads),
                f"{pooled['missed_deadlines'].sum():.0f} of {len(pooled['mode'])}",
                f"{sum(n_bytes for _, n_bytes in runs) / seconds / n_rounds / 1e3:.0f}",
            ]
        )
    title = f"The loop in µs, median / p99 / max, over {n_rounds} alternating runs of {seconds:g} s"
    write_table("view-timing", title, ["Case", "Lateness", "Compute", "Missed", "Sent, kB/s"], rows)


def long_log(folder: Path) -> None:
    hil.run_task(hil.load_rig("arm"), 10, fast=True, log=folder / "short.mcap")
    stretch_log(hil.Log(folder / "short.mcap"), path := folder / "hour.mcap", 3600)
    began_s = time.perf_counter()
    with subprocess.Popen(
        [*HIL, "view", str(path), "--port", "0", "--json"], stdout=subprocess.PIPE
    ) as viewer:
        seconds, opening_s = json.loads(viewer.stdout.readline())["seconds"], time.perf_counter() - began_s
        time.sleep(10)
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{viewer.pid}/status").read_text())[1]
        viewer.terminate()
    log, began_s = hil.Log(path), time.perf_counter()
    for start in np.random.default_rng(0).integers(log.n_cycles, size=100):
        log.cycles(start, start + 5 * round(log.rate_hz))
    row = [
        f"{seconds:.0f}",
        f"{opening_s:.1f}",
        f"{10 * (time.perf_counter() - began_s):.0f}",
        int(peak) // 1024,
    ]
    header = ["Log, s", "Until it is served, s", "Reading the plots' 5 s, ms", "Peak memory, MiB"]
    write_table("view-log", "hil view on a long log of the arm", header, [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        timing(Path(folder), options.seconds, options.rounds)
        long_log(Path(folder))


if __name__ == "__main__":
    main()
