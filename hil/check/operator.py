"""The person at the robot."""

from hil.check.evidence import Sighting


class Operator:
    """Subclass it to be asked. This one allows everything and sees nothing.

    Attributes
    ----------
    is_watching : bool
        Whether each joint is moved far enough to be seen, for `observe`.
    """

    is_watching = False

    def allow(self, joint: str, action: str) -> bool:
        """Called before each thing that moves, with a sentence that describes it. Every drive is disabled."""
        return True

    def observe(self, joint: str, positive: str) -> Sighting | None:
        """What moved just now, or None if unsure. `positive` describes the joint's positive direction."""
        return None
