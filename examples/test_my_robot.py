"""Your own tests get a mock rig on the virtual clock from the `mock_robot` fixture: pytest test_my_robot.py"""

import pytest

import hil


def test_a_silent_drive_stops_the_arm(mock_robot):
    robot = mock_robot("arm", seed=1)
    robot.arm()
    robot.inject("silent_node", "elbow", at_s=1)
    with pytest.raises(hil.FaultError) as stop:
        robot.perform(2)
    assert (stop.value.fault.name, stop.value.fault.device) == ("stale_feedback", "elbow")
    assert not robot.read("drive_enable").any()
