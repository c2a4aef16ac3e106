"""Runs import-linter, which reads only Python, on a copy in which each Cython module is its list of imports."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ["hil", "lwpr_c", "calib/hil_calib", "drivers/hil_drivers", "tools/hil_tools"]
IMPORT = re.compile(r"^\s*(from [\w.]+ c?import (?:\([^)]*\)|.*)|c?import [\w.]+)", re.MULTILINE)


def as_python(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    if source.suffix == ".py":
        return text
    return "".join(line.replace("cimport ", "import ") + "\n" for line in IMPORT.findall(text))


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        for package in (ROOT / name for name in PACKAGES):
            for source in (*package.rglob("*.py"), *package.rglob("*.pyx"), *package.rglob("*.px[di]")):
                copy = Path(folder, source.relative_to(package.parent)).with_suffix(".py")
                copy.parent.mkdir(parents=True, exist_ok=True)
                with copy.open("a", encoding="utf-8") as file:
                    file.write(as_python(source))
        linter = Path(sys.executable).with_name("lint-imports")
        shutil.copy(ROOT / "pyproject.toml", folder)
        command = [linter, "--no-cache", "--no-logo"]
        return subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": folder}).returncode


if __name__ == "__main__":
    sys.exit(main())
