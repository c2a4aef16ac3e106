"""The mock of a cylinder's joint: a valve, an encoder and analogue modules, each from its own EDS file."""

from collections.abc import Set
from pathlib import Path

import numpy as np

from hil_drivers.canbus.mock.bus import MockNode
from hil_drivers.canopen.mock.dictionary import Dictionary, described
from hil_drivers.canopen.mock.valve import MockCia408
from hil_drivers.hydraulic.driver import CylinderDrive
from hil_drivers.hydraulic.mock.nodes import AnalogueModule, Attachment, Encoder
from hil_drivers.hydraulic.module import Module
from hil_drivers.mock.cylinder import Mechanism
from hil_drivers.mock.cylinder_sheet import CylinderSheet
from hil_drivers.mock.faults import Injected
from hil_drivers.mock.kinds import ActuatorKind, MockContext

FOLDER = Path(__file__).parent
NODE_FAULTS = frozenset({Injected.SILENT_NODE, Injected.NODE_REBOOT, Injected.EMERGENCY})
INPUT_FAULTS = frozenset({Injected.BROKEN_WIRE, Injected.FROZEN_SIGNAL})


class MockCylinder(MockCia408):
    drive: CylinderDrive
    own_eds = FOLDER / "plain_valve.eds"

    def actuator(self) -> ActuatorKind:
        drive, linkage = self.drive, self.drive.linkage
        longest_arm_m = float(np.abs(drive.installation.travel.arms_m).max())
        mechanism = Mechanism.FOUR_BAR if linkage.rocker_pivot_m else Mechanism.PINS
        sheet = CylinderSheet(
            areas_m2=drive.cylinder.areas_m2,
            stroke_m=drive.cylinder.stroke_m,
            supply_pa=1e5 * drive.supply_bar,
            rated_flow_m3_s=drive.rated_flow_l_min / 1000 / 60,
            rated_drop_pa=1e5 * drive.rated_drop_bar,
            overlap=drive.overlap,
            longest_arm_m=longest_arm_m,
            mechanism=Mechanism.LEVER if linkage.arm_m else mechanism,
            lever_m=linkage.arm_m or 0,
            **linkage.model_dump(exclude={"arm_m"}, exclude_none=True),
        )
        step = abs(drive.position_scale) / (1 if drive.encoder.cylinder_length_m is None else longest_arm_m)
        return ActuatorKind(step, is_hydraulic=True, takes_spool=True, cylinder=sheet)

    def _own_modules(self, joint: str) -> list[Module]:
        """A module that joints share goes by the name of its first input."""
        return [
            each for each in self.drive.installation.modules.values() if next(iter(each.inputs))[0] == joint
        ]

    def part_faults(self, joint: str) -> dict[str, Set[Injected]]:
        faults: dict[str, Set[Injected]] = {f"{joint}.{key}": INPUT_FAULTS for key in self.drive.inputs}
        faults |= {_name_of(module): INPUT_FAULTS | NODE_FAULTS for module in self._own_modules(joint)}
        return faults | {f"{joint}.encoder": NODE_FAULTS}

    def nodes(self, context: MockContext, joint: str) -> list[MockNode]:
        drive, encoder = self.drive, self.drive.encoder
        objects = described(
            encoder.eds, FOLDER / "encoder.eds", encoder.node, (drive.position_object, *encoder.sdo)
        )
        attachment = Attachment(context.plant, joint, context.faults_of(f"{joint}.encoder"))
        dictionary = Dictionary(objects, encoder.node, self.is_fd, 406)
        nodes = [*super().nodes(context, joint), Encoder(attachment, dictionary, context.joint(joint), drive)]
        for module in self._own_modules(joint):
            objects = described(module.eds, FOLDER / f"{module.profile}.eds", module.number, module.sdo)
            attachment = Attachment(context.plant, joint, context.faults_of(_name_of(module)))
            node = AnalogueModule(
                attachment, Dictionary(objects, module.number, self.is_fd, module.device_type)
            )
            for (owner, key), settings in module.inputs.items():
                node.wire(context.joint(owner), context.faults_of(f"{owner}.{key}"), key, settings)
            nodes.append(node)
        return nodes


def _name_of(module: Module) -> str:
    return ".".join(next(iter(module.inputs)))
