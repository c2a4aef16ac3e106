"""Set-up of an absolute encoder (CiA 406), rotary or linear."""

from hil_drivers.canbus.message import Message
from hil_drivers.canopen import commissioning
from hil_drivers.canopen.node import Node, Refusal
from hil_drivers.canopen.objects import DEVICE_TYPE, U16, U32, name_of
from hil_drivers.canopen.settings import ObjectSettings, at
from hil_drivers.hydraulic.settings import EncoderSettings

POSITION_VALUE = at("0x6004", "u32")
ALARMS, POSITION_ERROR = (0x6503, 0), 0x1
# Rotary and linear, in the upper half of the device type. Their counts start anew at each power-up.
INCREMENTAL_KINDS = (4, 6)


def commission_encoder(node: Node, encoder: EncoderSettings, position: ObjectSettings, pdo: Message) -> None:
    commissioning.identify(node, "an encoder of CiA 406", 406)
    if (node.read(DEVICE_TYPE, U32) or 0) >> 16 in INCREMENTAL_KINDS:
        raise Refusal(
            "is an incremental encoder by 0x1000, so the joint's limits and linkage would shift at every "
            "power-up; use an absolute one"
        )
    commissioning.check_objects(node, {"position": position})
    if node.refusals:
        return
    with node.step():
        if (node.read(ALARMS, U16) or 0) & POSITION_ERROR:
            raise Refusal(
                f"reports a position error in {name_of(ALARMS)}; check its magnet or disc and its supply"
            )
    commissioning.stop_pdos(node)
    commissioning.write_rig_objects(node, encoder.sdo)
    commissioning.map_pdos(node, {"position": position}, None, [pdo])
    commissioning.start(node)
    count = node.require(position.address, position.data_type, "its position", "check the encoder")
    [field] = pdo.fields
    measure = "position" if encoder.cylinder_length_m is None else "cylinder length"
    node.notes.append(f"count {count}, {measure} {count * field.scale + field.offset:.4f}")
