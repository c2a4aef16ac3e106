"""What each fault means and what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hil.log.rows import Rows
from hil_drivers.cycle import Fault

# `detail` is the number that the loop stored with the fault.
EXPLANATIONS: dict[Fault, tuple[str, str]] = {
    Fault.INTERRUPTED: ("Ctrl-C was pressed", "Start again when ready."),
    Fault.TERMINATED: ("the process was told to end", "Start again when ready."),
    Fault.OVERRUN: (
        "the loop stood still for {detail:.3f} s",
        "Run hil doctor and hil jitter on this computer, and give the loop real-time priority.",
    ),
    Fault.NOT_FINITE: (
        "a reading, a desired state or a torque was NaN or infinite",
        "Find the signal in the last cycles, and mend the device or controller that fills it.",
    ),
    Fault.LISTENER_FAILED: (
        "a listener raised an error or exited, and no longer gets the cycles",
        "Mend the listener. To end a run from one, call the robot's stop().",
    ),
    Fault.POSITION_LIMIT: (
        "it was at {detail:.3f} and about to pass its position_limits",
        "Keep the motion further from the limit or raise the gains. Reset, arm and move it back.",
    ),
    Fault.SPEED_LIMIT: (
        "it moved at {detail:.2f} a second, above its speed_limit",
        "If the planned motion comes close to that limit, slow it down. If not, look for a sudden load, "
        "a wrong scale in the drive or gains that are far too high.",
    ),
    Fault.FOLLOWING_ERROR: (
        "it was {detail:.3f} from its desired position",
        "Look for an obstacle, a wrong sign in the drive's scales, or gains too low to carry the load.",
    ),
    Fault.TORQUE_MISMATCH: (
        "its measured torque stayed {detail:.1f} from the command",
        "Check the supply pressure or voltage, the valve, the torque sensor and the sign of torque_scale.",
    ),
    Fault.LEARNER_DIVERGED: (
        "the learned torque, at {detail:.3g}, was driving it off its path",
        "Start from an earlier model or an empty one, and check any nominal model's masses.",
    ),
    Fault.OSCILLATION: (
        "it oscillated at {detail:.0f} Hz",
        "Lower its gains: kp and kd, or below 5 Hz kp alone. "
        "If they are as low as they should be, check the drive's scales and the bus's delay.",
    ),
    Fault.RUNAWAY: (
        "it ran away against its command, at {detail:.2f} a second",
        "Check the sign of the drive's torque_scale against its position_scale, and its node number. "
        "If those are right, a load or a push overpowered it.",
    ),
    Fault.CONTACT: (
        "it met an external torque of {detail:.3g}, which neither the model's errors nor a payload explain",
        "Free the robot and reset. If nothing touched it, check its drive, supply, encoder and gains, and that the "
        "model is of this robot as it is now. For a task that touches things, set guard.stop_on_contact to false.",
    ),
    Fault.CONTROLLER_TIMEOUT: (
        "the Python controller gave no command for {detail:.3f} s",
        "Keep slow work, such as loading, plotting and waiting for input, out of the function. "
        "If the robot is safe under one command for longer, raise control()'s timeout_s.",
    ),
    Fault.STALE_FEEDBACK: (
        "no good data came for {detail:.3f} s",
        "Check its power and cable, its bit rate and a bus's termination. Then run hil doctor on the rig.",
    ),
    Fault.ENCODER_JUMP: (
        "its position jumped by {detail:.3f} and stayed there",
        "Check the encoder and its cable. If its count wraps, set drive.encoder_period.",
    ),
    Fault.ENCODER_FROZEN: (
        "its reading stayed at exactly {detail:.4f} while it should have moved",
        "Check the encoder and its cable, and that nothing blocks the joint. If friction alone holds it, "
        "raise guard.breakaway_share.",
    ),
    Fault.SIGNAL_BROKEN: (
        "its reading, {detail:.6g}, was outside its valid range, flagged by its module, or had stopped changing",
        "Check the sensor, its cable and its supply, and its scale, zero and range in the rig.",
    ),
    Fault.AGAINST_VALVE: (
        "it kept moving at {detail:.2f} a second the other way than its valve was told to move it",
        "Look for a stuck spool or crossed hoses, and check valve_reversed, linkage and position_scale's sign.",
    ),
    Fault.DRIVE_FAULT: (
        "its drive switched itself off, with status {code:#06x}",
        "Read the drive's own error record, remove the cause and reset.",
    ),
    Fault.DRIVE_EMERGENCY: (
        "its drive sent the emergency code {code:#06x}",
        "Look the code up in the drive's manual, remove the cause and reset.",
    ),
    Fault.NODE_REBOOTED: (
        "it rebooted and lost its settings",
        "Check its logic supply. A reset configures it again.",
    ),
    Fault.ARMING_FAILED: (
        "its drive did not become active, and has status {code:#06x}",
        "Check the drive's enable input, the emergency stop and the supply, and reset. A CiA 402 drive that is "
        "enabled but never sets status bit 12 needs reports_following = false.",
    ),
    Fault.BUS_OFF: (
        "the CAN controller left the bus after too many errors",
        "Look for a short or a wrong bit rate. Restart the interface (ip link set ... type can restart), and reset.",
    ),
    Fault.TRANSMIT_BLOCKED: (
        "the transmit queue stayed full",
        "Nobody acknowledges the frames: check the drives' power, the wiring, termination and bit rate.",
    ),
    Fault.LINK_LOST: ("the link closed", "Plug the adapter in again or bring the interface up, and reset."),
}


@dataclass(frozen=True)
class FaultReport:
    """Why the robot stopped. As text, it is the name, the device, the cause and the cure in one line.

    Attributes
    ----------
    name : str
        Such as "following_error". docs/safety.md lists them.
    device : str
        The joint, link or sensor that is to blame, or "host".
    cause, cure : str
        What was seen, and what to do about it.
    time_s : float
        When the fault latched, on the loop's clock.
    last_cycles : Rows
        Every signal by name, for up to 480 cycles. The last of them latched the fault.
    """

    name: str
    device: str
    cause: str
    cure: str
    time_s: float
    last_cycles: Rows = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.name} ({self.device}): {self.cause}. {self.cure}"


def report_fault(last_cycles: Rows, device_names: list[str]) -> FaultReport:
    fault, detail = Fault(int(last_cycles["fault"][-1])), float(last_cycles["fault_detail"][-1])
    cause, cure = EXPLANATIONS[fault]
    return FaultReport(
        name=fault.name.lower(),
        device=device_names[int(last_cycles["fault_culprit"][-1])],
        cause=cause.format(detail=detail, code=int(detail) if "{code" in cause else 0),
        cure=cure,
        time_s=float(last_cycles["time_s"][-1]),
        last_cycles=last_cycles,
    )


class FaultError(RuntimeError):
    """The robot has stopped, and stays stopped until reset().

    Attributes
    ----------
    fault : FaultReport
    """

    def __init__(self, fault: FaultReport, live_joints: Sequence[str] = ()) -> None:
        super().__init__(
            f"{fault} Drives still live: {', '.join(live_joints)}." if live_joints else str(fault)
        )
        self.fault = fault
