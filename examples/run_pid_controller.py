"""Compile pid_controller.pyx and run it in the loop: python run_pid_controller.py [--fast]"""

import sys

import pyximport

import hil

sys.path += hil.cython_paths()
pyximport.install(language_level=3, build_dir="build")

from pid_controller import Pid  # noqa: E402

with hil.Robot("arm", fast="--fast" in sys.argv, controller=Pid) as robot:
    robot.arm()
    robot.move_to(robot.rig.home + 0.2)
    robot.wait(5)
    error_rad = abs(robot.read("position_desired") - robot.read("position")).max()
    print(f"largest joint error {error_rad:.4f} rad, held by {robot.read('torque_integral').round(1)} N·m")
