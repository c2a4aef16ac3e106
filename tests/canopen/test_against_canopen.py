"""Set-up and the doctor against the `canopen` library's own node, which reads the file by its own parser."""

import uuid
from contextlib import ExitStack, contextmanager

import canopen
import pytest
from servo_samples import POSITION, RECORD, TORQUE, TWINS, VENDORS, eds_with, new, servo_rig, written

from hil.assembly import make_connections, make_joints, probe
from hil.backend import Backend
from hil_drivers.errors import DeviceError

FRESH = {0x1000: 0x20192, 0x6041: 0x240, 0x6064: 0}  # What a file may leave to the device.


class Served:
    def __init__(self, node, link, eds):
        self.node, self.link, self.eds, self.writes = node, link, eds, []
        for index, value in FRESH.items():
            node.sdo[index].raw = value
        node.add_write_callback(self.note)

    def note(self, index, subindex, od, data):
        self.writes.append((index, subindex, od.decode_raw(data)))
        if index == 0x6060:
            self.node.data_store[0x6061] = {0: bytes(data)}

    def __getitem__(self, address):
        index, subindex = address if isinstance(address, tuple) else (address, 0)
        variable = self.node.object_dictionary.get_variable(index, subindex)
        return variable and variable.decode_raw(self.node.get_data(index, subindex))

    def rig(self, with_eds=True, **keys):
        return servo_rig(self.eds if with_eds else None, self.link, **keys)


@contextmanager
def serving(eds):
    link = {"interface": "virtual", "channel": uuid.uuid4().hex}
    with canopen.Network() as network:
        network.NOTIFIER_CYCLE = 0.005
        network.connect(**link)
        served = Served(network.create_node(2, str(eds)), link, eds)
        try:
            yield served
        finally:
            served.node.nmt.stop_heartbeat()


def set_up(rig):
    [connection] = make_connections(rig, make_joints(rig), Backend(rig, ExitStack()))
    with connection.opened():
        pass


def mapping(served, index):
    return [served[index, n + 1] for n in range(served[index, 0])]


def check_set_up(eds, profile, with_eds):
    with serving(eds) as served:
        rig = served.rig(with_eds, profile=profile)
        assert [finding.message for finding in probe(rig) if not finding.healthy] == []
        assert (served.writes, served.node.nmt.state) == ([], "INITIALISING")
        set_up(rig)
        assert not any(value & 0xF for index, _, value in served.writes if index == 0x6040)
        mode = served[0x6060]
        assert mode in ((4, 10) if profile == TORQUE else (7, 8))
        setpoint = {4: 0x60710010, 10: 0x60710010, 7: 0x60C10120, 8: 0x607A0020}[mode]
        assert mapping(served, 0x1600) == [0x60400010, setpoint]
        feedback = []
        for index in range(0x1800, 0x1808):
            if (cob_id := served[index, 1]) and not cob_id >> 31 and served[index + 0x200, 0]:
                assert (cob_id & 0x7FF, served[index, 2]) == (0x182 + 0x100 * (index - 0x1800), 1)
                feedback += mapping(served, index + 0x200)
        assert feedback == [0x60640020, *[0x60770010] * (profile == TORQUE), 0x60410010]
        assert served[0x1400, 1] & ~0x4000_0000 == 0x202
        life_ms = (served[0x100C] or 0) * (served[0x100D] or 0)
        assert served[0x1016, 1] == 126 << 16 | 50 or 50 in (served[0x1400, 5], life_ms)
        assert served[0x6007] in (None, 1, 2)
        assert served[0x6072] in (None, 2000)
        if mode != 4:
            assert (served[0x60C2, 1], served[0x60C2, 2]) in ((None, None), (2, -3))


@pytest.mark.parametrize("name", VENDORS)
def test_a_vendors_drive_is_set_up(shared, name):
    check_set_up(shared / "drives" / name, VENDORS[name], with_eds=True)


# The others need their file: the Nanotec for its current limit, and the Faulhaber for its mode.
@pytest.mark.parametrize("name", sorted(set(VENDORS) - {"C5-E-2-09.eds", "MCLM3002P-CO.eds"}))
def test_most_are_also_without_their_file(shared, name):
    check_set_up(shared / "drives" / name, VENDORS[name], with_eds=False)


@pytest.mark.parametrize("name", TWINS)
def test_each_kind_of_drive_is_set_up(tmp_path, name):
    check_set_up(eds_with(tmp_path, TWINS[name][1]), TWINS[name][0], with_eds=True)


READ_ONLY = {"AccessType": "ro"}
FROM_THE_DRIVE = {"position_scale": None, "torque_scale": None, "gear_ratio": 26}
REFUSALS = [
    ({"1016.*": None}, {}, "neither in 0x1016.*would run on if the host died; check"),
    ({"6007": READ_ONLY}, {}, "would not be disabled by 0x6007.*; give that object"),
    ({}, {"sdo": [written("0x6007", "i16", 0)]}, "would not be disabled by 0x6007"),
    ({"6007": None, "1029sub1": READ_ONLY}, {}, "stays operational by 0x1029:1.*; make that object 0"),
    ({"6071": None, "6502": 0x80}, {}, 'in 0x6502; use profile = "cia402-position"'),
    ({"6077": None}, {}, "has no object 0x6077; .*reports_torque = false"),
    ({"6064": {"PDOMapping": 0}}, {}, "cannot put 0x6064 into a PDO.*; say in objects.position"),
    ({"6071": {"DataType": 4}}, {}, "has 0x6071 as i32.*; say in objects.setpoint"),
    ({"1600sub.": READ_ONLY}, {}, "in 0x1600:2, a PDO mapping.*read-only.*; this driver needs"),
    ({"1800sub2": READ_ONLY}, {}, "refuses 1 in 0x1800:2.*; set it with the maker's tool"),
    ({"60C2sub2": READ_ONLY}, {"rate_hz": 480}, "2.083 ms in 0x60C2; .*rate_hz = 500"),
    ({"1018sub1": 0x26C}, {"rate_hz": 480}, "2.083 ms in 0x60C2; .*rate_hz = 500"),
    ({"6072": READ_ONLY}, {}, "limited to 100 .* by 0x6072.*; lower torque_limit to 0.5 "),
    ({"6073": new(6, 3000) | {"ParameterValue": 800}}, {}, "limited to 800 .* by 0x6073.*to 4 "),
    ({"6071": {"LowLimit": -1000, "HighLimit": 1000}}, {}, "does not take 2000 in 0x6071.*; lower"),
    ({"6076": 50_000}, {}, "rated torque of 50 N·m in 0x6076.*; correct torque_scale"),
    ({"6076": 500}, {"gear_ratio": 100}, "a count is 0.05 at the joint, not 0.005; correct"),
    ({"608Fsub1": 4096}, {"gear_ratio": 100}, "position_scale of 1.53398e-05 by .*0x608F.*; correct"),
    ({"608Fsub1": 4096}, FROM_THE_DRIVE, "no rated torque in 0x6076; enter"),
    ({"6076": 500}, FROM_THE_DRIVE, "0x608F.; give position_scale"),
    ({}, {"sdo": [written("0x2000", "u8", 1)]}, "refuses 1 in 0x2000.*does not exist.*; compare"),
    ({}, {"encoder": "incremental"}, "0x6041 does not show that it was homed.*; run `hil home"),
]


@pytest.mark.parametrize(("changes", "keys", "message"), REFUSALS, ids=range(len(REFUSALS)))
def test_the_doctor_finds_what_set_up_refuses_and_writes_nothing(tmp_path, changes, keys, message):
    with serving(eds_with(tmp_path, changes)) as served:
        rig = served.rig(**keys)
        _, finding = probe(rig)
        assert (finding.healthy, served.writes) == (False, [])
        with pytest.raises(DeviceError, match=rf"^servo \(node 2 on bus\) .*{message}") as refusal:
            set_up(rig)
        assert finding.message.split(" (")[:2] == str(refusal.value).split(" (")[:2]


def test_the_doctor_lists_every_refusal(tmp_path):
    with serving(eds_with(tmp_path, {"1016.*": None, "6072|60C2sub1": READ_ONLY})) as served:
        _, finding = probe(served.rig())
    assert all(name in finding.message for name in ("0x6072", "0x60C2", "0x1016"))


@pytest.mark.parametrize(("code", "healthy"), [(0x8130, True), (0x3220, False)])
def test_the_fault_that_the_end_of_a_run_leaves_is_no_finding(tmp_path, code, healthy):
    with serving(eds_with(tmp_path, {"603F": code})) as served:
        served.node.sdo[0x6041].raw = 0x208
        assert probe(served.rig())[1].healthy == healthy


def test_another_devices_heartbeat_must_not_feed_the_watchdog(tmp_path):
    with serving(eds_with(tmp_path, {})) as served:
        served.node.add_read_callback(lambda **_: served.node.network.send_message(0x77E, b"\5"))
        with pytest.raises(DeviceError, match="another device sends that heartbeat"):
            set_up(served.rig())
        set_up(served.rig(host_node=100))
        assert served[0x1016, 1] == 100 << 16 | 50


@pytest.mark.parametrize(("rate_hz", "period"), [(480, (208, -5)), (400, (25, -4)), (100, (10, -3))])
def test_the_cycle_time_is_written(tmp_path, rate_hz, period):
    with serving(eds_with(tmp_path, {"60B2": new(3, 40)})) as served:
        set_up(served.rig(rate_hz=rate_hz))
        assert (served[0x60C2, 1], served[0x60C2, 2], served[0x60B2]) == (*period, 0)


@pytest.mark.parametrize(
    ("changes", "position_scale"),
    [
        ({"608Fsub1": 4000}, "6.04152e-05"),  # 2π / 4000 / 26
        ({"608Fsub1": 4000, "60A8": new(7, 0xFF410000)}, "6.7128e-05"),  # A tenth of a degree.
        ({"6092": RECORD, "6092sub1": new(7, 360), "6092sub2": new(7, 1)}, "0.00067128"),
    ],
)
def test_the_position_unit_is_read(tmp_path, changes, position_scale):
    with serving(eds_with(tmp_path, changes)) as served:
        _, finding = probe(served.rig(profile=POSITION, **FROM_THE_DRIVE))
    assert f"position_scale {position_scale} from the drive" in finding.message


def test_maxons_own_units_are_known(shared):
    """The file's drive has 3200 increments a turn, and a motor of 512,871 µN·m."""
    with serving(next((shared / "drives").glob("epos4_50*.dcf"))) as served:
        _, finding = probe(served.rig(**FROM_THE_DRIVE))
    assert "position_scale 7.55191e-05 from the drive; torque_scale 0.0133346 from" in finding.message
