"""Runs rigs with count_allocations.c preloaded, and prints what it counted as JSON. See test_allocations.py."""

import ctypes
import json
import sys
from contextlib import suppress

from rig_samples import PATIENT, load
from rogue import Rogue

import hil
from hil.log.tape import Tape

counter = ctypes.PyDLL(None)
counter.call_watched.argtypes, counter.call_watched.restype = [ctypes.py_object] * 2, ctypes.py_object
watched_thread, n_calls = (ctypes.c_int.in_dll(counter, name) for name in ("watched_thread", "n_calls"))


class WatchedLoop:
    """On the virtual clock the script's own thread runs the cycles, so it is watched only while it does."""

    def __init__(self, loop):
        self._loop = loop

    def __getattr__(self, name):
        return getattr(self._loop, name)

    def run(self, until_s):
        counter.call_watched(self._loop.run, (until_s,))


def go_through_every_mode(robot):
    robot.arm()
    robot.perform(1)
    robot.set_gains(kd=robot.read("kd"))
    if robot.session.task.model is not None:
        robot.snapshot()
    robot.inject("encoder_jump", robot.rig.joint_names[0], duration_s=0.05)
    try:
        robot.perform(10)
    except hil.FaultError:
        robot.session.pass_time(0.2)
        robot.reset()
        robot.arm()
        robot.perform(0.1)
        robot.stop()


def carry_and_touch(robot):
    """It takes long enough for fields to be made and for contacts to be found."""
    go_through_every_mode(robot)
    robot.arm()
    robot.perform(12)
    robot.inject("payload", amount=1)
    robot.perform(1)
    robot.inject("payload", amount=0)
    robot.announce_payload(0)
    robot.perform(1)
    robot.inject("push", robot.rig.joint_names[2], amount=20)
    with suppress(hil.FaultError):
        robot.perform(1)
    assert robot.fault.name == "contact"
    assert robot.read("fields") > 0


def follow_and_yield(robot):
    go_through_every_mode(robot)
    robot.arm()
    home, place = robot.rig.home, robot.hand_pose().position
    robot.set_target(home + 0.05)
    robot.wait()
    robot.control(
        lambda now: hil.Command(position=home + 1e-3 * now["time_s"], kd=now["kd"], torque=0 * home), 0.2
    )
    with robot.impedance(robot.read("kp") / 2):
        robot.wait(0.1)
    with robot.hand_impedance(200, 5):
        robot.move_hand_to(place)
        robot.wait()
    with robot.guided():
        robot.inject("push", "elbow", amount=8, duration_s=0.2)
        robot.wait(0.5)
    with suppress(hil.FaultError):
        robot.control(lambda now: robot.wait(0.2) or hil.Command())
    assert robot.fault.name == "controller_timeout"


def allocate(robot):
    robot.arm()
    robot.session.post(allocate=1)
    robot.wait(0.2)


def count(rig, script, fast, **options):
    tape = Tape()
    with hil.Robot(rig, fast=fast, listeners=[tape], **options) as robot:
        n_calls.value = 0
        if fast:
            robot.session.loop = WatchedLoop(robot.session.loop)
        else:
            watched_thread.value = robot.session.thread.thread_id
        script(robot)
        n_allocations, watched_thread.value = n_calls.value, 0
    rows = tape.rows()
    return {
        "allocations": n_allocations,
        "modes": [hil.Mode(int(mode)).name for mode in set(rows["mode"])],
        "samples_learned": rows["samples_learned"][-1] if "samples_learned" in rows else None,
    }


if __name__ == "__main__":
    counts = {}
    for label, (name, learner, fast) in json.loads(sys.argv[1]).items():
        rig = load(name, learner=learner, **({} if fast else PATIENT))
        if label.endswith("Dynamics"):
            model = hil.Dynamics(rig.model, rig.joint_names, hand=rig.hand)
            counts[label] = count(rig, carry_and_touch, fast, model=model)
        elif label.endswith("yielding"):
            counts[label] = count(rig, follow_and_yield, fast)
        else:
            counts[label] = count(rig, go_through_every_mode, fast)
    for label, fast in (("rogue, virtual clock", True), ("rogue, real clock", False)):
        counts[label] = count(load("bench"), allocate, fast, controller=Rogue)
    print(json.dumps(counts))
