"""Compiles the messages of a DBC file for one drive."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from hil_drivers.canbus.codec import pack_frame, unpack
from hil_drivers.canbus.message import EXTENDED_ID, ID_BITS, REMOTE_FRAME, Field, Message, Quantity
from hil_drivers.dbc.file import find_message, page_of, signal_field
from hil_drivers.dbc.protocol import Protocol, State, selecting, with_constants
from hil_drivers.dbc.settings import DbcSettings, FeedbackSettings, FrameSettings

# Units that drives use and joints do not, in lower case. A Windows file's ° is read as U+FFFD.
NEEDS_A_SCALE = re.compile(
    r"°|\ufffd|%|deg(ree)?s?|revs?|rot|turns?|counts?|ticks?|[cm]m|mrad|m?a|amps?|[ckm]n.?m?|n.?[cm]m"
)
READINGS: tuple[Quantity, ...] = ("position", "torque", "status_word", "error_code")


class Source:
    """A message of the file, with the signals that the rig adds in its identifier."""

    def __init__(self, drive: DbcSettings, name: str) -> None:
        self.drive, self.name, self.message = drive, name, find_message(drive.dbc, name)
        self.in_identifier = {
            each.name: Field(
                "setpoint",
                each.start_bit,
                each.width,
                each.signed,
                scale=each.scale,
                offset=each.offset,
                in_identifier=True,
            )
            for each in drive.identifier_signals
            if each.message == name
        }
        self.names = [*(signal.name for signal in self.message.signals), *self.in_identifier]
        masks = [(2**field.width - 1) << field.start_bit for field in self.in_identifier.values()]
        self.id_bits = sum(masks)
        if any(one & other for one, other in combinations(masks, 2)) or self.id_bits >= self.n_ids:
            raise ValueError(
                f"identifier_signals: those of {name!r} overlap, or do not fit in its identifier"
            )

    @property
    def n_ids(self) -> int:
        return 2**29 if self.message.is_extended_frame else 2**11

    def signal_for(self, role: str) -> str | None:
        """A rig may write a signal's name as Message.Signal."""
        given = next((name for key, name in self.drive.signals.items() if key == role), "")
        name = given.removeprefix(f"{self.name}.")
        return name if name in self.names else None

    def field(self, name: str, quantity: Quantity = "setpoint") -> Field:
        if name in self.in_identifier:
            return replace(self.in_identifier[name], quantity=quantity)
        return signal_field(self.message, name, quantity)

    def unit(self, name: str | None) -> str:
        return next(((each.unit or "").strip() for each in self.message.signals if each.name == name), "")

    def _differs_from_setpoint(self, unit: str) -> bool:
        """Such as a current beside a torque, for which one scale cannot do."""
        command = Source(self.drive, self.drive.command)
        units = (unit.lower(), command.unit(command.signal_for("setpoint")).lower())
        return all(units) and bool(NEEDS_A_SCALE.fullmatch(units[0])) != bool(
            NEEDS_A_SCALE.fullmatch(units[1])
        )

    def in_joint_units(self, name: str, quantity: Quantity) -> Field:
        drive, field = self.drive, self.field(name, quantity)
        if quantity in ("status_word", "error_code"):
            return replace(field, scale=1.0, offset=0.0)
        key, offset = (
            ("position_scale", drive.position_offset) if quantity == "position" else ("torque_scale", 0)
        )
        unit = self.unit(name)
        if quantity == "torque" and (drive.measured_torque_scale or self._differs_from_setpoint(unit)):
            key = "measured_torque_scale"
        scale = getattr(drive, key)
        if scale is None or (NEEDS_A_SCALE.fullmatch(unit.lower()) and key not in drive.model_fields_set):
            raise ValueError(f"signal {name!r} is in {unit}; set {key} to what one of those is in SI units")
        return replace(field, scale=field.scale * scale, offset=field.offset * scale + offset)

    def blank(self, number: int | None = None) -> Message:
        """Its identifier is the file's, moved on to this node, unless `number` replaces it."""
        if number is None:
            number = self.message.frame_id + self.drive.node * self.drive.node_step
        if number >= self.n_ids:
            raise ValueError(f"identifier {number:#x} is too large for message {self.name!r}")
        can_id = number | (EXTENDED_ID if self.message.is_extended_frame else 0)
        return Message(can_id, bytes(self.message.length), is_fd=self.message.is_fd)

    def raw_values(self, values: Mapping[str, float], key: str) -> dict[str, int]:
        raw = {}
        for name, value in values.items():
            field = self.field(name)
            (low, high), rounding = field.value_range, abs(field.scale) / 2
            if not low - rounding <= value <= high + rounding:
                raise ValueError(f"{key}.{name}: give it a value from {low:g} to {high:g}, not {value:g}")
            raw[name] = round((value - field.offset) / field.scale)
        return raw

    def filled(self, values: Mapping[str, float], key: str, setpoint: str | None = None) -> Message:
        """With its other signals at zero. Zero bits need not mean that: they may ask for full speed backwards."""
        from cantools.database.errors import Error

        try:
            self.message.refresh(strict=True)
        except Error as error:
            raise ValueError(f"{self.drive.dbc}: {error}") from error
        page = page_of(self.message, [*values, setpoint or ""], self.raw_values(values, key))
        if page is None:
            raise ValueError(f"{key}: these signals of {self.name!r} are never on the same page of it")
        given = {name: raw * self.field(name).scale + self.field(name).offset for name, raw in page.items()}
        given |= values
        page = dict.fromkeys((each.name for each in self.message.signals if each.is_multiplexer), 0) | page
        on_page = [
            name
            for name in self.names
            if name != setpoint and page_of(self.message, [name], page) is not None
        ]
        constants = dict.fromkeys(on_page, 0.0) | given
        self.raw_values(constants, key)
        return with_constants(self.blank(), ((self.field(name), value) for name, value in constants.items()))


def _command(drive: DbcSettings) -> Message:
    source = Source(drive, drive.command)
    name = source.signal_for("setpoint") or drive.signals["setpoint"]
    setpoint = source.in_joint_units(name, "setpoint")
    if name in drive.constants:
        raise ValueError(f"constants.{name}: this signal is the setpoint; remove it")
    free_id_bits = (2**setpoint.width - 1) << setpoint.start_bit if setpoint.in_identifier else 0
    return replace(
        source.filled(drive.constants, "constants", name), fields=(setpoint,), free_id_bits=free_id_bits
    )


def fixed_frame(drive: DbcSettings, frame: FrameSettings, key: str, command: Message) -> Message:
    """One that names no message is sent as the command is."""
    message = replace(command, fields=(), free_id_bits=0)
    if frame.message is not None:
        source = Source(drive, frame.message)
        message = source.blank() if frame.data is not None else source.filled(frame.values, f"{key}.values")
    if frame.id is not None:
        message = replace(message, can_id=frame.id | (EXTENDED_ID if frame.id > 0x7FF else 0))
    if frame.data is not None:
        if not message.is_fd and len(message.template) <= 8 < len(bytes.fromhex(frame.data)):
            raise ValueError(f"{key}: this is a classic frame, which takes at most 8 bytes")
        message = replace(message, template=bytes.fromhex(frame.data))
    return message


def _steps(drive: DbcSettings, key: str, command: Message) -> tuple[Message, ...]:
    steps = tuple(fixed_frame(drive, frame, key, command) for frame in getattr(drive, key))
    for step in steps:
        special, values = (step.can_id, step.template), unpack(command, step.can_id, step.template)
        if values and pack_frame(command, values) == special != pack_frame(command, {"setpoint": 0}):
            raise ValueError(f"an ordinary command could equal the special frame {step.template.hex(' ')}")
    return steps


def _reply(source: Source, fields: list[Field], page: dict[str, int], number: int | None) -> Message:
    """One page of a feedback message."""
    drive, node = source.drive, source.signal_for("node")
    if node:  # All drives answer under one identifier and name themselves inside.
        if drive.node >= 2 ** source.field(node).width:
            raise ValueError(f"node {drive.node} does not fit in the signal {node!r}")
        page, number = page | {node: drive.node}, source.message.frame_id if number is None else number
    message = replace(source.blank(number), fields=tuple(fields), free_id_bits=source.id_bits)
    for name, raw in page.items():
        message = selecting(message, source.field(name), raw % 2 ** source.field(name).width)
    # Firmware often sends fewer bytes than its file says. A state must be there, but a fault code need not.
    optional = ("error_code",) if drive.enabled_status is not None else ("error_code", "status_word")
    needed = [field for field in fields if field.quantity not in optional] or fields
    return replace(message, shortest=max(field.n_bytes for field in needed))


def _request(source: Source, entry: FeedbackSettings, reply: Message, command: Message) -> Message | None:
    if entry.request is None:
        return None
    if isinstance(entry.request, FrameSettings):
        request = fixed_frame(source.drive, entry.request, "request", command)
    else:
        request = Message(reply.can_id | REMOTE_FRAME, b"")
    return replace(request, period_s=entry.period_s or 0)


def _feedback(drive: DbcSettings, command: Message) -> list[tuple[Message, Message | None]]:
    """Each page of each message that holds a reading, and the frame that asks for it."""
    found: list[tuple[Message, Message | None]] = []
    sources = [Source(drive, entry.message) for entry in drive.feedback]
    for entry, source in zip(drive.feedback, sources, strict=True):
        chosen = source.raw_values(entry.values, "feedback.values")
        pages: list[tuple[dict[str, int], list[Field]]] = []
        for quantity in READINGS:
            name = source.signal_for(quantity)
            if name is None or (own_page := page_of(source.message, [name, *chosen], chosen)) is None:
                continue
            fitting = (each for each in pages if page_of(source.message, [name], each[0]) is not None)
            if (shared := next(fitting, None)) is None:
                pages.append(shared := (own_page, []))
            shared[0].update(page_of(source.message, [name], shared[0]) or {})
            shared[1].append(source.in_joint_units(name, quantity))
        for page, fields in pages:
            reply = _reply(source, fields, page, drive.feedback_id if source is sources[0] else None)
            is_asked = entry.request is not None
            reply = replace(
                reply,
                period_s=entry.period_s or 0,
                is_requested=is_asked or entry.period_s is None,
                unasked_period_s=(source.message.cycle_time or 0) / 1000 if is_asked else 0,
            )
            found.append((reply, _request(source, entry, reply, command)))
        if not pages and len(sources) > 1:
            raise ValueError(
                f"feedback: {entry.message!r} holds none of the signals; name one of its own, or remove it"
            )
    for role, name in drive.signals.items():
        holders = [source for source in sources if source.signal_for(role)]
        n_read = sum(field.quantity == role for reply, _ in found for field in reply.fields)
        if role != "setpoint" and not (holders and (n_read or role == "node")):
            names = ", ".join(name for source in sources for name in source.names)
            raise ValueError(
                f"signals.{role}: the feedback has no signal {name!r} on its pages; it has {names}"
            )
        if n_read > 1:
            raise ValueError(
                f"signals.{role}: several messages have it; write it as '{holders[0].name}.{name}'"
            )
    return found


def _state(drive: DbcSettings, status: Field | None) -> State:
    bits = 2 ** min(status.width, 32) - 1 if status else 0
    if drive.fault_bits & ~bits:
        raise ValueError("fault_bits could never be seen; signals needs a status_word that holds them all")
    mask = bits if drive.status_mask is None else bits & drive.status_mask
    for key in ("enabled_status", "disabled_status"):
        if (value := getattr(drive, key)) is not None and (not mask or value & ~mask):
            raise ValueError(
                f"{key} could never be seen; signals needs a status_word that holds it, within status_mask"
            )
    if drive.enabled_status is None and (drive.disabled_status, drive.status_mask) != (None, None):
        raise ValueError("disabled_status and status_mask go with enabled_status; add that")
    if drive.enabled_status is not None and (
        drive.enabled_status == drive.disabled_status or drive.enabled_status & drive.fault_bits
    ):
        raise ValueError("enabled_status must differ from disabled_status, and have none of fault_bits")
    return State(drive.enabled_status, drive.disabled_status, mask, drive.fault_bits)


def dbc_protocol(drive: DbcSettings) -> Protocol:
    for needed in ("setpoint", "position"):
        if needed not in drive.signals:
            raise ValueError(f"signals needs an entry for {needed!r}")
    command = _command(drive)
    feedback, requests = zip(*_feedback(drive, command), strict=True)
    idles_on_command = drive.idle_frame == "command"
    protocol = Protocol(
        command,
        feedback,
        requests=requests,
        enable=_steps(drive, "enable_frame", command),
        disable=(command,) * idles_on_command + _steps(drive, "disable_frame", command),
        idles_on_command=idles_on_command,
    )
    for frame in drive.setup_frames:
        fixed_frame(drive, frame, "setup_frames", command)
    for each in drive.identifier_signals:
        find_message(drive.dbc, each.message)
    is_answered = any(
        reply.is_requested and not request for reply, request in zip(feedback, requests, strict=True)
    )
    if protocol.enable and drive.enabled_status is None and not is_answered:
        raise ValueError(
            f"no feedback answers the frames under {protocol.enable[-1].can_id & ID_BITS:#x} that enable it, so "
            "nothing shows that they work; add enabled_status, and a status_word to signals"
        )
    return replace(protocol, state=_state(drive, protocol.field("status_word")))
