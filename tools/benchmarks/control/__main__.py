"""Control from Python: python -m benchmarks.control PART [RIG ...] [--seeds FIRST END]

Every run is on the virtual clock. A rig is a built-in one, perhaps with +geared, or ur10e or kuka_lwr4, whose URDFs
are looked for in LWPR_HIL_SHARED.
"""

import argparse

from benchmarks.control.guiding import guiding
from benchmarks.control.hand import moves, springs
from benchmarks.control.targets import rivals, targets

PARTS = {part.__name__: part for part in (targets, rivals, moves, springs, guiding)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("rigs", nargs="*", default=["arm", "arm+geared", "ur10e"])
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 101), metavar=("FIRST", "END"))
    options = parser.parse_args()
    part = PARTS[options.part]
    print(f"| Rig | {part.__doc__} |\n|" + "---|" * (2 + str(part.__doc__).count("|")))
    for name in options.rigs:
        for row in part(name, range(*options.seeds)):
            print(f"| {name.replace('+', ', ')} | {' | '.join(row)} |", flush=True)


main()
