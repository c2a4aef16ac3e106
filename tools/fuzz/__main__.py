"""Builds a sanitised copy of the drivers and the learner in a temporary folder and runs every target against it."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lwpr_c import instruction_sets

PROJECT = Path(__file__).parents[2]
# Python's own flags define signed overflow away, which would hide it from the sanitiser.
SANITISE = "-fsanitize=address,undefined,float-cast-overflow "
SANITISE += "-fno-sanitize-recover=all -fno-omit-frame-pointer -fno-wrapv"
# Lighter optimisation builds faster, and a report needs line numbers.
DEBUG = "-O1 -g1"
PACKAGES = ("drivers/hil_drivers", "lwpr_c")


def build(folder: Path) -> None:
    """Leave the packages, compiled, in folder/site."""
    source, site = folder / "source", folder / "site"
    skipped = shutil.ignore_patterns("*.so", "__pycache__", "mock")
    for package in PACKAGES:
        shutil.copytree(PROJECT / package, source / package, ignore=skipped)
        shutil.copytree(source / package, site / Path(package).name)
    for engine in {"avx2", "avx512"} - set(instruction_sets()):
        (source / "lwpr_c" / "engine" / f"{engine}.pyx").unlink()
    shutil.copy(PROJECT / "setup.py", source)
    flags = {"LWPR_HIL_EXTRA_FLAGS": f"{SANITISE} {DEBUG}", "LDFLAGS": SANITISE, "LWPR_HIL_CHECK_BOUNDS": "1"}
    command = [sys.executable, "setup.py", "--quiet", "build_ext", "--build-lib", str(site)]
    subprocess.run(command, cwd=source, env=os.environ | flags, check=True, stdout=subprocess.DEVNULL)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--cases", type=int, default=1, help="the fewest for each target, however long they take"
    )
    options = parser.parse_args()
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        print("Building with AddressSanitizer and UndefinedBehaviorSanitizer", file=sys.stderr)
        build(Path(folder))
        environment = {
            "LD_PRELOAD": runtime,
            "ASAN_OPTIONS": "detect_leaks=0",  # The interpreter leaks at exit on purpose.
            "PYTHONMALLOC": "malloc",  # Its own pools have no red zones.
            "PYTHONPATH": os.pathsep.join([f"{folder}/site", str(PROJECT / "tools")]),
        }
        command = [sys.executable, "-m", "fuzz.run", folder]
        command += map(str, (options.seconds, options.cases, options.seed))
        return subprocess.run(command, cwd=folder, env=os.environ | environment).returncode


if __name__ == "__main__":
    sys.exit(main())
