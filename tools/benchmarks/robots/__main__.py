"""The experiments of Vijayakumar et al. 2001 on the mock humanoid and arm."""

import argparse
from concurrent.futures import ProcessPoolExecutor

from benchmarks.robots import arm, reach

SECTIONS = ("arm", "reach", "compute")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.robots", description=__doc__)
    parser.add_argument("--only", choices=SECTIONS, action="append", help="run this section alone")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--jobs", type=int, help="processes for the virtual clock; one for each core if left out"
    )
    parser.add_argument("--babble-s", type=float, default=600)
    parser.add_argument(
        "--compute-s", type=float, default=20, help="how long the run on the real clock lasts"
    )
    parser.add_argument("--priority", type=int, default=80, help="of that run; 0 for none")
    options = parser.parse_args()
    sections, model = options.only or SECTIONS, None
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ProcessPoolExecutor(options.jobs) as pool:
        if "arm" in sections:
            arm.experiments(pool, seeds)
        if "reach" in sections:
            model = reach.experiments(pool, seeds, options.babble_s)
    if "compute" in sections:
        reach.real_time(model, options.compute_s, options.priority)


if __name__ == "__main__":
    main()
