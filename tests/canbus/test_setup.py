"""Set-up against devices that are not what the rig file says, and frames that are not what they seem."""

import socket
import struct
import threading
import uuid
from contextlib import ExitStack

import can
import canopen
import pytest
from rig_samples import edited, load, served

import hil
from hil.assembly import make_connections, make_joints, probe
from hil.backend import Backend
from hil.mock.backend import MockBackend
from hil_drivers.canbus.driver import CanLink
from hil_drivers.canbus.transport import SocketBus, open_link, socket_pair
from hil_drivers.canopen import node
from hil_drivers.canopen.mock.dictionary import Dictionary
from hil_drivers.canopen.mock.valve import OWN_EDS
from hil_drivers.cycle import Fault
from hil_drivers.errors import DeviceError

SPOOL = {"profile": "cia408-spool", "spool_per_torque": 0.01, "full_spool_speed": 5}


@pytest.fixture
def wire(monkeypatch):
    monkeypatch.setattr(node, "SDO_TIMEOUT_S", 0.3)
    return {"interface": "virtual", "channel": uuid.uuid4().hex}


def bench_with(wire=None, joint=0, **drive):
    def edit(data):
        data["links"]["bus"] = wire or {}
        if drive.get("profile", "").startswith("cia402"):
            data["joints"][joint]["drive"].pop("control_mode", None)
        data["joints"][joint]["drive"] |= drive

    return edited("bench", edit)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"profile": "cia402-torque"}, "is a CiA 408 device by 0x1000, not cia402-torque"),
        ({"node": 9}, r"valve \(node 9 on bus\) does not answer"),
        (
            {"sdo": [{"object": "0x2830:1", "type": "i8", "value": 1}]},
            "refuses 1 in 0x2830:1, a setting.*Object does not exist",
        ),
    ],
)
def test_a_wrong_device_is_named_and_nothing_is_enabled(wire, change, message):
    with served(bench_with(wire)) as shared_state:
        with (
            pytest.raises(DeviceError, match=message),
            hil.Robot(bench_with(wire, **change), allow_non_realtime=True),
        ):
            pass
        assert not shared_state.truth()["powered"].any()


def test_the_doctor_goes_on_past_a_silent_node(wire):
    with served(bench_with(wire)):
        findings = probe(bench_with(wire, node=9))
    assert [finding.healthy for finding in findings] == [True, False, True, True]


def test_a_missing_interface_is_explained():
    [finding] = probe(load("bench", links={"bus": {"interface": "socketcan", "channel": "no_such_can"}}))
    assert not finding.healthy
    assert "cannot open socketcan channel 'no_such_can'" in finding.message


def test_real_hardware_needs_real_time_and_permission_to_move(wire):
    rig = bench_with(wire)  # Its file asks for no priority.
    with served(rig) as shared_state:
        with pytest.raises(PermissionError, match="not real-time"), hil.Robot(rig, allow_motion=True):
            pass
        with (
            hil.Robot(rig, allow_non_realtime=True) as robot,
            pytest.raises(PermissionError, match="allow_motion"),
        ):
            robot.arm()
        assert not shared_state.truth()["powered"].any()


def test_an_eds_file_and_vendor_objects_are_used(tmp_path):
    objects = {"position": {"object": "0x2201:3", "type": "i32"}}
    eds = tmp_path / "valve.eds"
    eds.write_text(OWN_EDS.read_text().replace("[6601sub1", "[2201sub3").replace("[6601", "[2201"))
    with hil.Robot(bench_with(eds=str(eds), objects=objects), fast=True) as robot:
        robot.arm()
        robot.move_to([0.3, 0, 0])
        robot.wait(3)
        assert robot.read("position_true")[0] == pytest.approx(0.3, abs=0.02)
    with (
        pytest.raises(DeviceError, match="has no object 0x6601:1; say in objects"),
        hil.Robot(bench_with(eds=str(eds)), fast=True),
    ):
        pass


@pytest.mark.parametrize(
    ("joint", "ignored", "message"),
    [
        ("servo", 0x6060, "shows mode 0 in 0x6061, not 10"),
        ("servo", 0x1016, "keeps a watchdog of 1500 ms neither"),
        ("servo", 0x6007, "would not be disabled by 0x6007"),
        ("servo", 0x6072, "is limited to 100 thousandths of its rating by 0x6072"),
        ("servo", 0x60C2, "does not take a cycle time of 10 ms"),
        ("valve", 0x6043, "did not keep 8 in 0x6043, its mode"),
        ("valve", 0x1400, "keeps a watchdog of 1500 ms neither"),
        ("valve", 0x1600, "did not keep 0x65800120 in 0x1600:2, a PDO mapping"),
        ("valve", 0x1A00, "did not keep 0x66010120 in 0x1A00:1, a PDO mapping"),
    ],
)
def test_a_drive_that_takes_a_setting_and_ignores_it_is_refused(wire, monkeypatch, joint, ignored, message):
    def is_ignored(address):
        return address[0] == ignored and address != (0x1400, 1)

    write = Dictionary._write
    monkeypatch.setattr(
        Dictionary, "_write", lambda self, at, *rest: is_ignored(at) or write(self, at, *rest)
    )
    with pytest.raises(DeviceError, match=f"{joint} .*{message}"), hil.Robot(bench_with(), fast=True):
        pass


def test_the_rig_may_choose_a_vendors_own_mode():
    with hil.Robot(bench_with(control_mode=-2), fast=True) as robot:
        assert robot.fault is None


@pytest.mark.parametrize(
    ("joint", "keys", "message"),
    [
        (0, {"sdo": [{"object": "0x2830:256", "type": "i8", "value": 1}]}, "at most 255"),
        (0, SPOOL | {"objects": {"setpoint": {"object": "0x6300:1", "type": "u16"}}}, "must be i16 or i32"),
        (2, {"feedback_id": 0}, "motor and CANopen's NMT both use identifier 0x0"),
        (2, {"node": 0x81}, "motor and CANopen node 1 both use identifier 0x81"),
        (2, {"setup_frames": [[-1, "00"]]}, "greater than or equal to 0"),
        (2, {"setup_frames": [[5, "00" * 9]]}, "at most 8 bytes"),
    ],
)
def test_settings_that_would_put_wrong_frames_on_the_bus_are_refused(joint, keys, message):
    with pytest.raises(ValueError, match=message):
        bench_with(joint=joint, **keys)


@pytest.mark.parametrize("channel", ["", 0])
def test_socketcan_needs_the_name_of_one_bus(channel):
    with pytest.raises(ValueError, match='such as channel = "can0"'):
        bench_with({"interface": "socketcan", "channel": channel})


def test_an_adapter_without_its_makers_library_is_explained(wire, monkeypatch):
    def bus(*_, **__):
        raise NameError("name 'canGetNumberOfChannels' is not defined")

    monkeypatch.setattr(can, "Bus", bus)
    [finding] = probe(bench_with(wire))
    assert "its driver is installed" in finding.message


def test_the_mock_refuses_what_a_device_would():
    rig = load("bench")
    with ExitStack() as resources:
        mock = MockBackend(rig, resources, fast=True)
        link = mock.as_connected(rig).links["bus"]
        with mock.setting_up(), link.open_wire("bus") as wire, canopen.Network(SocketBus(wire)) as network:
            network.NOTIFIER_CYCLE = 0.01
            sdo = network.connect().add_node(1, str(OWN_EDS)).sdo
            sdo.RESPONSE_TIMEOUT = 5
            for address, data, code in [
                ((0x1000, 0), bytes(4), 0x06010002),
                ((0x6040, 0), bytes(4), 0x06070010),
                ((0x6040, 7), bytes(2), 0x06090011),
                ((0x1600, 0), bytes(1), 0x08000022),  # The PDO is still switched on.
            ]:
                with pytest.raises(canopen.SdoAbortedError) as refusal:
                    sdo.download(*address, data)
                assert refusal.value.code == code
            states = []
            for word in (0x7, 0x7, 0x7, 0x1):
                sdo.download(0x6040, 0, bytes([word, 0]))
                states.append(sdo.upload(0x6041, 0)[0])
            assert states == [0x9, 0xB, 0xF, 0x9]


@pytest.mark.parametrize(
    ("can_id", "payload", "fault", "counters"),
    [
        (0x2000_0002, bytes(8), Fault.NO_FAULT, [1, 0, 0, 0]),  # Lost arbitration.
        (0x2000_0020, bytes(8), Fault.NO_FAULT, [1, 1, 0, 0]),  # No acknowledgement.
        (0x2000_0081, b"\x10\x81" + bytes(6), Fault.NO_FAULT, [1, 0, 0, 0]),  # It looks like node 1's EMCY.
        (0x2000_0040, bytes(8), Fault.BUS_OFF, [1, 0, 0, 0]),
        (0x081, bytes(8), Fault.NO_FAULT, [0, 0, 0, 0]),  # "The error has cleared."
        (0x081, b"\x10\x81" + bytes(6), Fault.DRIVE_EMERGENCY, [0, 0, 0, 0]),
        (0x701, b"\0", Fault.NODE_REBOOTED, [0, 0, 0, 0]),
        (0x181, bytes(3), Fault.NO_FAULT, [0, 0, 1, 0]),
        (0x8000_0081, b"\x10\x81" + bytes(6), Fault.NO_FAULT, [0, 0, 1, 0]),
    ],
)
def test_frames_are_graded(can_id, payload, fault, counters):
    rig = load("bench")
    joints = make_joints(rig)
    [connection] = make_connections(rig, joints, Backend(rig, ExitStack()))
    near, far = socket_pair()
    with near, far:
        connection.device.attach(near.fileno(), 0)
        connection.device.poll(0.01)
        far.send(struct.pack("=IB3x8s", can_id, len(payload), payload))
        assert connection.device.poll(0.02)[0] == fault
        assert list(joints.signals.view("can_bus")) == counters
        far.shutdown(socket.SHUT_RDWR)
        assert connection.device.poll(0.03)[0] == Fault.LINK_LOST


def test_commands_that_waited_behind_a_blocked_adapter_are_not_sent_late(wire, monkeypatch):
    queued, sent = threading.Event(), []

    def send(bus, message, timeout=None):
        if message.arbitration_id == 1:
            queued.wait()
            raise can.CanOperationError("the transmit buffer is full")
        sent.append(message.arbitration_id)

    monkeypatch.setattr("can.interfaces.virtual.VirtualBus.send", send)
    for numbers in ([1, 2, 3], [4, 5]):
        with open_link("bus", CanLink(**wire)) as near, SocketBus(near) as host:
            for number in numbers:
                host.send(can.Message(arbitration_id=number, is_extended_id=False))
            queued.set()
    assert sent == [4, 5]
