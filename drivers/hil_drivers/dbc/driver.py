"""The kind of drive that a rig names with profile = "dbc"."""

from hil_drivers.canbus.codec import unpack
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.dbc.conversation import Conversation, Readings
from hil_drivers.dbc.drive import ProtocolDrive, protocol_of, read_disabled
from hil_drivers.dbc.file import find_message
from hil_drivers.dbc.messages import dbc_protocol, fixed_frame
from hil_drivers.dbc.protocol import Protocol
from hil_drivers.dbc.settings import DbcSettings

LONGEST_LISTENING_S = 0.5  # A position that comes more seldom is refused as silence anyway.


class DbcDrive(DbcSettings, ProtocolDrive):
    def traffic(self, is_fd: bool) -> Protocol:
        return dbc_protocol(self)

    def examine(self, talk: Conversation, plan: DrivePlan, *, may_write: bool) -> Readings:
        if may_write:
            talk.send(
                *(fixed_frame(self, each, "setup_frames", plan.traffic.command) for each in self.setup_frames)
            )
        readings = read_disabled(
            talk, plan, "check its power, node number, feedback_id, bit rate and termination"
        )
        self._refuse_unasked_position(talk, plan)
        return readings

    def _refuse_unasked_position(self, talk: Conversation, plan: DrivePlan) -> None:
        """Many files give a cycle time to messages that are really replies, so only the drive can tell."""
        protocol = protocol_of(plan)
        position = next(message for message in protocol.feedback if message.field("position"))
        for entry in self.feedback:
            source = find_message(self.dbc, entry.message)
            period_s = (source.cycle_time or 0) / 1000
            holds_it = any(
                signal.name == self.signals["position"].split(".")[-1] for signal in source.signals
            )
            if not holds_it or entry.request or entry.period_s or period_s <= plan.period_s:
                continue
            frames = talk.frames(min(3.5 * period_s, LONGEST_LISTENING_S))
            n_unanswered = len(protocol.disable) - 1
            if sum(unpack(position, *frame) is not None for frame in frames) > n_unanswered + 1:
                raise talk.refusal(
                    f"sends {entry.message} unasked, and not as a reply; give that feedback period_s = {period_s:g} "
                    'or request = "remote", and have the drive\'s state read with enabled_status'
                )
