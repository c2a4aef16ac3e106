import argparse
import os
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import learner
from benchmarks.learner import accuracy, cross, line, scaling, speed, static
from benchmarks.learner.options import Options
from benchmarks.results import FOLDER

SECTIONS = {
    "accuracy": accuracy,
    "line": line,
    "cross": cross,
    "speed": speed,
    "static": static,
    "scaling": scaling,
}
NEED_RECORDINGS = {"accuracy", "line", "speed", "static"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learner", description=learner.__doc__)
    parser.add_argument("--reference", type=Path, metavar="PATH_TO_SO", help="the reference LWPR library")
    parser.add_argument("--only", choices=SECTIONS, action="append", help="run this section alone")
    parser.add_argument("--search", action="store_true", help="search the peers' grids again (hours)")
    shared = Path(os.environ.get("LWPR_HIL_SHARED", FOLDER.parents[1] / "shared"))
    parser.add_argument("--data", type=Path, default=shared / "data", help="the folder of recordings")
    arguments = parser.parse_args()
    if arguments.reference and not arguments.reference.is_file():
        parser.error(f"there is no file {arguments.reference}")
    if not arguments.reference:
        print("Without --reference, the reference library's figures are left out.\n")

    options = Options(arguments.data, arguments.reference, arguments.search)
    with threadpool_limits(1):
        for name in arguments.only or SECTIONS:
            if name in NEED_RECORDINGS and not options.data.is_dir():
                print(f"Skipping {name}: there are no recordings in {options.data} (see --data).\n")
            else:
                SECTIONS[name].run(options)
    print(f"Tables and plots are in {FOLDER}")


main()
