"""No cycle calls the allocator: not in any built-in rig, and not in a fault or a reset."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hil.rig_files import built_in_rigs

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent

# Each has a rig, its learner table, and whether the clock is virtual. On that clock the mock is counted too.
RUNS = {
    **{name: (name, {}, True) for name in built_in_rigs()},
    "arm, real clock": ("arm", {}, False),
    "arm, rls": ("arm", {"name": "rls"}, True),
    "arm, pls": ("arm", {"name": "pls"}, True),
    "arm, residual": ("arm", {"residual": True}, True),
    "arm, nominal": ("arm", {"name": "nominal"}, True),
    "arm, rigid-body": ("arm", {"name": "rigid-body"}, True),
    "arm, Dynamics": ("arm", {}, True),
    **{name: (f"../../vendor_drives/{name}", {}, True) for name in ("makers_classic", "makers_two_buses")},
    "arm, live targets and yielding": ("arm", {}, True),
    "gaze, linear": ("gaze", {"name": "linear"}, True),
    "reach, analytic": ("reach", {"name": "analytic"}, True),
}


@pytest.fixture(scope="module")
def counts(tmp_path_factory, compile_cython):
    library = tmp_path_factory.mktemp("allocations") / "count.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "count_allocations.c"], check=True)
    folders = (HERE.parent, Path(compile_cython("loop/rogue.pyx").__file__).parent)
    environment = os.environ | {
        "LD_PRELOAD": str(library),
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
    }
    command = [sys.executable, "-P", HERE / "count_allocations.py", json.dumps(RUNS)]
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize("run", RUNS)
def test_cycles_make_no_allocation(counts, run):
    assert counts[run]["allocations"] == 0
    assert {"ARMING", "RUNNING", "FAULTED", "STOPPING"} <= set(counts[run]["modes"])
    assert counts[run]["samples_learned"] != 0  # None where nothing learns.


@pytest.mark.parametrize("clock", ["virtual", "real"])
def test_the_counter_sees_a_controller_that_allocates(counts, clock):
    assert counts[f"rogue, {clock} clock"]["allocations"] > 0
