"""The `mock_robot` fixture, which pytest finds wherever lwpr-hil is installed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from hil import Rig, Robot


@pytest.fixture
def mock_robot() -> Iterator[Callable[..., Robot]]:
    """Call it with a rig and Robot's keywords to get an open robot: always the mock, on the virtual clock."""
    import hil

    with ExitStack() as robots:

        def open_robot(rig: Rig | Path | str = "arm", **options: Any) -> Robot:
            loaded = rig if isinstance(rig, hil.Rig) else hil.load_rig(rig)
            return robots.enter_context(hil.Robot(loaded.mocked(), fast=True, **options))

        yield open_robot
