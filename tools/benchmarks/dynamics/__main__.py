import argparse
import os
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import dynamics
from benchmarks.dynamics import accuracy, cost, exported
from benchmarks.results import FOLDER

SECTIONS = {
    "errors": accuracy.run_errors,
    "coverage": accuracy.run_coverage,
    "payload": accuracy.run_payload,
    "contacts": accuracy.run_contacts,
    "streams": accuracy.run_streams,
    "urdf": exported.run,
    "cost": cost.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dynamics", description=dynamics.__doc__)
    parser.add_argument("--only", choices=SECTIONS, action="append", help="run this section alone")
    shared = Path(os.environ.get("LWPR_HIL_SHARED", FOLDER.parents[1] / "shared"))
    parser.add_argument("--shared", type=Path, default=shared, help="the folder that holds robots/ and data/")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.only or SECTIONS:
            if name != "cost" and not (arguments.shared / "robots").is_dir():
                print(f"Skipping {name}: there are no recordings in {arguments.shared} (see --shared).\n")
            else:
                SECTIONS[name](arguments.shared)
    print(f"Tables are in {FOLDER}")


main()
