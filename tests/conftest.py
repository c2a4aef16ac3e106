import importlib.util
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

import hil

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's recordings and models, which the project may not redistribute."""
    folder = Path(os.environ.get("LWPR_HIL_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"no recordings in {folder}; set LWPR_HIL_SHARED to their folder")
    return folder


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs hil in an empty folder. Returns its exit code and what it printed, parsed if that is JSON."""
    from hil_tools.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hil", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return stopped.value.code, json.loads(out) if "--json" in arguments else out + err

    return run


@pytest.fixture(scope="session")
def compile_cython(tmp_path_factory):
    """Build and import a .pyx file under tests/ against our .pxd files, as a user's code would be."""

    @cache
    def build(source):
        folder, name = tmp_path_factory.mktemp("native"), Path(source).stem
        shutil.copy(Path(__file__).parent / source, folder)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(hil.cython_paths()), "CFLAGS": "-O0"}
        command = [sys.executable, "-m", "Cython.Build.Cythonize", "--inplace", f"{name}.pyx"]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        spec = importlib.util.spec_from_file_location(name, next(folder.glob("*.so")))
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return build
