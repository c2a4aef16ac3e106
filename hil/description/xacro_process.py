"""Expands the xacro file that is its argument to standard output, without letting the file run code.

xacro hands expressions to eval(), and its own check does not look inside lambdas or generators. Here they get
plain data and listed functions alone. That changes xacro's globals, which is one reason for a separate process.
"""

import ast
import resource
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import xacro
from xacro import substitution_args

from hil.description.packages import find_package, resolve
from hil.description.xml_files import check_size

# Ample for a real robot. An expression that multiplies a list must not take the computer down.
MAX_MEMORY_BYTES = 2**30
REFLECTION = ("type", "vars")  # Of the functions that xacro offers, these lead from data to the interpreter.
# Not str.format, which follows attributes of its arguments.
METHODS = {
    str: "count endswith find index isdigit join lower lstrip partition replace rfind rsplit rstrip split "
    "startswith strip title upper zfill",
    list: "append copy count extend index insert pop remove reverse sort",
    tuple: "count index",
    dict: "copy get items keys pop setdefault update values",
}


def _attribute(owner: object, name: str) -> object:
    """A namespace's or YAML table's entry, or a listed method."""
    if isinstance(owner, xacro.NameSpace):
        if name in owner:
            return owner[name]
    elif any(isinstance(owner, kind) and name in names.split() for kind, names in METHODS.items()):
        return getattr(owner, name)
    elif isinstance(owner, xacro.YamlDictWrapper):
        return owner[name]
    raise ValueError(f".{name} is unknown, or not allowed in a model file")


class _Confinement(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.Call:
        arguments = [self.visit(node.value), ast.Constant(node.attr)]
        return ast.Call(ast.Name("__attribute", ast.Load()), arguments, [])

    def visit_Name(self, node: ast.Name) -> ast.Name:
        if node.id.startswith("__"):
            raise ValueError(f"{node.id} is not allowed in a model file")
        return node


def _evaluate(expression: str, symbols: dict[str, Any], names: Mapping[str, Any] | None = None) -> object:
    tree = ast.fix_missing_locations(_Confinement().visit(ast.parse(expression.strip(), mode="eval")))
    symbols.update(__builtins__={"__attribute": _attribute})
    return eval(compile(tree, "<expression>", "eval"), symbols, names)


def _open(name: str) -> IO[bytes]:
    """Open a file for xacro, as bytes: XML and YAML name their own encodings."""
    check_size(Path(name))
    return Path(name).open("rb")


def _confine(description: Path) -> None:
    load_yaml, beside_file, warn = xacro.load_yaml, xacro.abs_filename_spec, xacro.warning

    def load_only_yaml(name: str) -> object:
        if Path(name).suffix.lower() not in (".yaml", ".yml", ".json"):  # Any text would parse as YAML.
            raise ValueError(f"load_yaml reads only .yaml, .yml and .json files, not {name}")
        return load_yaml(name)

    def find(name: str) -> str:
        try:
            return str(find_package(name, description))
        except ValueError:  # It may hold only meshes. Opening a file in it raises this again.
            return f"package://{name}"

    def refuse_empty_include(message: str) -> None:
        if "matched no files" in message:  # xacro would go on, and leave those links out.
            raise ValueError(message)
        warn(message)

    symbols = xacro._global_symbols
    for name in REFLECTION:
        dict.pop(symbols["python"], name)
    for table in (symbols, symbols["xacro"]):
        table.update(load_yaml=load_only_yaml)
    xacro.safe_eval = substitution_args.eval = _evaluate
    xacro.open, xacro.warning = _open, refuse_empty_include
    xacro.abs_filename_spec = lambda name: beside_file(resolve(name, description))
    substitution_args._eval_find = find
    xacro.substitution_args_context["filename"] = str(description)


def main(description: Path) -> int:
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    _confine(description)
    try:
        sys.stdout.buffer.write(xacro.process_file(str(description)).toxml("utf-8"))
    except Exception as error:  # An expression can raise anything.
        where = f" (in {xacro.filestack[-1]})" if len(xacro.filestack) > 1 else ""
        sys.stdout.buffer.write(f"{str(error) or type(error).__name__}{where}".encode(errors="replace"))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
