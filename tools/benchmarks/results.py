"""Prints a benchmark's tables, and keeps them and its plots in benchmark-results/."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

FOLDER = Path(__file__).parents[2] / "benchmark-results"


def write_table(name: str, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table and save it as NAME.md."""
    lines = ["| " + " | ".join(map(str, cells)) + " |" for cells in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    text = "\n".join([f"**{title}**", "", *lines, ""])
    print(text, flush=True)
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.md").write_text(text, encoding="utf-8")


@contextmanager
def plot(name: str, n_panels: int = 1) -> Iterator[Any]:
    """Yield a row of Matplotlib axes, and save their figure as NAME.png."""
    figure = Figure(figsize=(max(6.5, 4.2 * n_panels), 4), layout="constrained")
    panels = figure.subplots(1, n_panels, squeeze=False)[0]
    yield panels
    for panel in panels:
        panel.grid(alpha=0.3)
    FOLDER.mkdir(exist_ok=True)
    figure.savefig(FOLDER / f"{name}.png", dpi=110)
