"""The profile "cia408-cylinder": the host closes the force loop across a valve's and its sensors' nodes."""

import math
import socket
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, PrivateAttr, model_validator

from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import Quantity, Traffic
from hil_drivers.canbus.settings import DrivePlan, LinkContext
from hil_drivers.canopen.eds import read_eds
from hil_drivers.canopen.node import Node, talking_to
from hil_drivers.canopen.settings import ObjectSettings
from hil_drivers.canopen.traffic import node_services, pdo_field, pdo_traffic, tpdo_messages
from hil_drivers.canopen.valve import SPOOL_SETPOINT, WORDS, Cia408Drive, Overlap, spool_field
from hil_drivers.connection import Finding
from hil_drivers.errors import DeviceError
from hil_drivers.hydraulic.cyclic import CylinderDriver
from hil_drivers.hydraulic.encoder import POSITION_VALUE, commission_encoder
from hil_drivers.hydraulic.linkage import LinkageSettings, Travel
from hil_drivers.hydraulic.module import Module, Place
from hil_drivers.hydraulic.settings import PA_PER_BAR, CylinderSettings, EncoderSettings, InputSettings
from hil_drivers.joints import Joints

L_MIN_PER_M3_S = 60_000
# A reading is a cycle old and the valve needs about another, which costs 36° of phase at this many cycles a period.
FEWEST_CYCLES_IN_BANDWIDTH = 20


@dataclass(frozen=True)
class Installation:
    """What follows from a joint's limits, and from the other joints on its link."""

    joint: str
    travel: Travel
    modules: Mapping[int, Module]  # By node.
    rate_hz: float


class CylinderDrive(Cia408Drive):
    torque_quantity = "torque"
    takes_spool = holds_reset_bit = True
    cylinder: CylinderSettings
    linkage: LinkageSettings
    encoder: EncoderSettings
    pressure_a: InputSettings | None = None
    pressure_b: InputSettings | None = None
    load_cell: InputSettings | None = None
    supply_bar: Annotated[float, Field(ge=5, le=1000)]
    rated_flow_l_min: Annotated[float, Field(ge=0.01, le=10_000)]
    rated_drop_bar: Annotated[float, Field(ge=1, le=1000)]
    overlap: Overlap = 0.0
    valve_reversed: bool = False
    force_bandwidth_hz: PositiveFloat
    integral_time_s: PositiveFloat = 0.1
    # Oil in steel. Hoses and air only soften it, and the force loop is then slower than asked, not unstable.
    bulk_modulus_pa: Annotated[float, Field(ge=1e7, le=2e9)] = 1.4e9
    _installation: Installation = PrivateAttr()

    @model_validator(mode="after")
    def _has_its_parts(self) -> Self:
        if list(self.inputs) not in (["pressure_a", "pressure_b"], ["load_cell"]):
            raise ValueError("give either pressure_a and pressure_b, or load_cell")
        if self.encoder_period and self.encoder.cylinder_length_m is not None:
            raise ValueError("an encoder on the cylinder must not wrap; remove encoder_period")
        if unused := set(self.objects) - {*WORDS, "setpoint", "position"}:
            raise ValueError(
                f"objects.{min(unused)}: an input's object follows from its profile, channel and type"
            )
        return self

    @property
    def inputs(self) -> dict[str, InputSettings]:
        keys = ("pressure_a", "pressure_b", "load_cell")
        return {key: getattr(self, key) for key in keys if getattr(self, key)}

    @property
    def installation(self) -> Installation:
        return self._installation

    @property
    def spool_direction(self) -> int:
        return -1 if self.valve_reversed else 1

    @property
    def mapped_objects(self) -> dict[Quantity, ObjectSettings]:
        usual: dict[Quantity, ObjectSettings] = {**WORDS, "setpoint": SPOOL_SETPOINT}
        return {name: self.objects.get(name, entry) for name, entry in usual.items()}

    @property
    def position_object(self) -> ObjectSettings:
        return self.objects.get("position", POSITION_VALUE)

    def on_link(self, joint: str, link: LinkContext) -> Self:
        try:
            travel = self.linkage.travel(*link.joints[joint].position_limits)
        except ValueError as error:
            raise ValueError(f"linkage: {error}") from None
        self._check_sizes(travel, link.joints[joint].torque_limit, link.rate_hz)
        shared: dict[int, dict[Place, InputSettings]] = {each.node: {} for each in self.inputs.values()}
        for name, other in link.joints.items():
            for key, each in other.drive.inputs.items() if isinstance(other.drive, CylinderDrive) else ():
                shared.get(each.node, {})[name, key] = each
        modules = {number: Module(number, inputs, link.is_fd) for number, inputs in shared.items()}
        for module in modules.values():
            module.check()
        installed = self.model_copy()
        installed._installation = Installation(joint, travel, modules, link.rate_hz)
        return installed

    def _check_sizes(self, travel: Travel, torque_limit: float, rate_hz: float) -> None:
        if (needed_m := float(np.ptp(travel.lengths_m))) > self.cylinder.stroke_m * (1 + 1e-9):
            raise ValueError(
                f"position_limits need a stroke of {needed_m:.4g} m, and cylinder.stroke_m is "
                f"{self.cylinder.stroke_m:g}; narrow the limits, or check the linkage"
            )
        if self.force_bandwidth_hz > (highest_hz := rate_hz / FEWEST_CYCLES_IN_BANDWIDTH):
            raise ValueError(
                f"force_bandwidth_hz: a loop at {rate_hz:g} Hz is not stable above {highest_hz:.3g}; lower it"
            )
        force_n = torque_limit / float(np.abs(travel.arms_m).min())
        for key, each in self.inputs.items():
            low, high = (-force_n, force_n) if each is self.load_cell else (0, self.supply_bar)
            if each.valid[0] > low or each.valid[1] < high:
                raise ValueError(
                    f"{key}: it must measure from {low:.5g} to {high:.5g}, but its range, scale and type reach only "
                    f"from {each.valid[0]:.5g} to {each.valid[1]:.5g}; correct them, or lower "
                    + ("torque_limit" if each is self.load_cell else "supply_bar")
                )

    def encoder_span(self, position_limits: tuple[float, float]) -> tuple[float, float]:
        if self.encoder.cylinder_length_m is None:
            return position_limits
        return self.installation.travel.lengths_m.min(), self.installation.travel.lengths_m.max()

    def traffic(self, is_fd: bool) -> Traffic:
        objects, length_m = self.mapped_objects, self.encoder.cylinder_length_m
        command = [
            pdo_field("control_word", objects["control_word"]),
            spool_field(objects["setpoint"], self.spool_direction),
        ]
        valve = pdo_traffic(self.node, command, [pdo_field("status_word", objects["status_word"])], is_fd)
        offset = self.position_offset if length_m is None else length_m
        position = pdo_field("position", self.position_object, self.position_scale, offset)
        services = [*valve.services, *node_services(self.encoder.node)]
        for module in self.installation.modules.values():
            services += module.services(self.installation.rate_hz)
        feedback = valve.feedback + tpdo_messages(self.encoder.node, [position], is_fd)
        return replace(valve, feedback=feedback, services=tuple(services))

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        area_a, area_b = self.cylinder.areas_m2
        orifice = self.rated_flow_l_min / L_MIN_PER_M3_S / math.sqrt(PA_PER_BAR * self.rated_drop_bar / 2)
        return CylinderDriver(
            joints,
            self,
            plan,
            speed_per_root_force=orifice / math.sqrt(area_a**3 + area_b**3),
            stiffness_n_m=self.bulk_modulus_pa * (area_a + area_b) / (self.cylinder.stroke_m / 2),
        )

    def commission(self, node: Node, plan: DrivePlan) -> None:
        self.commission_valve(node, plan, plan.traffic.feedback[:1])

    def _parts(self, wire: socket.socket, plan: DrivePlan, *, is_dry: bool) -> Iterator[Callable[[], str]]:
        """For each node, what sets it up and returns what was found. The valve is last, as it needs the others."""

        def run(part: str, number: int, path: Path | None, steps: Callable[[Node], None]) -> str:
            eds = read_eds(path, number) if path else None
            with talking_to(wire, f"{plan.joint}'s {part}", self.link, number, eds, is_dry=is_dry) as node:
                steps(node)
            return f"{part} at node {number}: {', '.join(node.notes)}"

        encoder, pdo = self.encoder, plan.traffic.feedback[1]
        steps = partial(commission_encoder, encoder=encoder, position=self.position_object, pdo=pdo)
        yield partial(run, "encoder", encoder.node, encoder.eds, steps)
        for number, module in self.installation.modules.items():
            yield partial(
                run, "analogue module", number, module.eds, partial(module.commission, joint=plan.joint)
            )
        yield partial(run, "valve", self.node, self.eds, partial(self.commission, plan=plan))

    def configure(self, wire: socket.socket, plan: DrivePlan) -> None:
        for set_up in self._parts(wire, plan, is_dry=False):
            set_up()

    def probe(self, wire: socket.socket, plan: DrivePlan) -> Finding:
        found, refusals = [], []
        for look in self._parts(wire, plan, is_dry=True):
            try:
                found.append(look())
            except (DeviceError, ValueError) as error:
                refusals.append(str(error))
        if not all([self.eds, self.encoder.eds, *(each.eds for each in self.installation.modules.values())]):
            found.append("without the keys eds, only set-up can tell which objects are read-only")
        return Finding(plan.joint, not refusals, ". ".join(refusals) or "; ".join(found))
