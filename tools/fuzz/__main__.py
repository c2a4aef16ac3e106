"""Builds a sanitised copy of the drivers in a temporary folder and runs every target against it."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).parents[2]
# Python's own flags define signed overflow away, which would hide it from the sanitiser.
SANITISE = "-fsanitize=address,undefined,float-cast-overflow "
SANITISE += "-fno-sanitize-recover=all -fno-omit-frame-pointer -fno-wrapv"


def build(folder: Path) -> None:
    shutil.copytree(PROJECT / "drivers", folder / "drivers", ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(PROJECT / "setup.py", folder)
    flags = {"CFLAGS": SANITISE, "LDFLAGS": SANITISE, "LWPR_HIL_CHECK_BOUNDS": "1"}
    command = [sys.executable, "setup.py", "--quiet", "build_ext", "--build-lib", "drivers"]
    subprocess.run(command, cwd=folder, env=os.environ | flags, check=True, stdout=subprocess.DEVNULL)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        print("Building with AddressSanitizer and UndefinedBehaviorSanitizer", file=sys.stderr)
        build(Path(folder))
        environment = {
            "LD_PRELOAD": runtime,
            "ASAN_OPTIONS": "detect_leaks=0",  # The interpreter leaks at exit on purpose.
            "PYTHONMALLOC": "malloc",  # Its own pools have no red zones.
            "PYTHONPATH": os.pathsep.join([f"{folder}/drivers", str(PROJECT / "tools")]),
        }
        command = [sys.executable, "-m", "fuzz.run", folder, str(options.seconds), str(options.seed)]
        return subprocess.run(command, cwd=folder, env=os.environ | environment).returncode


if __name__ == "__main__":
    sys.exit(main())
