"""Brings the tables of an older rig file up to the present format. What is malformed is left for the schema."""

from collections.abc import Mapping
from typing import Any


def migrate(data: Mapping[str, Any]) -> dict[str, Any]:
    tables = dict(data)
    if tables["format"] == 1:
        tables["format"] = 2
        if isinstance(tables.get("sensors"), list | tuple):
            tables["sensors"] = [_with_own_cameras(sensor) for sensor in tables["sensors"]]
    return tables


def _with_own_cameras(sensor: Any) -> object:
    """In format 1 the mock's keys, with these defaults, were also the calibration of real cameras."""
    match sensor:
        case {"kind": "vision", "mock": {"eyes": [left, right], **mock}}:
            lens = {
                "pixels_per_rad": mock.get("pixels_per_rad", 100.0),
                "distortion": mock.get("distortion", 0.15),
            }
            return {"cameras": {"bodies": [left, right], **lens}, **sensor}
    return sensor
