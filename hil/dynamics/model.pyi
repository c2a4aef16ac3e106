from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import NDArray

from hil.dynamics.fields import Fields
from hil.dynamics.layout import Layout
from hil.dynamics.motion import Motion
from hil.dynamics.observer import Observer
from hil.dynamics.physics import Physics
from lwpr_c import LWPR

_Floats = NDArray[np.float64]

LONGEST_GAP_S: float
LARGEST_VALUE: float

class Model:
    is_learning: bool
    _layout: Layout
    _physics: Physics
    _fields: Fields | None
    _observer: Observer
    _measured: Motion
    _is_lent: bool
    _last_s: float
    def __init__(self, layout: Layout, lwpr: LWPR | None) -> None: ...
    n_samples: int
    @property
    def n_joints(self) -> int: ...
    @property
    def in_contact(self) -> bool: ...
    @property
    def n_payload_changes(self) -> int: ...
    def learn_one(
        self,
        time_s: float,
        position: _Floats,
        torque: _Floats,
        velocity: _Floats | None = None,
        acceleration: _Floats | None = None,
    ) -> None: ...
    def predict_one(
        self,
        motion: Motion,
        elapsed_s: float,
        position: _Floats,
        velocity: _Floats,
        acceleration: _Floats,
        torque: _Floats,
        deviation: _Floats | None = None,
    ) -> None: ...
    def _learn_rows(
        self,
        times_s: _Floats,
        positions: _Floats,
        torques: _Floats,
        velocities: _Floats | None,
        accelerations: _Floats | None,
    ) -> list[list[float]]: ...
    def _predict_rows(
        self,
        motion: Motion,
        elapsed_s: _Floats,
        positions: _Floats,
        velocities: _Floats,
        accelerations: _Floats,
        torques: _Floats,
        deviations: _Floats | None,
    ) -> None: ...
    def _spread_rows(
        self,
        motion: Motion,
        positions: _Floats,
        velocities: _Floats,
        accelerations: _Floats,
        variances: _Floats,
    ) -> None: ...
    def _announce(self, mass_kg: float, centre_m: _Floats | None) -> None: ...
    def _payload(self) -> list[float]: ...
    def _paused(self) -> AbstractContextManager[None]: ...
