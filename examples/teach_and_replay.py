"""Learn the arm, lead it by hand, and play that back: python teach_and_replay.py [--fast]"""

import sys

import numpy as np

import hil

with hil.Robot("arm", fast="--fast" in sys.argv) as robot:
    robot.arm()
    robot.perform(5)  # The better the model, the lighter the arm.

    with robot.guided() as motion:
        # On a real robot, input("Lead the arm, then press Enter") stands here. The mock needs a push.
        robot.inject("push", "shoulder_abduction", amount=8, duration_s=0.6)
        robot.wait(2)
    motion.save("taught.csv")

    robot.replay(motion)
    robot.wait()
    error_rad = np.abs(robot.read("position") - motion.positions[-1]).max()
    print(f"led {np.ptp(motion.positions, axis=0).max():.2f} rad, final joint error {error_rad:.3f} rad")
