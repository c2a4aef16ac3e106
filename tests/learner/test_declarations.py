"""What is declared in one place agrees with all that follows from it."""

import ast
import dataclasses
import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import lwpr_c
from lwpr_c import arrays, generate, layout, settings
from lwpr_c.sklearn import LWPRRegressor

MANUAL = Path(__file__).parents[2] / "docs" / "learner.md"
KEYWORDS = set(lwpr_c.LWPRSettings.__annotations__)


def documented(cls, section):
    """The entries of one section of a NumPy-style docstring: each name's type and default."""
    text = re.search(rf"^{section}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(cls), re.MULTILINE | re.DOTALL)[1]
    return dict(re.findall(r"^(\w+) : (.*)", text, re.MULTILINE))


def test_the_generated_declarations_are_up_to_date():
    assert generate.TARGET.read_text() == generate.source(), "run python -m lwpr_c.generate"


@pytest.mark.parametrize("table", ["FIELD", "REGION", "MODEL", "RECORDS", "SCRATCH"])
def test_an_array_that_the_engine_knows_cannot_go_missing(table, monkeypatch):
    *kept, dropped = getattr(arrays, table)
    monkeypatch.setattr(arrays, table, tuple(kept))
    with pytest.raises((KeyError, ValueError), match=dropped.name):
        lwpr_c.LWPR(2, 1)


def test_an_array_that_a_model_lacks_points_to_no_other():
    arena = lwpr_c.LWPR(2, 1, local="pls")._arena
    assert arena.field.offsets["moments"] == layout.ABSENT > layout.MAX_BYTES
    assert arena.model.addresses(arena.memory)["trend_origin"] == 0


def test_the_typed_keywords_are_the_settings():
    stored = {field.name for field in dataclasses.fields(settings.Settings)}
    assert stored - {"n_inputs", "n_outputs"} | {"width"} == KEYWORDS
    for kind, checked in ((int, settings.COUNTS), (float, settings.RANGES)):
        typed = {name for name, each in settings.KEYWORDS.items() if each in (kind, kind | None)}
        assert typed == set(checked) - {"n_inputs", "n_outputs"}


def test_the_manual_has_a_row_for_each_setting():
    tables = re.findall(r"^\| Setting \|.*?\n\n", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
    first_cells = "".join(re.findall(r"^\|([^|]*)", "".join(tables), re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == KEYWORDS | {"isa"}


def test_the_docstring_gives_each_setting_with_its_default_and_choices():
    entries = documented(lwpr_c.LWPR, "Parameters")
    assert set(entries) == KEYWORDS | {"n_inputs", "n_outputs", "isa"}
    for name in KEYWORDS:
        default = entries[name].partition(", default ")[2]
        assert (ast.literal_eval(default) if default else None) == getattr(settings.Settings, name, None), (
            name
        )
    for name, choices in settings.CHOICES.items():
        assert ast.literal_eval(entries[name].partition("}")[0] + "}") == set(choices)


def test_the_docstrings_example_runs():
    names = {"np": np, "LWPR": lwpr_c.LWPR}
    example = doctest.DocTestParser().get_doctest(lwpr_c.LWPR.__doc__, names, "LWPR", None, None)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 4)


def test_the_other_public_classes_have_their_references():
    assert set(documented(LWPRRegressor, "Parameters")) == set(LWPRRegressor().get_params())
    for cls in (lwpr_c.Fields, lwpr_c.Support):
        assert tuple(documented(cls, "Attributes")) == cls._fields
