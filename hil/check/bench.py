"""A rig that is open with the probe in place of the guard, and the trials that run on it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hil.assembly import Assembly, make_connections, make_context, make_joints, make_loop
from hil.backend import Backend
from hil.check.probe import PLAN, STATE, Ending, Phase, Probe
from hil.core.axes import Array
from hil.core.estimator import Estimator
from hil.log.rows import Rows
from hil.log.tape import Tape
from hil.rig.schema import Rig
from hil.robot import Robot
from hil.tasks.learner import LearnerSettings
from hil.tasks.task import TASKS
from hil_drivers.cycle import Fault

NUMBER, PHASE, ENDING, LEVEL, BIAS, DITHER = map(
    STATE.index, ("number", "phase", "ending", "level", "bias", "dither")
)
LONGEST_TRIAL_S = 60  # Only a loop that has stopped takes so long.
MOCK_RESTS_S = 5.0  # An arm without brakes has sunk onto its stops long before anybody checks it.


@dataclass(frozen=True)
class Trial:
    """What one joint did while its drive was on. Arrays have a value for each cycle."""

    ending: Ending
    rows: Rows
    joint: int
    says_active: bool | None = None  # What its drive answered when it was asked after a silence.

    def __getitem__(self, name: str) -> Array:
        return self.rows[name][:, self.joint]

    @property
    def state(self) -> Array:
        return self.rows["probe_state"]

    @property
    def window(self) -> Array:
        return np.array([self["probe_lowest"][0], self["probe_highest"][0]])

    def during(self, phase: Phase) -> "Trial":
        return Trial(self.ending, self.rows.where(self.state[:, PHASE] == phase), self.joint)

    def last(self, seconds: float) -> "Trial":
        times_s = self.rows["time_s"]
        return Trial(self.ending, self.rows.where(times_s > times_s.max(initial=0) - seconds), self.joint)


def _assemble(rig: Rig, backend: Backend, *, seed: int, **_: object) -> Assembly:
    """The task is there for the log's sake. The loop never leaves its stopped modes, so it is never called."""
    joints = make_joints(rig)
    connections = make_connections(rig, joints, backend)
    task = rig.task.build(make_context(rig, joints, seed))
    estimator = Estimator(joints, rig.limits(), rig.guard)
    observers = backend.loop_parts(task)[1]
    probe = Probe(estimator, rig.guard, backend.clock)
    loop = make_loop(rig, joints, backend, connections, estimator, probe, [], observers)
    return Assembly(loop, task, connections, [])


def _plain(rig: Rig) -> Rig:
    """The rig with the plainest task, and on the mock at rest."""
    mock = {"rested_s": 0 if all(joint.holds_when_disabled for joint in rig.joints) else MOCK_RESTS_S}
    task, learner = TASKS["sweep"](kind="sweep"), LearnerSettings(name="none")
    return rig.model_copy(update={"task": task, "learner": learner, "mock": mock | rig.mock})


class Bench(Robot):
    def __init__(self, rig: Rig, **options: Any) -> None:
        self._tape = Tape()
        super().__init__(_plain(rig), listeners=[self._tape, *options.pop("listeners", ())], **options)
        self._open = partial(self._open, assemble=_assemble)
        self._n_trials = 0

    def _take(self) -> Rows:
        self.session.recorder.catch_up()
        return self._tape.take()

    def watch(self, seconds: float) -> Rows:
        """The cycles of the next while, in which every drive is disabled."""
        start_s = self.time_s
        self.wait(seconds)
        rows = self._take()
        return rows.where(rows["time_s"] > start_s)

    def run(self, joint: int, windows: Array, **plan: float) -> Trial:
        """`windows` has the lowest and highest reading of every joint. The plan's fields are in probe.pyx."""
        self._n_trials += 1
        plan |= {"number": self._n_trials, "joint": joint}
        lowest, highest = windows.T
        self.session.post(
            probe=[plan.get(key, 0) for key in PLAN], probe_lowest=lowest, probe_highest=highest
        )
        self._let_pass(
            lambda now: now["probe_state"][NUMBER] == self._n_trials and now["probe_state"][ENDING],
            LONGEST_TRIAL_S,
        )
        rows = self._take()
        rows = rows.where(rows["probe_state"][:, NUMBER] == self._n_trials)
        n_cycles = np.count_nonzero(rows["probe_state"][:, ENDING] == Ending.RUNNING) + 1
        ending, says_active = Ending(int(self.read("probe_state")[ENDING])), None
        if (rows["probe_state"][:, PHASE] == Phase.LISTENING).any():
            try:
                says_active = self.session.is_active(self.rig.joint_names[joint])
            finally:
                self.recover()
        self._raise_fault()
        return Trial(ending, rows.where(slice(n_cycles)), joint, says_active)

    def recover(self) -> None:
        """Clear a fault, once the drives are off. One that ends the program stays."""
        self._let_pass(lambda now: not now["drive_active"].any(), self.rig.guard.watchdog_s)
        if self.read("fault") in (Fault.INTERRUPTED, Fault.TERMINATED, Fault.LISTENER_FAILED):
            self._raise_fault()
        self.reset()
