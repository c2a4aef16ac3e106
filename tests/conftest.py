import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

import hil

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")
# A script's background job starts with SIGINT ignored, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def seed_list(text):
    return [int(each) for each in text.split(",")]


def pytest_addoption(parser):
    parser.addoption(
        "--seeds",
        type=seed_list,
        action="extend",
        metavar="N,N,...",
        help="run each test that takes the seed fixture once for each of these (default: 0)",
    )


def pytest_generate_tests(metafunc):
    marked = (mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    has_own_seeds = any("seed" in names for names in marked)
    seeds = metafunc.config.getoption("seeds")
    if seeds and "seed" in metafunc.fixturenames and not has_own_seeds:
        metafunc.parametrize("seed", seeds, indirect=True, scope="session", ids="seed{}".format)


@pytest.fixture(scope="session")
def seed(request):
    """The source of a statistical test's randomness. Such a test must pass whatever --seeds gives it."""
    return getattr(request, "param", 0)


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
