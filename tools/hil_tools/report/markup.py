"""Builds the page as a tree, so that no text from a log can ever become markup."""

import base64
import io
import math
import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring

from matplotlib.figure import Figure

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2933; background: #fff; max-width: 1120px;
  margin: 0 auto; padding: 1em 1.5em 4em; }
h1 { margin-bottom: .2em; overflow-wrap: anywhere; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #cbd2d9; }
h3 { overflow-wrap: anywhere; }
nav a { margin-right: 1.2em; color: #1d4ed8; white-space: nowrap; }
img { width: 100%; }
.scroll { overflow-x: auto; margin: 1em 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25em .7em; text-align: right; vertical-align: top; border-bottom: 1px solid #e4e7eb; }
th { background: #f5f7fa; vertical-align: bottom; }
th:first-child, td:first-child, .words th, .words td { text-align: left; }
.numbers td { white-space: nowrap; }
.words td { overflow-wrap: anywhere; }
.words td:first-child { white-space: nowrap; color: #52606d; }
.alert { background: #fef2f2; border-left: 4px solid #b91c1c; padding: .6em 1em; overflow-wrap: anywhere; }
strong { color: #b91c1c; }
summary { cursor: pointer; }
"""
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def tag(kind: str, /, *content: Element | str, **attributes: str) -> Element:
    """Text comes before any elements. Write class_ for class."""
    element = Element(kind, {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()})
    element.text = "".join(part for part in content if isinstance(part, str))
    element.extend([part for part in content if not isinstance(part, str)])
    return element


def number(value: float | None, unit: str = "") -> str:
    """Three significant digits, or all of the whole ones."""
    if value is None or math.isnan(value):
        return "–"
    is_whole = 100 <= abs(value) < 1e12 or (abs(value) < 100 and value == int(value))
    return f"{value:{',.0f' if is_whole else '#.3g'}} {unit}".strip()


def table(header: Sequence[str], rows: Iterable[Sequence[Element | str]], style: str = "numbers") -> Element:
    lines = [tag("tr", *(tag("th", title) for title in header))] if header else []
    lines += [tag("tr", *(tag("td", cell) for cell in cells)) for cells in rows]
    return tag("div", tag("table", *lines, class_=style), class_="scroll")


def image(figure: Figure, description: str) -> Element:
    drawing = io.StringIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    svg = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", drawing.getvalue())  # XML has no way to write these.
    return tag(
        "img",
        src=f"data:image/svg+xml;base64,{base64.b64encode(svg.encode(errors='replace')).decode()}",
        alt=description,
    )


def document(title: str, body: Iterable[Element]) -> bytes:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", STYLE),
    )
    text = tostring(tag("html", head, tag("body", *body), lang="en"), encoding="unicode", method="html")
    return f"<!DOCTYPE html>\n{text}\n".encode(errors="replace")
