"""Drive a rig from plain Python: python stream_waypoints.py [--fast]"""

import sys

import numpy as np

import hil

with hil.Robot("arm", fast="--fast" in sys.argv) as robot:
    robot.arm()
    home = robot.rig.home
    robot.move_to(home)

    # Send the motion a second at a time. If this script stalled, the arm would brake and hold.
    for second in range(8):
        times_s = np.linspace(0.02, 1, 50)
        swing = 0.15 * (1 - np.cos(np.pi * (second + times_s)))
        robot.follow(times_s, home + swing[:, None])
        robot.wait(1 if second else 0.5)
        now = robot.signals()
        error_rad = np.abs(now["position_desired"] - now["position"]).max()
        print(f"{now['time_s']:4.1f} s  largest joint error {error_rad:.3f} rad")

    robot.set_learning(False)
    robot.set_gains(kp=robot.read("kp") / 2)
    robot.wait()
    robot.snapshot().save("arm.lwpr")
