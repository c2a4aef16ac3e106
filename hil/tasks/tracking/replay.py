"""The task "csv"."""

from collections.abc import Iterator

from hil.tasks.context import TaskContext
from hil.tasks.motions import Motion, Piece
from hil.tasks.tracking.task import TrackingSettings
from hil.waypoints.file import Waypoints, read_waypoints
from hil_drivers.settings import RigPath


class CsvTask(TrackingSettings):
    """The joints follow a file, over and over."""

    kind: str = "csv"
    file: RigPath

    def motion(self, context: TaskContext) -> Motion:
        return Replay(read_waypoints(self.file, context.axes.units))


class Replay(Motion):
    def __init__(self, waypoints: Waypoints) -> None:
        self._waypoints = waypoints

    def pieces(self) -> Iterator[Piece]:
        while True:
            yield self._waypoints
