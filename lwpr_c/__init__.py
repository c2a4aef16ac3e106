"""Locally weighted regression in fixed memory."""

from lwpr_c.engine import instruction_sets
from lwpr_c.loading import from_bytes, load
from lwpr_c.model import LWPR
from lwpr_c.settings import LWPRSettings
from lwpr_c.views import Fields, Support

__all__ = ["LWPR", "Fields", "LWPRSettings", "Support", "from_bytes", "instruction_sets", "load"]
