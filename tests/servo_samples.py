"""Rigs of one CiA 402 joint, and EDS files that differ from our own as vendors' do."""

import configparser
import re

from rig_samples import edited

from hil_drivers.canopen.mock.servo import OWN_EDS

TORQUE, POSITION = "cia402-torque", "cia402-position"
VENDORS = {
    "C5-E-2-09.eds": TORQUE,
    "Elmo.dcf": TORQUE,
    "ElmoSimplIQ.dcf": TORQUE,
    "Epos4_70_15.eds": TORQUE,
    "epos4_50_15_can_ec90flat_gp52c_mile800_node1.dcf": TORQUE,
    "maxon_motor_EPOS4_0170h_6150h_0000h_0000h.eds": TORQUE,
    "ZeroErrDriver.eds": TORQUE,
    "MCLM3002P-CO.eds": POSITION,
    "Schunk_0_63.dcf": POSITION,
}


def new(data_type, default=0, access="rw"):
    return {
        "ParameterName": "New",
        "DataType": data_type,
        "AccessType": access,
        "DefaultValue": default,
        "PDOMapping": 1,
    }


RECORD = {"ParameterName": "New", "ObjectType": 9}

# By a pattern of sections: None removes them, a table changes or adds keys, and anything else is their default.
TWINS = {
    "heartbeat": (TORQUE, {}),
    "RPDO timer": (TORQUE, {"1016.*": None, "1400sub5": new(6)}),
    "life guarding": (TORQUE, {"1016.*": None, "100C": new(6), "100D": new(5)}),
    "no option codes": (TORQUE, {"6007|605[AE]|1029.*|60C2.*|607[26]": None}),
    "fixed identifiers, profile torque": (
        TORQUE,
        {"1[48]0.sub1": {"AccessType": "ro"}, "6502": 0x6D, "6087": new(7)},
    ),
    "short PDOs": (TORQUE, {"1A0.sub[34]": None}),
    "cyclic position": (POSITION, {"607[17]": None}),
    "interpolated position": (POSITION, {"607[17]": None, "6502": 0x43, "60C1": RECORD, "60C1sub1": new(4)}),
}


def eds_with(folder, changes):
    parser = configparser.RawConfigParser()
    parser.optionxform = str
    parser.read(OWN_EDS)
    for pattern, change in changes.items():
        for name in [name for name in parser.sections() if re.fullmatch(pattern, name)] or [pattern]:
            if change is None:
                assert parser.remove_section(name)
            else:
                parser.read_dict({name: change if isinstance(change, dict) else {"DefaultValue": change}})
    with (folder / "drive.eds").open("w") as file:
        parser.write(file)
    return folder / "drive.eds"


def servo_rig(eds=None, link=None, rate_hz=500, patient=False, joint=None, **drive):
    """The bench's servo alone, as node 2, with a limit of 10 N·m. A key that is None is left out."""

    def edit(data):
        servo = data["joints"][1] | (joint or {})
        keys = servo["drive"] | {"eds": eds and str(eds)} | drive
        servo["drive"] = {key: value for key, value in keys.items() if value is not None}
        data |= {"joints": [servo], "rate_hz": rate_hz, "links": {"bus": link or {}}, "model": "servo.xml"}
        data["guard"] = data["guard"] if patient else {}

    return edited("bench", edit)


def written(address, kind, value):
    return {"object": address, "type": kind, "value": value}
