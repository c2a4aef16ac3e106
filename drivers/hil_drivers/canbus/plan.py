"""Works out a link's traffic from its settings, and refuses what cannot fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import cast

from hil_drivers.canbus.message import ID_BITS, OCCASIONAL, Message, Service, Traffic
from hil_drivers.canbus.port import wire_time_s
from hil_drivers.canbus.settings import BusSettings, CanDriveSettings, DrivePlan, LinkContext
from hil_drivers.links import LinkPlan

MAX_LOAD = 0.8  # The rest is for retransmissions, emergencies and the drives' reply time.
MAX_DRIVES = 32  # With two replies each, they fill half of what a cycle can read.
MAX_FRAMES = 128  # What a cycle can send, and what it can read.
SLCAN_BITS_PER_FRAME = 220  # A full frame is 22 characters of ten bits.


@dataclass(frozen=True)
class BusPlan(LinkPlan):
    link: BusSettings

    @cached_property
    def drives(self) -> dict[str, CanDriveSettings]:
        """The drives by joint name, in the order of their commands."""
        context, drives = LinkContext(self.joints, self.rate_hz, self.link.data_bitrate is not None), {}
        for name, joint in self.joints.items():
            with _blaming(name):
                drives[name] = cast(CanDriveSettings, joint.drive).on_link(name, context)
        return drives

    @cached_property
    def traffic(self) -> dict[str, Traffic]:
        return {joint: _traffic(joint, drive, self.link) for joint, drive in self.drives.items()}

    @property
    def trigger(self) -> Message | None:
        return next((each.trigger.message for each in self.traffic.values() if each.trigger), None)

    @property
    def services(self) -> list[Service]:
        """The drives' triggers and services, each once however many drives share it."""
        named = (service for each in self.traffic.values() for service in (each.trigger, *each.services))
        return list(dict.fromkeys(filter(None, named)))

    @property
    def outgoing(self) -> list[Message]:
        """The most that a cycle sends. The trigger goes last, so that the replies do not hold the commands up."""
        sent = (message for traffic in self.traffic.values() for message in traffic.sent)
        return [
            *(message for message in sent if message.period_s != OCCASIONAL),
            *filter(None, [self.trigger]),
        ]

    def _is_feedback(self, service: Service) -> bool:
        return service.is_incoming and service.rate_hz == self.rate_hz

    @property
    def incoming(self) -> list[Message]:
        """With the frames of shared nodes that come in every cycle."""
        shared = [each.message for each in self.services if self._is_feedback(each)]
        return [message for traffic in self.traffic.values() for message in traffic.feedback] + shared

    @property
    def incoming_ids(self) -> set[tuple[int, int]]:
        """Each identifier that the host listens to, with those of its bits that may differ."""
        services = [service.message for service in self.services if service.is_incoming]
        return {(message.can_id, message.free_id_bits) for message in self.incoming + services}

    def wire_time_s(self, messages: list[Message]) -> float:
        data_bitrate = self.link.data_bitrate or self.link.bitrate
        return sum(wire_time_s(message, self.link.bitrate, data_bitrate) for message in messages)

    @property
    def load(self) -> float:
        """The share of the time for which the bus is busy, with worst-case bit stuffing."""
        rates_hz = [(message, message.rate_hz(self.rate_hz)) for message in self.outgoing + self.incoming]
        rates_hz += [(each.message, each.rate_hz) for each in self.services if not self._is_feedback(each)]
        return sum(self.wire_time_s([message]) * rate_hz for message, rate_hz in rates_hz)

    def drive_plan(self, joint: str, timeout_s: float, watchdog_s: float) -> DrivePlan:
        traffic = self.traffic[joint]
        up_to_it = list(self.traffic.values())[: list(self.joints).index(joint) + 1]
        sent_first = self.outgoing if traffic.trigger else [m for each in up_to_it for m in each.sent]
        return DrivePlan(
            joint=joint,
            traffic=traffic,
            sample_delay_s=self.wire_time_s([message for message in sent_first if not message.period_s]),
            range_middle=sum(self.joints[joint].position_limits) / 2,
            timeout_s=timeout_s,
            watchdog_s=watchdog_s,
            period_s=1 / self.rate_hz,
            position_limits=self.joints[joint].position_limits,
            torque_limit=self.joints[joint].torque_limit,
            is_mock=self.link.is_mock,
            link_ids=frozenset(
                message.can_id
                for each in self.traffic.values()
                for message in (*each.sent, *each.feedback, *(service.message for service in each.services))
            ),
        )

    def check(self) -> None:
        if len(self.joints) > MAX_DRIVES:
            raise ValueError(f"links.{self.name}: a link takes at most {MAX_DRIVES} drives; add another link")
        if max(len(self.outgoing), len(self.incoming)) > MAX_FRAMES:
            raise ValueError(
                f"links.{self.name}: a cycle takes {MAX_FRAMES} frames each way; add another link"
            )
        if len({each.trigger for each in self.traffic.values()} - {None}) > 1:
            raise ValueError(
                f"links.{self.name}: its drives need different trigger frames; give each kind a link"
            )
        _check_identifiers(self)
        _check_load(self)
        for joint in self.joints:
            _check_ranges(self, joint)


@contextmanager
def _blaming(joint: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"joints.{joint}.drive: {error}") from error


def _traffic(joint: str, drive: CanDriveSettings, link: BusSettings) -> Traffic:
    is_fd = link.data_bitrate is not None
    with _blaming(joint):
        traffic = drive.traffic(is_fd)
        if not is_fd and any(m.is_fd or len(m.template) > 8 for m in traffic.sent + traffic.feedback):
            raise ValueError("its messages need CAN FD; set the link's data_bitrate")
    return traffic


def _check_identifiers(plan: BusPlan) -> None:
    owned = [(joint, m) for joint, t in plan.traffic.items() for m in t.sent + t.feedback]
    owned += [(service.owner, service.message) for service in plan.services]
    for (one, first), (other, second) in combinations(owned, 2):
        is_own_variant = one == other and OCCASIONAL in (first.period_s, second.period_s)
        if first.collides_with(second) and not is_own_variant:
            raise ValueError(
                f"links.{plan.name}: {one} and {other} both use identifier {first.can_id & ID_BITS:#x}; "
                "give each drive its own node, and identifiers that the others' protocols leave free"
            )


def _check_load(plan: BusPlan) -> None:
    if plan.load > MAX_LOAD:
        # CANopen, the protocol with a trigger, has classic frames only. Its nodes destroy FD frames.
        could_use_fd = plan.trigger is None and plan.link.data_bitrate is None
        raise ValueError(
            f"links.{plan.name}: {len(plan.drives)} drives at {plan.rate_hz:g} Hz need {plan.load:.0%} of "
            f"the bus, and the limit is {MAX_LOAD:.0%}; move joints to another link, "
            f"{'use CAN FD if every device on it has that, ' if could_use_fd else ''}"
            f"or lower rate_hz to {int(plan.rate_hz * MAX_LOAD / plan.load) - 1}"
        )
    if plan.link.interface == "slcan":
        rates_hz = (sum(m.rate_hz(plan.rate_hz) for m in each) for each in (plan.outgoing, plan.incoming))
        needed_baud = max(rates_hz) * SLCAN_BITS_PER_FRAME
        if needed_baud > MAX_LOAD * float(plan.link.options.get("tty_baudrate", 115200)):
            raise ValueError(
                f"links.{plan.name}: slcan needs a serial line of {needed_baud / MAX_LOAD:.0f} baud here; "
                "raise options.tty_baudrate, lower rate_hz or use a SocketCAN adapter"
            )


def _check_ranges(plan: BusPlan, name: str) -> None:
    joint, drive, traffic = plan.joints[name], plan.drives[name], plan.traffic[name]
    needs = {"torque_limit": (traffic.field(drive.torque_quantity), -joint.torque_limit, joint.torque_limit)}
    if not drive.encoder_period:
        needs["position_limits"] = (traffic.field("position"), *drive.encoder_span(joint.position_limits))
    elif drive.encoder_period <= joint.position_limits[1] - joint.position_limits[0]:
        raise ValueError(
            f"joints.{name}.drive.encoder_period: the count wraps within position_limits, "
            "so the position at start-up would be ambiguous"
        )
    for key, (field, low, high) in needs.items():
        if field and not field.value_range[0] <= low < high <= field.value_range[1] + 1e-9:
            raise ValueError(
                f"joints.{name}.{key}: the drive's frames reach only from {field.value_range[0]:.4g} "
                f"to {field.value_range[1]:.4g}; narrow the limit or correct the drive's scale"
            )
