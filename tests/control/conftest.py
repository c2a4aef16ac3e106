import pytest

import hil
from hil.log.tape import Tape


@pytest.fixture
def armed(mock_robot):
    """Gives an armed robot, and a function for the cycles since it was last called."""

    def arm(rig="desk_arm", **options):
        tape = Tape()
        robot = mock_robot(rig, listeners=[tape], **options)
        robot.arm()

        def cycles():
            robot.session.recorder.catch_up()
            return tape.take()

        robot.wait(0.6)
        cycles()
        return robot, cycles

    return arm


@pytest.fixture(scope="session")
def arm_model(seed):
    rig = hil.load_rig("arm")
    model = hil.Dynamics(rig.model, rig.joint_names, hand=rig.hand)
    hil.run_task(rig, 15, fast=True, seed=seed, model=model)
    return model


@pytest.fixture
def practised(armed, arm_model, seed):
    """The arm at home, with a model that knows it well enough to find contacts."""
    return armed("arm", model=arm_model.copy(), seed=seed)
