"""The class that scripts use, with its gains, its model and the mock."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hil.models import Model
from hil.robot.yielding import Yielding


class Robot(Yielding):
    """A rig under a script's control.

    Open it in a `with` block. Nothing moves before arm(), and leaving the block stops and disables it.

    Parameters
    ----------
    rig : Rig, str or path
        A built-in rig's name, a rig file, or the result of `hil.load_rig`.
    fast : bool, default False
        Run the mock on the virtual clock, on which time passes only inside the methods that wait.
    seed : int, default 0
        Of the task's motion and the mock's noise.
    model : lwpr_c.LWPR or hil.Dynamics, optional
        A model to go on from. It learns in place.
    log : path, optional
        An MCAP file for every cycle. An earlier log of that name is renamed.
    checkpoint : path, optional
        A file to which the model is saved while it learns. It replaces no earlier file.
    controller : callable, optional
        Called with the joints and the rig, it returns a compiled `Controller`, which takes the place of the
        built-in feedback and learner.
    listeners : sequence of callables
        Each gets every cycle, in blocks by signal name, on the recorder's thread. One that raises stops the robot.
    allow_motion : bool, default False
        Let real hardware be armed.
    allow_non_realtime : bool, default False
        Let real hardware run without real-time scheduling and locked memory.

    Attributes
    ----------
    rig : Rig
    mode : Mode
    fault : FaultReport or None
        The fault that has latched, until reset().
    live_joints : list of str
        The joints whose drives are on.
    time_s : float
        On the loop's clock.
    """

    def set_gains(self, *, kp: ArrayLike | None = None, kd: ArrayLike | None = None) -> None:
        gains = {name: np.asarray(gain, float) for name, gain in (("kp", kp), ("kd", kd)) if gain is not None}
        for name, values in gains.items():
            if values.shape != (len(self.rig.joints),) or not np.all((values >= 0) & (values < np.inf)):
                raise ValueError(f"{name} must be {len(self.rig.joints)} finite numbers, none negative")
        if gains:
            self._require_open().post(**gains)

    def set_learning(self, is_on: bool) -> None:
        """With learning off, the model goes on predicting as it stands."""
        if "learning" not in self.signals():
            raise ValueError("this robot runs without a model that learns")
        self._require_open().post(learning=float(is_on))

    def announce_payload(self, mass_kg: float, centre_m: ArrayLike | None = None) -> None:
        """From now on the hand carries this, in place of any earlier payload. The model must be a hil.Dynamics.

        The centre is from the model's hand, along the axes of the hand's body. Learning refines both.
        """
        session = self._require_open()
        session.post(**session.task.announcement(self.signals(), mass_kg, centre_m))
        session.await_cycles()

    def snapshot(self) -> Model:
        """A copy of the model. The loop goes on, and at most skips learning while it is copied."""
        if self.session.task.model is None:
            raise ValueError("this robot runs without a model that learns")
        return self.session.task.model.copy()

    def inject(self, kind: str, target: str = "host", **details: Any) -> None:
        """Make the mock misbehave. `details` are at_s (from now), duration_s and amount."""
        self.session.backend.inject({"kind": kind, "target": target, **details})
