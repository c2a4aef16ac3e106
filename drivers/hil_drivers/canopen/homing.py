"""Has a CiA 402 drive find or take the zero of its incremental encoder. It is the one set-up that enables a drive."""

import time
from collections.abc import Callable
from contextlib import suppress

from hil_drivers.canbus.message import Message
from hil_drivers.canopen import cia402
from hil_drivers.canopen import cia402_words as words
from hil_drivers.canopen.cia301 import RPDO_BASE, SYNC_ID
from hil_drivers.canopen.commissioning import MAKERS_TOOL
from hil_drivers.canopen.node import POLL_S, Node, Refusal
from hil_drivers.canopen.objects import I8, I32
from hil_drivers.canopen.servo_settings import ServoSettings
from hil_drivers.canopen.servo_setup import chosen, read_status, write_control_word
from hil_drivers.canopen.traffic import guard_request

WATCHDOG_S = 0.25  # Python feeds it here, and not the real-time loop.
STATE_TIMEOUT_S = 2.0  # Enabling may open a brake and align the motor's phases.
SEARCH_TIMEOUT_S = 120.0  # A whole turn at 3°/s.
STOP_TIMEOUT_S = 0.3  # As in the loop.
ACKNOWLEDGING_S = 0.05  # Until then, the status may still be that of an earlier homing.
PRESENT_POSITION = (37, 35)  # The methods that do not move: today's number, and the one before it.
DONE = words.HOMING_ATTAINED | words.TARGET_REACHED


def _choose_method(node: Node, drive: ServoSettings, *, search: bool) -> None:
    if search:
        method = node.read(cia402.HOMING_METHOD, I8)
        if method is None or method in (0, *PRESENT_POSITION):
            raise Refusal(
                f"has no search as its homing method in 0x6098, but {method}; write one that suits its switches, "
                "with its speeds in 0x6099, in sdo"
            )
        return
    if not any(node.offer(cia402.HOMING_METHOD, I8, method) for method in PRESENT_POSITION):
        raise Refusal("takes neither 37 nor 35 in 0x6098, so it cannot be homed where it is; use --search")
    if node.read(cia402.HOME_OFFSET, I32) and chosen(drive, cia402.HOME_OFFSET) is None:
        node.set(cia402.HOME_OFFSET, I32, 0, "its home offset", MAKERS_TOOL)


class _Homing:
    def __init__(self, node: Node, drive: ServoSettings, heartbeat: Message) -> None:
        self._node, self._drive, self._objects = node, drive, drive.mapped_objects()
        self._keep_alive = guard_request(node.number) if node.is_guarded else heartbeat

    def count(self) -> int:
        position = self._objects["position"]
        return self._node.require(
            position.address, position.data_type, "its position", "check objects.position"
        )

    def hold(self, word: int, is_done: Callable[[int], object], seconds: float) -> int:
        """Send a control word, as the loop would and so feeding every watchdog. Return the last status."""
        give_up_s = time.monotonic() + seconds
        while True:
            values = {"control_word": word, "setpoint": self.count() if self._drive.takes_position else 0}
            self._node.send(
                RPDO_BASE + self._node.number,
                b"".join(
                    (values[name] % 2 ** self._objects[name].width).to_bytes(
                        self._objects[name].width // 8, "little"
                    )
                    for name in ("control_word", "setpoint")
                ),
            )
            self._node.send(SYNC_ID, b"")
            self._node.send(self._keep_alive.can_id, self._keep_alive.template)
            time.sleep(POLL_S)
            status = read_status(self._node, self._drive)
            if is_done(status) or status & words.FAULT_BIT or time.monotonic() > give_up_s:
                return status

    def enter(self, word: int, state: int) -> None:
        status = self.hold(word, lambda status: status & words.STATE_MASK == state, STATE_TIMEOUT_S)
        if status & words.STATE_MASK != state:
            raise Refusal(
                f"could not be enabled for homing, and shows {status:#06x} in 0x6041; "
                "check its enable input, the emergency stop and the supply"
            )

    def run(self) -> None:
        self.enter(words.SHUT_DOWN, words.READY_TO_SWITCH_ON)
        self.enter(words.SWITCH_ON, words.SWITCHED_ON)
        self.enter(words.ENABLE_OPERATION, words.OPERATION_ENABLED)
        word = words.ENABLE_OPERATION | words.START_BIT
        self.hold(word, lambda _: False, ACKNOWLEDGING_S)
        status = self.hold(word, _has_ended, SEARCH_TIMEOUT_S)
        if status & (DONE | words.HOMING_ERROR | words.STATE_MASK) != DONE | words.OPERATION_ENABLED:
            raise Refusal(
                f"did not find its home, and shows {status:#06x} in 0x6041; check its switches, its homing "
                "method in 0x6098 and its speeds in 0x6099"
            )

    def stop(self) -> None:
        try:
            with suppress(Refusal):
                self.hold(words.QUICK_STOP, _has_stopped, STOP_TIMEOUT_S)
        finally:
            write_control_word(self._node, self._drive, words.DISABLE_VOLTAGE)


def _has_ended(status: int) -> bool:
    is_enabled = status & words.STATE_MASK == words.OPERATION_ENABLED
    return status & DONE == DONE or bool(status & words.HOMING_ERROR) or not is_enabled


def _has_stopped(status: int) -> bool:
    if status & words.STATE_MASK == words.QUICK_STOP_ACTIVE:
        return bool(status & words.TARGET_REACHED)
    return status & words.STATE_MASK != words.OPERATION_ENABLED


def home(node: Node, drive: ServoSettings, heartbeat: Message, *, search: bool) -> int:
    """The node is set up, in homing mode. Return its count afterwards. However this ends, it is disabled."""
    stored_method, homing = node.read(cia402.HOMING_METHOD, I8), _Homing(node, drive, heartbeat)
    _choose_method(node, drive, search=search)
    try:
        homing.run()
    finally:
        homing.stop()
        if stored_method is not None:  # A later search needs it.
            node.offer(cia402.HOMING_METHOD, I8, stored_method)
    return homing.count()
