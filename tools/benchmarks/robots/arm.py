"""The experiment of Vijayakumar et al. 2001, §3.1.2, with more rivals, and a payload."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np

from benchmarks.results import plot, write_table
from benchmarks.robots.figures import HAND, Array, error_mm, errors_mm, last, spread
from hil import Robot, load_rig
from hil.log.rows import Rows
from hil.log.tape import Tape
from hil.tasks.motions import PIECE_S
from hil.tasks.tracking.figure_eight import FigureEightTask

RATE_HZ = 480  # The rig's own.
STOPS_S = (10, 20, 30, 60)
TEST = FigureEightTask(frequency_hz=2, drift=0)
TEST_PIECES = 2  # The first has the ramp, and the second is scored.
REJOIN_S = 0.25  # From rest to the speed at which the pattern was left.
PAYLOAD_KG = 1.0  # It doubles the hand's mass.
PAYLOAD_AT_S = 60  # The last of the stops, by when the learners have settled.
AFTER_PAYLOAD_S = 20
FITTED, REMEMBERING = "Rigid bodies and friction, fitted", "Those and the actuators' memory, fitted"
NOMINAL = "The simulator's rigid bodies"
DEFAULT, RESIDUAL = "`auto`", "`rls` on the residual"
FIXED: dict[str, dict[str, Any]] = {
    "PD alone": {"name": "none"},
    NOMINAL: {"name": "nominal"},
}
LEARNING: dict[str, dict[str, Any]] = {
    # Each of these two has its best lead of 0, 2, 4 and 6 ms.
    FITTED: {"name": "rigid-body", "lead_s": 0, "memory_s": 0},
    REMEMBERING: {"name": "rigid-body", "lead_s": 0.004},
    "`pls`": {"name": "pls"},
    "Fields without the trend": {"options": {"trend": False}},
    "The trend without fields": {"options": {"metric": 0, "ridge": 1e12}},
    "`rls`": {"name": "rls"},
    RESIDUAL: {"residual": True},
    DEFAULT: {},
}
CARRIERS = (FITTED, "`rls`", RESIDUAL, DEFAULT)
ALWAYS_LOADED = "`auto`, loaded from the start"


def _robot(name: str, seed: int, tape: Tape) -> Robot:
    return Robot(load_rig("arm", learner=(FIXED | LEARNING)[name]), fast=True, seed=seed, listeners=[tape])


def _test(robot: Robot, tape: Tape) -> Rows:
    for piece in islice(TEST.motion(replace(robot.session.task.context, seed=0)).pieces(), TEST_PIECES):
        robot.follow(*piece)
    assert robot.session.task.trajectory is not None
    while robot.read("waypoints_taken") < robot.session.task.trajectory.n_waypoints:
        robot.wait(0.01)
    return last(tape, robot, PIECE_S)


def draw_eights(name: str, seed: int) -> list[Rows]:
    """The unpractised eight at each stop. The model learns nothing from it, nor from the moves to and fro."""
    tape, clips = Tape(*HAND), []
    with _robot(name, seed, tape) as robot:
        robot.arm()
        if name in FIXED:
            robot.wait(2)  # The guard hands the arm's weight over.
            return [_test(robot, tape)] * len(STOPS_S)
        assert isinstance(robot.rig.task, FigureEightTask)
        pieces = robot.rig.task.motion(robot.session.task.context).pieces()
        for seconds in np.diff(STOPS_S, prepend=0):
            (times_s, *states), *rest = islice(pieces, seconds // PIECE_S)
            robot.move_to(states[0][0])
            robot.wait()
            robot.follow(times_s + REJOIN_S, *states)
            for piece in rest:
                robot.follow(*piece)
            robot.wait(REJOIN_S)
            robot.set_learning(True)
            robot.wait(seconds)
            robot.set_learning(False)
            robot.wait()
            clips.append(_test(robot, tape))
            robot.wait()
    return clips


def carry(name: str, seed: int, from_s: float = PAYLOAD_AT_S) -> Array:
    """The error in each second of the drifting pattern."""
    tape = Tape("task_error")
    with _robot(name, seed, tape) as robot:
        robot.arm()
        robot.inject("payload", at_s=from_s, amount=PAYLOAD_KG)
        robot.perform(PAYLOAD_AT_S + AFTER_PAYLOAD_S)
        return errors_mm(last(tape, robot, PAYLOAD_AT_S + AFTER_PAYLOAD_S), RATE_HZ)


def _between(errors: Array, start_s: int, end_s: int) -> Array:
    """Each seed's RMS error between two times, which count from the payload."""
    return np.asarray(np.sqrt(np.mean(errors[:, PAYLOAD_AT_S + start_s : PAYLOAD_AT_S + end_s] ** 2, axis=1)))


def _draw(eights: dict[str, list[Rows]], carried: dict[str, Array]) -> None:
    desired = eights[DEFAULT][0]["hand_desired"]
    centre = desired.mean(axis=0)
    rivals = {name: eights[name][STOPS_S.index(30)] for name in (NOMINAL, FITTED, DEFAULT, RESIDUAL)}
    progress = {f"{seconds} s": clip for seconds, clip in zip(STOPS_S, eights[DEFAULT], strict=True)}
    titles = {
        "After 30 s": rivals,
        "The default learner's progress": progress | {"PD alone": eights["PD alone"][0]},
    }
    with plot("arm-eights", 3) as panels:
        for panel, (title, clips) in zip(panels, titles.items(), strict=False):
            panel.plot(*1e3 * (desired - centre)[:, 1:].T, color="0.8", linewidth=4, label="desired")
            for name, clip in clips.items():
                panel.plot(
                    *1e3 * (clip["hand_actual"] - centre)[-RATE_HZ // 2 :, 1:].T, linewidth=1, label=name
                )
            panel.set(title=title, xlabel="y (mm)", ylabel="z (mm)")
            panel.set_aspect(1, "datalim")
            panel.legend(fontsize="xx-small", ncols=2, loc="upper center")
        for name, errors in carried.items():
            panels[2].semilogy(np.arange(errors.shape[1]) + 0.5, errors.mean(axis=0), label=name)
        panels[2].set(
            title=f"{PAYLOAD_KG:g} kg at {PAYLOAD_AT_S} s", xlabel="time (s)", ylabel="hand error (mm RMS)"
        )
        panels[2].legend(fontsize="x-small")


def experiments(pool: Executor, seeds: Sequence[int]) -> None:
    drawing = {job: pool.submit(draw_eights, *job) for job in product(FIXED | LEARNING, seeds)}
    carrying = {job: pool.submit(carry, *job) for job in product(CARRIERS, seeds)}
    carrying |= {(ALWAYS_LOADED, seed): pool.submit(carry, DEFAULT, seed, 0) for seed in seeds}
    errors = {
        name: np.array([[*map(error_mm, drawing[name, seed].result())] for seed in seeds])
        for name in FIXED | LEARNING
    }
    write_table(
        "arm-rivals",
        f"Hand error on the unpractised 2 Hz eight (mm RMS, mean and range of {len(seeds)} seeds)",
        ["Feedforward", *(f"After {seconds} s" for seconds in STOPS_S)],
        [[name, *(spread(column, 1) for column in table.T)] for name, table in errors.items()],
    )
    carried = {
        name: np.array([carrying[name, seed].result() for seed in seeds])
        for name in (*CARRIERS, ALWAYS_LOADED)
    }
    spans_s = {
        "The 10 s before": (-10, 0),
        "The first 2 s": (0, 2),
        "8 to 10 s": (8, 10),
        "10 to 20 s": (10, 20),
    }
    write_table(
        "arm-payload",
        f"Hand error on the drifting pattern about picking up {PAYLOAD_KG:g} kg (mm RMS)",
        ["Feedforward", *spans_s],
        [
            [name, *(spread(_between(table, *span), 1) for span in spans_s.values())]
            for name, table in carried.items()
        ],
    )
    _draw({name: drawing[name, seeds[0]].result() for name in errors}, carried)
