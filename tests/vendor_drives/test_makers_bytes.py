"""Our frames against those of the makers' own packages, and the mocks against the same packages."""

import math

import can
import cantools
import moteus
import numpy as np
import pytest
import robstride_dynamics as robstride
from vendor_drives.arms import arm_with, heard, on_a_wire, preset

from hil_drivers.canbus.codec import pack_frame, unpack
from hil_drivers.canbus.message import EXTENDED_ID, ID_BITS
from hil_drivers.canbus.transport import SocketBus, socket_pair
from hil_drivers.dbc.protocol import with_constants
from hil_drivers.vendors.moteus import TIMEOUT_MS

TORQUES = np.random.default_rng(0).uniform(-15, 15, 50)


def protocol(drive):
    return arm_with(drive).plans()[0].traffic["lift"]


@pytest.fixture
def controller():
    query, command = moteus.QueryResolution(), moteus.PositionResolution()
    query.velocity = query.voltage = query.temperature = moteus.IGNORE
    command.position = command.kp_scale = command.kd_scale = command.ilimit_scale = moteus.INT8
    command.watchdog_timeout = moteus.INT16
    return moteus.Controller(2, query_resolution=query, position_resolution=command)


def torque_command(controller, torque):
    gains = {"kp_scale": 0, "kd_scale": 0, "ilimit_scale": 0}
    return controller.make_position(
        position=math.nan, feedforward_torque=torque, watchdog_timeout=0.0625, query=True, **gains
    )


def test_moteus_is_sent_its_makers_bytes(controller):
    ours = protocol("moteus")
    command = with_constants(ours.command, [(TIMEOUT_MS, 0.062)])
    for torque in TORQUES:
        can_id, payload = pack_frame(command, {"setpoint": torque})
        assert (can_id & ID_BITS, payload.rstrip(b"\x50")) == (
            0x8002,
            torque_command(controller, torque).data,
        )
    assert ours.disable[0].template.rstrip(b"\x50") == controller.make_stop(query=True).data


def test_the_mock_moteus_is_read_alike_by_its_makers_package(controller):
    with on_a_wire("moteus") as (_, port, _):

        def exchange(command):
            port.send(can.Message(arbitration_id=0x8002, data=command.data, is_fd=True))
            return port.recv(10)

        reply = exchange(controller.make_stop(query=True))
        theirs, ours = (
            command_values(controller, reply),
            unpack(protocol("moteus").feedback[0], 0x200, bytes(reply.data)),
        )
        assert ours == pytest.approx(
            {
                "status_word": theirs[0],
                "position": math.tau * theirs[1],
                "torque": theirs[3],
                "error_code": theirs[15],
            }
        )
        # It also understands the package's usual frames, which we never send.
        usual = command_values(controller, exchange(moteus.Controller(2).make_query()))
        assert usual[moteus.Register.POSITION] == pytest.approx(theirs[1], abs=0.2)
        port.send(
            can.Message(
                arbitration_id=2, data=controller.make_diagnostic_write(b"tel stop\n").data, is_fd=True
            )
        )
        poll = controller.make_diagnostic_read()
        assert poll.parse(exchange(poll)).data == b"OK\r\n"


def command_values(controller, reply):
    return controller.make_query().parse(reply).values


@pytest.fixture
def robstride_bus():
    near, far = socket_pair()
    with near, far, SocketBus(near) as host, SocketBus(far) as motor:
        bus = robstride.RobstrideBus(
            "", {name: robstride.Motor(2, name) for name in ("rs-01", "rs-02", "rs-03", "rs-04")}
        )
        bus.channel_handler, bus.host_id = host, 0xFD
        yield bus, motor
        bus.channel_handler = None


# For its other models, the package's table is older than their manuals.
@pytest.mark.parametrize("model", ["rs-01", "rs-02", "rs-03", "rs-04"])
def test_robstride_is_sent_its_makers_bytes(robstride_bus, model):
    (bus, motor), ours = robstride_bus, protocol(preset("robstride", model=model))
    for torque in TORQUES:
        bus.write_operation_frame(model, position=0, kp=0, kd=0, torque=torque)
        theirs, (can_id, payload) = motor.recv(0), pack_frame(ours.command, {"setpoint": torque})
        assert payload == theirs.data
        # It cuts the fraction off, on a scale that is one step shorter.
        assert (can_id & ID_BITS) - theirs.arbitration_id in (0, 0x100, 0x200)


def test_the_mock_robstride_is_run_by_its_makers_package(robstride_bus):
    (bus, _), ours = robstride_bus, protocol("robstride")
    with (
        on_a_wire("robstride") as (link, port, _),
        can.Bus(link["channel"], "virtual") as bus.channel_handler,
    ):
        bus.write("rs-02", robstride.ParameterType.CAN_TIMEOUT, 100_000)
        assert bus.read("rs-02", robstride.ParameterType.CAN_TIMEOUT) == 100_000
        heard(port)
        for switch, step, state in ((bus.enable, ours.enable[-1], 2), (bus.disable, ours.disable[0], 0)):
            switch("rs-02")
            sent, reply = port.recv(10), port.recv(10)
            assert (sent.arbitration_id | EXTENDED_ID, sent.data) == (step.can_id, step.template)
            assert (
                unpack(ours.feedback[0], reply.arbitration_id | EXTENDED_ID, bytes(reply.data))["status_word"]
                == state
            )
        bus.write_operation_frame("rs-02", position=0, kp=0, kd=0)
        position, _, torque, _ = bus.read_operation_frame("rs-02")
        _, reply = port.recv(10), port.recv(10)
        read = unpack(ours.feedback[0], reply.arbitration_id | EXTENDED_ID, bytes(reply.data))
        assert (read["position"], read["torque"]) == pytest.approx((position, torque), abs=1e-3)


def test_odrive_is_sent_what_its_makers_dbc_file_describes(shared):
    theirs = cantools.database.load_file(shared / "drives" / "odrive-cansimple.dbc")
    ours = protocol(preset("odrive", gear_ratio=1, torque_constant=0.05))

    def decoded(message, **values):
        can_id, payload = pack_frame(message, values)
        name = theirs.get_message_by_frame_id(can_id & ID_BITS).name
        return name, theirs.get_message_by_name(name).decode(payload, allow_truncated=True, allow_excess=True)

    assert [decoded(step, setpoint=1.5) for step in (*ours.enable, *ours.disable)] == [
        ("Axis2_Clear_Errors", {}),
        ("Axis2_Set_Controller_Mode", {"Control_Mode": "TORQUE_CONTROL", "Input_Mode": "PASSTHROUGH"}),
        ("Axis2_Set_Input_Torque", {"Input_Torque": 1.5}),
        ("Axis2_Set_Axis_State", {"Axis_Requested_State": "CLOSED_LOOP_CONTROL"}),
        ("Axis2_Set_Axis_State", {"Axis_Requested_State": "IDLE"}),
    ]
    signals = {"Pos_Estimate": 0.25, "Motor_Error": 0x400, "Iq_Measured": 20, "Axis_State": 8}
    read = {}
    for message in ours.feedback:
        source = theirs.get_message_by_frame_id(message.can_id)
        payload = source.encode({each.name: signals.get(each.name, 0) for each in source.signals})
        read |= unpack(message, source.frame_id, payload)
    assert read == pytest.approx(
        {"position": math.pi / 2, "error_code": 0x400, "torque": 1, "status_word": 8}
    )
