"""What mypy.stubtest cannot see: a compiled class shows (*args, **kwargs) in place of its constructor's parameters."""

import ast
import re
from pathlib import Path

import hil
import hil_calib
import hil_drivers


def compiled_constructors(source):
    """Each class's parameters, with "=" after those that have a default."""
    found = {}
    for block in re.split(r"^(?=\S)", source, flags=re.MULTILINE):
        name = re.match(r"cdef class (\w+)", block)
        if name and (constructor := re.search(r"def __init__\((.*?)\):\n", block, re.DOTALL)):
            parts = (
                part.partition("=") for part in re.sub(r"\[.*?\]| not None", "", constructor[1]).split(",")
            )
            found[name[1]] = [typed.split()[-1] + equals for typed, equals, _ in parts if typed.strip()]
    return found


def stubbed_constructors(stub):
    found = {}
    for owner in ast.parse(stub).body:
        for method in owner.body if isinstance(owner, ast.ClassDef) else ():
            if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                for parameter in (*method.args.args, *method.args.kwonlyargs):
                    parameter.annotation = None
                found[owner.name] = re.sub(r"=[^,]*", "=", ast.unparse(method.args)).split(", ")
    return found


def test_each_stub_has_its_constructors_parameters():
    folders = [Path(package.__file__).parent for package in (hil, hil_calib, hil_drivers)]
    sources = [source for folder in folders for source in folder.rglob("*.pyx")]
    compiled = {source: compiled_constructors(source.read_text()) for source in sources}
    assert any(compiled.values())
    for source, constructors in compiled.items():
        assert stubbed_constructors(source.with_suffix(".pyi").read_text()) == constructors, source
