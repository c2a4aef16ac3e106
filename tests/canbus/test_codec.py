"""Our one codec against cantools, canopen and frames worked out by hand."""

import canopen
import numpy as np
import pytest
from canopen import objectdictionary as od
from cantools.database import can as dbc
from cantools.database.conversion import BaseConversion
from hypothesis import given
from hypothesis import strategies as st

from hil_drivers.canbus.codec import pack, unpack
from hil_drivers.canbus.message import Field, Message
from hil_drivers.canopen.settings import at
from hil_drivers.canopen.traffic import pdo_field, pdo_message
from hil_drivers.dbc.messages import signal_field

QUANTITIES = ["control_word", "setpoint", "status_word", "position", "torque"]
TYPES = ["i8", "u8", "i16", "u16", "i32", "u32"]


@st.composite
def dbc_messages(draw):
    length = draw(st.sampled_from([1, 3, 8, 12, 64]))
    is_float = length >= 8 and draw(st.booleans())
    width = draw(st.sampled_from([32, 64]) if is_float else st.integers(1, min(48, 8 * length)))
    first = draw(st.integers(0, 8 * length - width))
    big_endian = draw(st.booleans())
    scale, offset = draw(st.sampled_from([(1, 0), (0.25, -3), (-0.5, 16)]))
    signal = dbc.Signal(
        "value",
        first // 8 * 8 + 7 - first % 8 if big_endian else first,
        width,
        "big_endian" if big_endian else "little_endian",
        is_signed=draw(st.booleans()),
        conversion=BaseConversion.factory(scale, offset, is_float=is_float),
    )
    return dbc.Message(5, "message", length, [signal], is_fd=length > 8), draw(
        st.binary(min_size=length, max_size=length)
    )


@pytest.mark.parametrize("round_", range(8))
@given(data=st.data())
def test_agrees_with_cantools(round_, data):
    theirs, payload = data.draw(dbc_messages())
    payload = bytes(np.random.default_rng([round_, *payload]).bytes(len(payload))) if round_ else payload
    ours = Message(5, bytes(theirs.length), (signal_field(theirs, "value", "position"),), theirs.is_fd)
    value = theirs.decode(payload)["value"]
    np.testing.assert_equal(unpack(ours, 5, payload)["position"], float(value))
    if abs(value) < 1e30:
        assert pack(ours, {"position": value}) == theirs.encode({"value": value}, padding=False)


@given(st.permutations(QUANTITIES), st.lists(st.sampled_from(TYPES), min_size=5, max_size=5), st.randoms())
def test_agrees_with_canopen(order, types, random):
    dictionary, fields = canopen.ObjectDictionary(), []
    for n, (quantity, kind) in enumerate(zip(order, types, strict=True)):
        variable = od.ODVariable(quantity, 0x2100 + n)
        variable.data_type = getattr(od, ("INTEGER" if kind[0] == "i" else "UNSIGNED") + kind[1:])
        dictionary.add_object(variable)
        if sum(field.width for field in fields) + len(variable) <= 64:
            fields.append(pdo_field(quantity, at(hex(variable.index), kind)))
    ours = pdo_message(0x181, fields, is_fd=False)
    theirs = canopen.pdo.PdoMap(canopen.RemoteNode(1, dictionary).tpdo, None, None)
    variables = [theirs.add_variable(field.quantity) for field in fields]
    values = {field.quantity: random.randint(*field.raw_range) for field in ours.fields}
    for variable, value in zip(variables, values.values(), strict=True):
        variable.raw = value
    assert pack(ours, values) == bytes(theirs.data)
    assert unpack(ours, 0x181, bytes(theirs.data)) == values


@pytest.fixture
def load():
    """A rig needs nearly every compiled module, and .ci/aarch64 builds only a few."""
    return pytest.importorskip("rig_samples").load


def test_a_spool_command_never_reaches_the_float_position(load):
    command = load("boom").plans()[0].traffic["slew"].command
    assert pack(command, {"control_word": 7, "setpoint": 0.5}).hex(" ") == "07 00 00 20"
    assert pack(command, {"control_word": 7, "setpoint": 9}).hex(" ") == "07 00 00 40"
    assert pack(command, {"control_word": 7, "setpoint": -np.inf}).hex(" ") == "07 00 00 c0"


def test_the_mini_cheetah_frame_asks_for_torque_alone(load):
    traffic = load("desk_arm").plans()[0].traffic["lift"]
    frame = int.from_bytes(pack(traffic.command, {"setpoint": 9}), "big")
    position, velocity, kp, kd, torque = frame >> 48, *(frame >> shift & 0xFFF for shift in (36, 24, 12, 0))
    assert (traffic.command.can_id, kp, kd, torque) == (2, 0, 0, round(27 * 4095 / 36))
    assert abs(position - 32767.5) < 1
    assert abs(velocity - 2047.5) < 1
    reply = bytes.fromhex("02 ffff 000fff 0000")
    assert unpack(traffic.feedback[0], 0, reply) == pytest.approx(
        {"position": 12.5, "torque": 18, "status_word": 0}
    )
    assert unpack(traffic.feedback[0], 0, b"\x03" + reply[1:]) is None


@pytest.mark.parametrize(("value", "raw"), [(1e9, 32767), (-1e9, -32768), (np.nan, 0), (2.5001, 3)])
def test_values_saturate_and_never_wrap(value, raw):
    message = Message(1, bytes(2), (Field("setpoint", 0, 16, signed=True),))
    assert int.from_bytes(pack(message, {"setpoint": value}), "little", signed=True) == raw


def test_short_frames_are_not_decoded_and_padded_ones_are():
    message = Message(1, bytes(2), (Field("position", 0, 16),))
    assert unpack(message, 1, b"\1") is None
    assert unpack(message, 1, b"\1\0\xff") == {"position": 1}


@pytest.mark.parametrize(
    "field", [Field("torque", 1, 16), Field("torque", 0, 10, big_endian=True), Field("torque", -8, 8)]
)
def test_a_field_outside_its_frame_is_refused(field):
    with pytest.raises(ValueError, match="does not fit"):
        pack(Message(1, bytes(2), (field,)), {})
