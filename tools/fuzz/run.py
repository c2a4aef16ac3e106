"""Runs each target with one seed after another, inside the sanitised interpreter."""

import os
import sys
import time
from random import Random

import hil_drivers.device
import lwpr_c.model
from fuzz import can_targets, learner_targets, red_zones, sensor_targets


def abort(error: "sys.UnraisableHookArgs") -> None:
    """A failed bounds check in a function that cannot raise would otherwise only be printed."""
    sys.__unraisablehook__(error)
    os.abort()


def main(build_folder: str, seconds: float, least_cases: int, first_seed: int) -> None:
    for module in (hil_drivers.device, lwpr_c.model):
        if not module.__file__.startswith(build_folder):
            sys.exit(f"{module.__file__} is not the sanitised build")
    sys.unraisablehook = abort
    red_zones.install()
    for target in (*sensor_targets.TARGETS, *can_targets.TARGETS, *learner_targets.TARGETS):
        print(f"{target.__name__}: ", end="", flush=True)  # A sanitiser's report ends the process.
        seed, n_accepted = first_seed, 0
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s or seed < first_seed + least_cases:
            try:
                n_accepted += target(Random(seed))
            except Exception as error:
                error.add_note(f"in {target.__name__} with --seed {seed}")
                raise
            seed += 1
        print(f"{seed - first_seed} cases, {n_accepted} inputs accepted, nothing found")
        if n_accepted == 0:
            sys.exit("no input got past the parser's first checks")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
