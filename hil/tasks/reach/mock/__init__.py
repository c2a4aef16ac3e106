"""How reaching is judged on the mock."""

from hil.bodies import Bodies
from hil.tasks.mock import TrueScore
from hil.tasks.reach.mock.true_error import TrueError
from hil.tasks.reach.task import Reach
from hil.tasks.reach.view import StereoView, View
from hil_drivers.sensors.vision.driver import StereoCameras
from hil_drivers.sensors.vision.mock import MockVision


class TrueReachScore(TrueScore):
    def build(self, task: Reach) -> TrueError:
        bodies = Bodies(task.context.model_file)
        view = _true_view(bodies, MockVision(task.vision)) if task.vision else View(bodies)
        return TrueError(task.context.joints, task.hand, view)


def _true_view(bodies: Bodies, vision: MockVision) -> StereoView:
    mock = vision.mock
    if not mock.watches_hand:
        raise ValueError(f"{vision.key}.watches_hand: the reach task needs it to be true")
    if len(mock.eyes) != 2:
        raise ValueError(f"{vision.key}.eyes: name the model's two bodies that are the cameras")
    cameras = StereoCameras(bodies=mock.eyes, pixels_per_rad=mock.pixels_per_rad, distortion=mock.distortion)
    return StereoView(bodies, cameras, f"{vision.key}.eyes")
