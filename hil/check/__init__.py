"""First contact: whether a rig's signs, scales and nodes are those of the machine. See docs/first-contact.md."""

from hil.check.evidence import Sighting
from hil.check.operator import Operator
from hil.check.report import CheckReport, Mistake, Verdict
from hil.check.run import check_rig

__all__ = ["CheckReport", "Mistake", "Operator", "Sighting", "Verdict", "check_rig"]
