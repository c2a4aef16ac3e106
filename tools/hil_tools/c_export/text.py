"""A program as C. Users' text reaches it only through `c_name`, `_comment` and `_string`."""

import re
import textwrap
import unicodedata
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hil_tools.c_export.program import Program

COLUMNS = 120
LONGEST_NAME = 40
LONGEST_STRING = 4095  # C99 promises no more.
# With its folder on the include path, NAME.h would hide the system's header of that name. These are the C
# standard's, and those that the common C and C++ libraries include in turn.
SYSTEM_HEADERS = """alloca assert complex ctype endian errno features fenv float ieeefp inttypes iso646 libintl limits
locale math memory newlib pthread reent sched semaphore setjmp signal stdalign stdarg stdatomic stdbool stddef stdint
stdio stdlib stdnoreturn string strings syscall tgmath threads time uchar unistd wchar wctype""".split()  # noqa: SIM905


def c_name(stem: str) -> str:
    """For the files, and for the start of every public name."""
    letters = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    name = "_".join(re.findall(r"[A-Za-z0-9]+", letters[:LONGEST_NAME])) or "model"
    return f"model_{name}" if name[0].isdigit() or name.lower() in SYSTEM_HEADERS else name


def header_text(program: Program, name: str) -> str:
    capitals = name.upper()
    sizes = {"INPUTS": program.n_inputs, "OUTPUTS": program.n_outputs, "JOINTS": len(program.joints)}
    return _paragraphs(
        _comment([_origin(), *program.remarks]),
        f"#ifndef {capitals}_EXPORTED_H\n#define {capitals}_EXPORTED_H",
        "\n".join(f"#define {capitals}_N_{what} {count}" for what, count in sizes.items() if count),
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        *_parts(program, name, ".h"),
        "#ifdef __cplusplus\n}\n#endif",
        "#endif",
    )


def source_text(program: Program, name: str) -> str:
    """Raises ValueError if a number does not fit in a float."""
    lines = [
        f"#define {key} {_numbers(key, np.array([value]))[0]}" for key, value in program.constants.items()
    ]
    if "N_INPUTS" in program.constants:
        calls = " ".join(f"DO({i})" for i in range(int(program.constants["N_INPUTS"])))
        lines.append("/* Written out, the innermost loops take little over half the instructions. */")
        lines.append(" \\\n    ".join(textwrap.wrap(f"#define EACH_INPUT(DO) {calls}", COLUMNS - 6)))
    names = "".join(f"    {_string(joint)},\n" for joint in program.joints)
    return _paragraphs(
        _comment([_origin()]),
        f'#include "{name}.h"\n\n#include <float.h>\n#include <math.h>',
        "\n".join(lines),
        names and f"const char *const {name}_joint_names[N_JOINTS] = {{\n{names}}};",
        *(_table(key, table) for key, table in program.tables.items()),
        *_parts(program, name, ".c"),
    )


def _origin() -> str:
    return f"A frozen model, written by hil export of lwpr-hil {version('lwpr-hil')}. It is C99, and needs only libm."


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text.strip() for text in texts if text) + "\n"


def _parts(program: Program, name: str, suffix: str) -> list[str]:
    texts = [
        (files(__package__) / "parts" / part).read_text() for part in program.parts if part.endswith(suffix)
    ]
    prefixes = {"NAME_": f"{name}_", "CAPITALS_": f"{name.upper()}_"}
    return [re.sub(r"\b(NAME|CAPITALS)_", lambda found: prefixes[found[0]], text) for text in texts]


def _comment(paragraphs: list[str]) -> str:
    """Without *, ? or a backslash, no text can end a comment, open another, or make a trigraph."""
    plain = (re.sub(r"[^A-Za-z0-9 .,:;'\"()\[\]/+=-]", "_", text) for text in paragraphs)
    lines = [line for text in plain for line in textwrap.wrap(text, COLUMNS - 6)]
    return "/* " + "\n   ".join(lines) + " */"


def _string(text: str) -> str:
    data = text.encode(errors="replace")[:LONGEST_STRING]
    return '"' + re.sub(rb"[^\w ./-]", lambda found: b"\\%03o" % found[0][0], data).decode() + '"'


def _numbers(name: str, values: NDArray[Any]) -> list[str]:
    if values.dtype.kind != "f":
        return [str(int(value)) for value in values.flat]
    limits = np.finfo(np.float32)
    if not np.all(np.abs(values) <= limits.max):
        raise ValueError(
            f"the model's {name.replace('_', ' ').lower()} is too large for single precision; "
            "train it on values in units that are nearer to 1"
        )
    # Compilers warn of a constant that rounds to zero. Each of the others has the fewest digits that give its float.
    singles = np.where(np.abs(values) < limits.tiny, 0, values).astype(np.float32)
    return [str(value) + "f" for value in singles.flat]


def _table(name: str, table: NDArray[Any]) -> str:
    if not len(table):  # C has no empty arrays.
        table = np.zeros((1, *table.shape[1:]), table.dtype)
    numbers, width = _numbers(name, table), table.shape[-1]
    rows = [numbers[start : start + width] for start in range(0, len(numbers), width)]
    per_line = 7  # A number takes up to 16 columns.
    texts = [
        ",\n     ".join(", ".join(row[i : i + per_line]) for i in range(0, width, per_line)) for row in rows
    ]
    body = f" {texts[0]}" if table.ndim == 1 else ",\n    ".join(f"{{{text}}}" for text in texts)
    kind, shape = "float" if table.dtype.kind == "f" else "int", "".join(f"[{n}]" for n in table.shape)
    return f"static const {kind} {name}{shape} = {{\n    {body}\n}};"
