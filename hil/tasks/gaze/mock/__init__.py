"""How gaze is judged on the mock."""

from hil.bodies import Bodies
from hil.head.mounts import find_mounts
from hil.tasks.gaze.mock.true_slip import TrueSlip
from hil.tasks.gaze.task import Gaze
from hil.tasks.mock import TrueScore
from hil_drivers.sensors.vision.mock import MockVision


class TrueGazeScore(TrueScore):
    def build(self, task: Gaze) -> TrueSlip:
        context, vision = task.context, MockVision(task.vision)
        bodies = Bodies(context.model_file)
        cameras, target_m = vision.view(
            find_mounts(context.head, context.axes, context.model_file, context.sensors)
        )
        if len(cameras) < task.n_eyes:
            raise ValueError(f"{vision.key}.eyes: name the model's body for each of head.eyes, or for none")
        eyes = [(bodies.body(body, f"{vision.key}.eyes").id, axes) for body, axes in cameras[: task.n_eyes]]
        return TrueSlip(context.joints, bodies, eyes, target_m)
