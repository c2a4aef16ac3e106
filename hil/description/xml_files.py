"""Turns a description's file into XML elements, expanding xacro on the way."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

MAX_MODEL_BYTES = 64 * 2**20  # Meshes are files of their own, so a description is far smaller.
XACRO_TIMEOUT_S = 30  # Published robots take a second or two; a macro that multiplies itself never ends.


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_MODEL_BYTES or not path.is_file():  # A device or a pipe may never end.
        raise ValueError(f"{path} is not a plain file of at most {MAX_MODEL_BYTES // 2**20} MiB")


def read_markup(path: Path) -> bytes:
    """A file's bytes without comments: published ones hold "--" or stand before the declaration, which XML forbids."""
    check_size(path)
    # Some exporters end with C's terminator.
    markup = re.sub(rb"(?<=</robot>)\s*\0\Z", b"", path.read_bytes())
    return re.sub(rb"(?s)<!--.*?(?:-->|\Z)", lambda comment: b"\n" * comment[0].count(b"\n"), markup)


def _refuse_entity(name: str, *_: object) -> None:
    raise ValueError(f"it declares the XML entity {name!r}; write out what that stands for")


def parse(markup: bytes) -> Element:
    """Prefixes stay part of names, because published files use ones that they never declare."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, _refuse_entity
    content = markup.lstrip()
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        line = error.lineno + markup.count(b"\n", 0, len(markup) - len(content))
        reason = f"{expat.ErrorString(error.code)} on line {line}"
        raise ValueError(f"it is not a valid MJCF or URDF file: {reason}") from None
    except LookupError as error:
        raise ValueError(f"it is not a valid MJCF or URDF file: {error}") from None
    return builder.close()


def inline_includes(element: Element, folder: Path, included: set[Path]) -> None:
    """Resolve MJCF's includes, which MuJoCo cannot find for a model given as text. Each file is taken once."""
    children: list[Element] = []
    for child in element:
        part = child
        if child.tag == "include":
            if (path := (folder / child.get("file", "")).resolve()) in included:
                raise ValueError(f"it includes {path} twice")
            included.add(path)
            part = parse(read_markup(path))
        inline_includes(part, folder, included)
        children += [child] if part is child else list(part)
    element[:] = children


def expand_xacro(path: Path) -> Element:
    command = [sys.executable, "-P", "-m", "hil.description.xacro_process", str(path.absolute())]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=XACRO_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise ValueError(f"xacro had not expanded it after {XACRO_TIMEOUT_S} s") from None
    if done.returncode:
        reason = (done.stdout or done.stderr).decode(errors="replace")
        raise ValueError(f"xacro cannot expand it: {' '.join(reason.split())}")
    return parse(done.stdout)
