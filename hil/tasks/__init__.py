"""What a rig does when it is run: its controllers, its motion and its measure of error."""

from typing import assert_never

from hil.rig.task_schema import CsvTask, FigureEightTask, GazeTask, ReachTask, SweepTask
from hil.tasks.gaze import Gaze
from hil.tasks.motions import FigureEight, Replay, Sweep
from hil.tasks.reach import Reach
from hil.tasks.task import Task, Workshop
from hil.tasks.tracking import Tracking


def build_task(workshop: Workshop) -> Task:
    rig, settings = workshop.rig, workshop.rig.task
    if isinstance(settings, FigureEightTask):
        return Tracking(workshop, FigureEight(rig, settings, workshop.seed))
    if isinstance(settings, GazeTask):
        return Gaze(workshop, settings)
    if isinstance(settings, ReachTask):
        return Reach(workshop, settings)
    if isinstance(settings, CsvTask):
        return Tracking(workshop, Replay(rig, settings))
    if isinstance(settings, SweepTask):
        return Tracking(workshop, Sweep(rig, settings, workshop.seed))
    assert_never(settings)
