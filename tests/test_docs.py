"""The manual against the code: its examples, commands, links, tables and rig keys."""

import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import get_args

import pytest
import typer
from pydantic_core import to_jsonable_python

import hil
from hil.faults import EXPLANATIONS
from hil.head.calibration import Calibration
from hil.mock.settings import KINDS, MockJointSettings, MockSettings
from hil.tasks.task import TASKS
from hil_drivers.links import DRIVES, LINKS
from hil_drivers.mock.kinds import MOCK_SENSORS
from hil_drivers.sensors.settings import SENSORS
from hil_drivers.settings import Settings
from hil_tools.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REGISTRIES = {"links": LINKS, "drive": DRIVES, "sensors": SENSORS, "task": TASKS}

# The paragraph directly above a table.
CAPTION = re.compile(r"\*[^*].*[^*]\*", re.DOTALL)
# Above the caption of a table of keys: patterns for the places, as key_tables() names them, that have those keys.
KEYS_MARK = re.compile(r"<!-- keys: (.+) -->")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"^```.*?^```", "(code)", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def paragraphs(page):
    return re.split(r"\n\n+", prose(page).strip())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.name)
def test_toml_examples_parse(page):
    for block in blocks(page, "toml"):
        assert tomllib.loads(block)


def hil_commands(page):
    lines = "".join(blocks(page, "sh|console")).replace("\\\n", " ").splitlines()
    for text in [*lines, *re.findall(r"`([^`]+)`", prose(page))]:
        for part in re.split(r" (?:&&|\|) ", text.removeprefix("$ ")):
            if re.match(r"hil\s", part):
                yield shlex.split(part, comments=True)


def unknown_words(command, words):
    for word in words:
        if word.startswith("-") and not word[1:2].isdigit():
            options = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
            if word.partition("=")[0] not in {*options, "--help"}:
                yield word
        elif hasattr(command, "commands"):
            if word not in command.commands:
                yield word
                return
            command = command.commands[word]


@each_page
def test_commands_name_subcommands_and_options_that_exist(page):
    root = typer.main.get_command(app)
    wrong = [(words, word) for words in hil_commands(page) for word in unknown_words(root, words[1:])]
    assert wrong == []


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    def exists(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)) if not exists(link)] == []


@each_page
def test_every_table_has_a_caption(page):
    parts = paragraphs(page)
    bare = [
        part.splitlines()[0]
        for above, part in zip(["", *parts], parts, strict=False)
        if re.search(r"^\| *:?-", part, re.MULTILINE) and not (part[0] == "|" and CAPTION.fullmatch(above))
    ]
    assert bare == []


def tables_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return [annotation]
    return [table for argument in get_args(annotation) for table in tables_in(argument)]


def with_nested(place, table):
    yield PurePosixPath(place), table
    chosen_by_name = [registry.base for registry in REGISTRIES.values()]
    for key, field in table.model_fields.items():
        for nested in tables_in(field.annotation):
            if nested not in chosen_by_name:
                yield from with_nested(f"{place}/{key}", nested)


@pytest.fixture(scope="module")
def key_tables():
    """Every table of a rig or calibration file, by a place such as /rig/guard, /task/gaze or /sensors/imu/mock."""
    tops = {
        "/rig": hil.Rig,
        "/mock": MockSettings,
        "/rig/joints/mock": MockJointSettings,
        "/calibration": Calibration,
        **{f"/{group}/{name}": kinds[name] for group, kinds in REGISTRIES.items() for name in kinds.names},
        **{f"/sensors/{name}/mock": MOCK_SENSORS[name].table for name in MOCK_SENSORS.names},
    }
    return dict(pair for place, table in tops.items() for pair in with_nested(place, table))


def key_rows():
    """Each row of the marked tables, as its table's patterns, its key, and its default or None."""
    for parts in map(paragraphs, PAGES):
        for above, table in zip(parts, parts[2:], strict=False):
            if mark := KEYS_MARK.fullmatch(above):
                header, _, *rows = (re.split(r" *\| *", line)[1:-1] for line in table.splitlines())
                for row in rows:
                    key = re.fullmatch(r"`(?:\w+\.)*(\w+)`", row[0])
                    assert key, f"a row must begin with one key in code formatting: {row}"
                    yield mark[1].split(), key[1], dict(zip(header, row, strict=True)).get("Default")


@pytest.fixture(scope="module")
def documented(key_tables):
    """Each row's key and default, with the field that it describes in each place."""
    return [
        (
            key,
            default,
            {
                place: table.model_fields[key]
                for place, table in key_tables.items()
                if key in table.model_fields and any(map(place.match, patterns))
            },
        )
        for patterns, key, default in key_rows()
    ]


def test_every_key_has_a_row(key_tables, documented):
    keys = {place / key for place, table in key_tables.items() for key in table.model_fields}
    described = {place / key for key, _, fields in documented for place in fields}
    assert sorted(map(str, keys - described)) == []


def test_every_row_is_of_a_key_that_exists(documented):
    # The reader merges this one into the joints, so no schema has it.
    assert [key for key, _, fields in documented if not fields] == ["joint_defaults"]


def stated_value(cell):
    """None for words, such as "the middle of the range"."""
    text = re.sub(r"(?<=\d),(?=\d{3})", "", cell.strip("`").replace("−", "-"))
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    return None


def is_stated_rightly(cell, field):
    if field.is_required() or cell == "required":
        return field.is_required() and cell == "required"
    actual, stated = to_jsonable_python(field.get_default(call_default_factory=True)), stated_value(cell)
    if isinstance(actual, int | float):
        return stated == pytest.approx(actual, rel=2e-3)  # A thirtieth may be written 0.0333.
    return stated in (None, actual)


def test_stated_defaults_are_the_schemas(documented):
    wrong = [
        (str(place / key), cell, field.default)
        for key, cell, fields in documented
        for place, field in fields.items()
        # Where a registry reads the kind, the class's own default plays no part.
        if cell is not None and (key, cell) != ("kind", "required") and not is_stated_rightly(cell, field)
    ]
    assert wrong == []


def test_every_kind_fault_and_injection_is_documented():
    manual = "".join(map(prose, PAGES))
    kinds = [name for registry in REGISTRIES.values() for name in registry.names]
    names = [*kinds, *(fault.name.lower() for fault in EXPLANATIONS), *KINDS]
    assert [name for name in names if not re.search(rf'`"?{name}"?`', manual)] == []
