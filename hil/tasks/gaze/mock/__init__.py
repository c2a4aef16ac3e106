"""How gaze is judged on the mock."""

from hil.bodies import Bodies
from hil.tasks.gaze.mock.true_slip import TrueSlip
from hil.tasks.gaze.task import Gaze
from hil.tasks.mock import TrueScore
from hil_drivers.sensors.vision.mock import MockVision


class TrueGazeScore(TrueScore):
    def build(self, task: Gaze) -> TrueSlip:
        vision, bodies = MockVision(task.vision), Bodies(task.context.model_file)
        if len(vision.mock.eyes) < task.n_eyes:
            raise ValueError(f"{vision.key}.eyes: name the model's body for each of head.eyes")
        eyes = [bodies.body(name, f"{vision.key}.eyes").id for name in vision.mock.eyes[: task.n_eyes]]
        return TrueSlip(task.context.joints, bodies, eyes, vision.mock.target_m)
