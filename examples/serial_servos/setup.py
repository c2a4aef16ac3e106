from Cython.Build import cythonize
from setuptools import setup

import hil

setup(
    ext_modules=cythonize(
        "serial_servos/**/*.pyx", include_path=[".", *hil.cython_paths()], build_dir="build", language_level=3
    )
)
