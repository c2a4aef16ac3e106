"""Builds the Cython extensions. The metadata is in pyproject.toml."""

import os
import platform
from collections.abc import Iterator
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

ROOTS = {"lwpr_c": ".", "hil": ".", "hil_drivers": "drivers", "hil_calib": "calib"}
INCLUDE_PATH = sorted(set(ROOTS.values()))
# No flag here may break NaN checks or tie the build to this processor.
FLAGS = ["-O3", "-g0", "-fno-math-errno"]
FLAGS += os.environ.get("LWPR_HIL_EXTRA_FLAGS", "").split()  # Unlike CFLAGS, these override the above.
# The learner picks one of these at run time. Elsewhere than on x86-64 they are not built.
X86_ENGINES = {
    "lwpr_c.engine.avx2": ["-mavx2", "-mfma"],
    "lwpr_c.engine.avx512": ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"],
}
SHARED = "lwpr_c._cython"  # Cython's own support code, compiled once and not into every module.
CHECK_BOUNDS = os.environ.get("LWPR_HIL_CHECK_BOUNDS") == "1"


def extensions() -> Iterator[Extension]:
    include_dirs = [*INCLUDE_PATH, numpy.get_include()]
    for package, root in ROOTS.items():
        for source in sorted(Path(root, package).rglob("*.pyx")):
            name = ".".join(source.relative_to(root).with_suffix("").parts)
            if name not in X86_ENGINES or platform.machine() == "x86_64":
                flags = FLAGS + X86_ENGINES.get(name, [])
                yield Extension(name, [str(source)], include_dirs=include_dirs, extra_compile_args=flags)


if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(
        ext_modules=cythonize(
            [*extensions(), Extension(SHARED, ["build/cython/lwpr_c/_cython.c"], extra_compile_args=FLAGS)],
            shared_utility_qualified_name=SHARED,
            build_dir="build/cython",
            nthreads=os.cpu_count(),
            include_path=INCLUDE_PATH,
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECK_BOUNDS,
                "initializedcheck": CHECK_BOUNDS,
                "wraparound": False,
                "cdivision": True,
            },
        ),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
