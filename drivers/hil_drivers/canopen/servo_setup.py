"""The steps of set-up that belong to CiA 402. Nothing here enables a drive."""

import math

from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen import cia402
from hil_drivers.canopen import cia402_words as words
from hil_drivers.canopen.cia402 import MODE, MODE_DISPLAY, MODE_NAMES
from hil_drivers.canopen.commissioning import MAKERS_TOOL
from hil_drivers.canopen.node import Node, Refusal
from hil_drivers.canopen.objects import (
    CYCLE_PERIOD,
    ERROR_BEHAVIOUR,
    ERROR_REGISTER,
    I8,
    I16,
    I32,
    U8,
    U16,
    U32,
    Address,
    name_of,
)
from hil_drivers.canopen.scales import Scales, maker_of
from hil_drivers.canopen.servo_settings import ServoSettings

REACTIONS = {1: "faults", 2: "disables", 3: "makes a quick stop"}  # The values of 0x6007.
STAYS_ENERGISED = range(5, 9)  # The quick-stop options that do.
LOST_HOST_CODES = (0x8130, 0x8250)
COMMUNICATION_ERROR = 0x11  # In the error register, with the bit that any error sets.
PERIOD_TOLERANCE = 0.02  # What 8 bits times a power of ten cost at worst, just above 25.5.


def chosen(drive: ServoSettings, address: Address) -> int | None:
    """What the rig's `sdo` list writes there. Set-up checks such a value, and does not replace it."""
    return {each.address: each.value for each in drive.sdo}.get(address)


def has_mode(node: Node, mode: int) -> bool:
    """Files and firmware that gained a mode late may name it only as the upper limit of 0x6060."""
    listed, entry = node.read(cia402.SUPPORTED_MODES, U32), node.entry(MODE)
    if entry and (entry.high == mode or not entry.allows(mode)):
        return entry.high == mode
    return not listed or bool(listed >> (mode - 1) & 1)


def choose_mode(node: Node, drive: ServoSettings) -> int:
    if (own := chosen(drive, MODE)) is not None:
        return own
    for mode in drive.setpoints:
        if has_mode(node, mode):
            return mode
    best = next(iter(drive.setpoints))
    entry, setpoint = node.entry(MODE), drive.mapped_objects()["setpoint"]
    # A target torque that no listed mode would use shows the list to be out of date.
    if not drive.takes_position and node.has(setpoint.address) and (entry is None or entry.allows(best)):
        node.notes.append("0x6502 lists no torque mode, so only set-up can tell whether it takes one")
        return best
    wanted = " nor ".join(f"{MODE_NAMES[mode]} mode ({mode})" for mode in drive.setpoints)
    other = "" if drive.takes_position else 'use profile = "cia402-position", or '
    raise Refusal(f"lists neither {wanted} in 0x6502; {other}write a mode that it has to 0x6060 in sdo")


def set_mode(node: Node, mode: int) -> None:
    """In another mode, enabling it could send the joint to a stored position at full force."""
    cure = "check that it has that mode"
    node.write(MODE, I8, mode, "its mode of operation", cure)
    if not node.is_dry:
        display = MODE_DISPLAY if node.has(MODE_DISPLAY) else MODE
        if (shown := node.await_value(display, I8, mode)) != mode:
            raise Refusal(f"shows mode {shown} in {name_of(display)}, not {mode}; {cure}")


def write_control_word(node: Node, drive: ServoSettings, word: int) -> None:
    control = drive.mapped_objects()["control_word"]
    node.write(control.address, control.data_type, word, "the control word", "check objects.control_word")


def read_status(node: Node, drive: ServoSettings) -> int:
    status = drive.mapped_objects()["status_word"]
    return node.read(status.address, status.data_type) or 0


def disable_and_reset(node: Node, drive: ServoSettings) -> None:
    """Set-up goes on with a fault that stays, so that a drive without motor power can still be watched."""
    if node.is_dry and read_status(node, drive) & words.FAULT_BIT:
        code = node.read(cia402.ERROR_CODE, U16)
        if code in LOST_HOST_CODES or (not code and node.read(ERROR_REGISTER, U8) == COMMUNICATION_ERROR):
            node.notes.append("its watchdog expired after the last run, which the next one resets")
        else:
            node.refusals.append(
                f"is in a fault state by 0x6041{f', with the error {code:#06x} in 0x603F' if code else ''}; "
                "the next run resets that if the cause is gone"
            )
    for word in (words.DISABLE_VOLTAGE, words.FAULT_RESET, words.DISABLE_VOLTAGE):
        write_control_word(node, drive, word)


def require_homed(node: Node, drive: ServoSettings, joint: str, running_mode: int) -> None:
    """Most drives show it in homing mode only. One that is refused stays in that mode, for the doctor to see."""
    mask = wanted = maker_of(node.read).homed_bit
    if not mask:
        mask, wanted = words.HOMING_ATTAINED | words.HOMING_ERROR, words.HOMING_ATTAINED
        shown = node.read(MODE_DISPLAY, I8)
        if node.is_dry and shown == running_mode:
            node.notes.append(
                "only set-up can see whether it is still homed, since that takes a change of mode"
            )
            return
        set_mode(node, cia402.HOMING)
        if node.is_dry and shown != cia402.HOMING:
            mask = 0
    if read_status(node, drive) & mask != wanted:
        raise Refusal(
            "has an incremental encoder, and 0x6041 does not show that it was homed since power-up; "
            f"run `hil home RIG {joint}` with --search, or with --here while the joint is at "
            f"{drive.position_offset:g}, its position_offset"
        )
    node.notes.append("homed")


def set_cycle_time(node: Node, period_s: float) -> None:
    """The drive interpolates over this time, and some watch the commands by it."""
    has_period = node.has(cia402.PERIOD_VALUE)
    if node.read(CYCLE_PERIOD, U32) or not has_period:  # Where it is 0, it would start a watch on the SYNC.
        node.offer(CYCLE_PERIOD, U32, round(1e6 * period_s))
    if not has_period:
        return
    present_s = (node.read(cia402.PERIOD_VALUE, U8) or 0) * 10.0 ** (
        node.read(cia402.PERIOD_EXPONENT, I8) or -3
    )
    exponents = (-3,) if maker_of(node.read).has_whole_ms_only else (-3, -4, -5, -6)
    errors = {each: abs(round(period_s / 10.0**each) * 10.0**each / period_s - 1) for each in exponents}
    for exponent in sorted(exponents, key=lambda each: round(errors[each], 6)):
        value = round(period_s / 10.0**exponent)
        if value > 255 or errors[exponent] > PERIOD_TOLERANCE:
            continue
        if node.offer(cia402.PERIOD_EXPONENT, I8, exponent) and node.offer(cia402.PERIOD_VALUE, U8, value):
            if exponent != -3:
                node.notes.append("set-up will refuse this rate_hz if it takes only whole ms in 0x60C2")
            return
    whole_s = max(round(period_s, 3), 0.001)
    usable_s = present_s if present_s and abs(whole_s / period_s - 1) <= PERIOD_TOLERANCE else whole_s
    raise Refusal(
        f"does not take a cycle time of {1000 * period_s:.4g} ms in 0x60C2; "
        f"choose a period of whole milliseconds that its manual allows, such as rate_hz = {1 / usable_s:.6g}"
    )


def check_ranges(node: Node, drive: ServoSettings, plan: DrivePlan, scales: Scales) -> None:
    """As the link's plan does for the scales that the rig gives."""
    position = drive.mapped_objects()["position"].data_type
    counts = [round((limit - drive.position_offset) / scales.position) for limit in plan.position_limits]
    if not drive.encoder_period and any(position.wrapped(count) != count for count in counts):
        raise Refusal("cannot count as far as position_limits in 0x6064; narrow them or correct gear_ratio")
    if scales.torque and not drive.takes_position:
        setpoint, needed = drive.mapped_objects()["setpoint"], round(plan.torque_limit / abs(scales.torque))
        entry = node.entry(setpoint.address)
        if setpoint.data_type.wrapped(needed) != needed or (entry and not entry.allows(needed)):
            raise Refusal(
                f"does not take {needed} in {name_of(setpoint.address)}, which is the joint's torque_limit; "
                "lower that, or correct torque_scale or gear_ratio"
            )


def set_torque_limits(node: Node, drive: ServoSettings, torque_limit: float, scale: float | None) -> None:
    """A lower limit would clip commands unseen, and the learner would take the command for the torque."""
    if scale is None:
        if (limit := node.read(cia402.MAX_TORQUE, U16)) is not None:
            node.notes.append(f"0x6072 limits it to {limit / 10:g} % of its rated torque")
        node.notes.append("without a torque scale, torque_limit does not reach the drive")
        return
    needed = min(math.ceil(round(torque_limit / abs(scale), 6)), 0xFFFF)
    for address in (
        cia402.MAX_TORQUE,
        cia402.POSITIVE_TORQUE_LIMIT,
        cia402.NEGATIVE_TORQUE_LIMIT,
        cia402.MAX_CURRENT,
    ):
        if not node.has(address):
            continue
        limit, entry = node.read(address, U16) or 0, node.entry(address)
        # A current limit that somebody has set protects the motor, so it is not ours to raise.
        is_ours = address != cia402.MAX_CURRENT or limit in (0, entry and entry.default)
        is_due = limit < needed or address == cia402.MAX_TORQUE
        if is_ours and is_due and chosen(drive, address) is None and node.offer(address, U16, needed):
            continue
        if limit < needed and not drive.takes_position:
            node.refuse(
                f"is limited to {limit} thousandths of its rating by {name_of(address)}, and torque_limit needs "
                f"{needed}; lower torque_limit to {limit * abs(scale):.4g} or, if the motor bears it, raise "
                "that object in sdo"
            )
        if limit > needed and address == cia402.MAX_TORQUE and drive.takes_position:
            node.notes.append(f"0x6072 allows {limit * abs(scale):.4g}, which is more than torque_limit")
    if drive.takes_position and not node.has(cia402.MAX_TORQUE):
        node.notes.append("it has no 0x6072, so torque_limit does not reach the drive")


def prepare_mode(node: Node, drive: ServoSettings, mode: int, period_s: float) -> None:
    """What else decides how the drive follows its setpoint."""
    for address, kind in (
        (cia402.POSITION_OFFSET, I32),
        (cia402.VELOCITY_OFFSET, I32),
        (cia402.TORQUE_OFFSET, I16),
    ):
        if node.read(address, kind) and chosen(drive, address) is None:
            node.set(address, kind, 0, "an offset that it would add to each command", MAKERS_TOOL)
    if mode == cia402.INTERPOLATED_POSITION:
        if node.read(cia402.INTERPOLATION, I16):
            node.set(
                cia402.INTERPOLATION, I16, 0, "linear interpolation", "this driver sends positions alone"
            )
        node.offer(cia402.BUFFER_ACCESS, U8, 1)
    if mode != cia402.PROFILE_TORQUE:
        if chosen(drive, cia402.PERIOD_VALUE) is None:
            set_cycle_time(node, period_s)
    elif node.has(cia402.TORQUE_SLOPE) and chosen(drive, cia402.TORQUE_SLOPE) is None:
        entry, rated_in_a_cycle = node.entry(cia402.TORQUE_SLOPE), round(1000 / period_s)
        slope = int(min(rated_in_a_cycle, (entry and entry.high) or math.inf))
        node.set(
            cia402.TORQUE_SLOPE, U32, slope, "its torque slope", "write the steepest that it takes in sdo"
        )


def set_reaction(node: Node, drive: ServoSettings) -> None:
    """Make an expired watchdog end with the drive disabled."""
    # Pre-operational obeys no late PDO, and unlike stopped still answers the next set-up.
    if chosen(drive, ERROR_BEHAVIOUR) is None:
        node.offer(ERROR_BEHAVIOUR, U8, 0)
    if not node.has(cia402.ABORT_CONNECTION):
        if node.read(ERROR_BEHAVIOUR, U8) == 1:
            raise Refusal(
                "has no 0x6007, and stays operational by 0x1029:1 when it loses the host, so nothing says that "
                "it would stop; make that object 0"
            )
        node.notes.append("it has no 0x6007 to tell its reaction, so test that with hil check")
        return
    reaction, own = node.read(cia402.ABORT_CONNECTION, I16), chosen(drive, cia402.ABORT_CONNECTION)
    would_hold = reaction == 3 and node.read(cia402.QUICK_STOP_OPTION, I16) in STAYS_ENERGISED
    if own is None and (reaction not in REACTIONS or would_hold):
        reaction = next((each for each in (1, 2) if node.offer(cia402.ABORT_CONNECTION, I16, each)), 0)
    if not reaction or (own is not None and reaction != own):
        raise Refusal(
            "would not be disabled by 0x6007 when it loses the host; give that object a value that stops it: "
            "1 (fault), 2 (disable voltage), or one of its maker's"
        )
    node.notes.append(
        f"without the host it {REACTIONS.get(reaction, f'does what {reaction} in 0x6007 means')}"
    )
