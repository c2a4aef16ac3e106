import re
from pathlib import Path

import pytest

import hil
from hil.faults import EXPLANATIONS
from hil.mock.settings import KINDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_rig_key_is_documented():
    schema = hil.Rig.model_json_schema()
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table.get("properties", ())}
    manual = "".join(page.read_text() for page in PAGES)
    assert sorted(key for key in keys if not re.search(rf"[`.\[ ]{key}[`\] ]", manual)) == []


def test_every_fault_and_injection_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    names = [*(fault.name.lower() for fault in EXPLANATIONS), *KINDS]
    assert [name for name in names if f"`{name}`" not in manual] == []
