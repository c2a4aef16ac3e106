"""Set-up and `hil doctor` against the `canopen` library's own nodes, and against valves as makers differ."""

import configparser
import re
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import canopen
import pytest
from rig_samples import edited, load, served

import hil_drivers
from hil.assembly import make_connections, make_joints, probe
from hil.backend import Backend
from hil_drivers.errors import DeviceError

FOLDER = Path(hil_drivers.__file__).parent
VALVE, ENCODER, MODULE = 3, 13, 22  # The stick's nodes.
FILES = {VALVE: "plain_valve.eds", ENCODER: "encoder.eds", MODULE: "cia404.eds"}
MOOG = {"1018sub1": 0x28}


def virtual():
    return {"interface": "virtual", "channel": uuid.uuid4().hex}


def eds_with(source, target, changes):
    """A copy in which sections are given a value, are made read-only with it by a string, or are removed by None."""
    parser = configparser.RawConfigParser()
    parser.optionxform = str
    parser.read(source)
    for name, section in list(parser.items()):  # The library gives compact arrays no defaults.
        if count := int(section.pop("CompactSubObj", 0)):
            member = {key: value for key, value in section.items() if key != "ObjectType"}
            parser.read_dict({f"{name}sub{number:X}": member for number in range(count + 1)})
            del section["DataType"]
    for name, value in changes.items():
        if value is None:
            parser.remove_section(name)
            continue
        if name not in parser:
            if "sub" in name and name[:4] not in parser:
                parser[name[:4]] = {"ParameterName": name[:4], "ObjectType": "0x9"}
            kind = {"1016": 7, "1018": 7, "1029": 5, "6314": 3}.get(name[:4], 2)
            parser[name] = {"ParameterName": name, "DataType": kind, "AccessType": "rw"}
        parser[name]["DefaultValue"] = str(value)
        if isinstance(value, str):
            parser[name]["AccessType"] = "ro"
    with target.open("w") as file:
        parser.write(file, space_around_delimiters=False)
    return target


@pytest.fixture
def stick(tmp_path):
    """The excavator's stick alone, with a file for each node."""

    def make(changes, link=None, **drive):
        files = {
            node: eds_with(FOLDER / "hydraulic/mock" / name, tmp_path / name, changes.get(node, {}))
            for node, name in FILES.items()
        }

        def edit(data):
            data["joints"], data["links"]["machine"] = [data["joints"][2]], link or {}
            del data["model"], data["hand"]
            own = data["joints"][0]["drive"]
            own |= {"eds": str(files[VALVE]), **drive}
            own["encoder"]["eds"], own["pressure_a"]["eds"] = str(files[ENCODER]), str(files[MODULE])

        return edited("excavator", edit), files

    return make


@contextmanager
def local_nodes(link, files):
    """Yield the nodes, and the list of all that is written to them."""
    network, writes = canopen.Network(), []
    network.NOTIFIER_CYCLE = 0.005
    network.connect(**link)
    try:
        for number, path in files.items():
            network.create_node(number, str(path)).add_write_callback(
                lambda index, subindex, number=number, **_: writes.append((number, index, subindex))
            )
        yield network, writes
    finally:
        for node in network.values():
            node.nmt.stop_heartbeat()
        network.disconnect()


def set_up(rig):
    with ExitStack() as resources:
        [connection] = make_connections(rig, make_joints(rig), Backend(rig, resources))
        resources.enter_context(connection.opened())


def mapping(node, index):
    return [node.sdo[index][number + 1].raw for number in range(node.sdo[index][0].raw)]


def test_the_librarys_nodes_are_set_up_and_the_doctor_writes_nothing(stick):
    link = virtual()
    rig, files = stick({VALVE: {"6314sub1": 3000, "6043": 9}}, link)
    with local_nodes(link, files) as (network, writes):
        assert all(finding.healthy for finding in probe(rig))
        assert writes == []
        set_up(rig)
        valve, encoder, module = (network[number] for number in FILES)
        assert (mapping(valve, 0x1600), mapping(valve, 0x1A00)) == ([0x60400010, 0x63000110], [0x60410010])
        assert [valve.sdo[index].raw for index in (0x6040, 0x6042, 0x6043)] == [1, 1, 2]
        assert (valve.sdo[0x1400][5].raw, valve.sdo[0x6314][1].raw) == (50, 0)
        assert (mapping(encoder, 0x1A00), encoder.sdo[0x1800][2].raw) == ([0x60040020], 1)
        assert mapping(module, 0x1A00) == [0x71300110, 0x61500108, 0x71300210, 0x61500208]
        assert [module.sdo[0x6112][channel].raw for channel in (1, 2, 3)] == [1, 1, 0]
        writes.clear()
        set_up(rig)  # Another joint may be held by the module's readings.
        assert MODULE not in [number for number, _, _ in writes]


ON = {"6112sub1": 1, "6112sub2": 1}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({VALVE: {"1000": 402}}, r"stick's valve \(node 3 on machine\) is a CiA 402 device"),
        ({VALVE: {"1400sub5": None}}, "would run on if the host died"),
        ({VALVE: {"6043": "5"}}, "refuses 2 in 0x6043.*set control_mode"),
        ({VALVE: {"6314sub1": "3000"}}, "refuses 0 in 0x6314:1"),
        ({VALVE: MOOG | {"2830sub5F": 0}}, "has 0 in 0x2830:95.*would stay open"),
        ({VALVE: MOOG | {"2830sub5F": 1}}, "has 1 in 0x2830:95"),
        ({VALVE: {"1400sub5": None, "1016sub1": 0, "1029sub1": "1"}}, "refuses 0 in 0x1029:1"),
        ({ENCODER: {"1000": 0x40196}}, r"stick's encoder \(node 13 on machine\) is an incremental"),
        ({ENCODER: {"6004": None}}, "has no object 0x6004; say in objects.position"),
        ({ENCODER: {"6503": 1}}, "reports a position error in 0x6503"),
        ({ENCODER: {"1800sub2": "254"}}, "refuses 1 in 0x1800:2"),
        ({MODULE: {"1000": 401}}, "is a CiA 401 device by 0x1000, not cia404"),
        (
            {MODULE: {"6150sub2": None, "6150": None} | {f"6150sub{n:X}": None for n in range(17)}},
            "reports_status",
        ),
        ({MODULE: {"6112sub2": "0"}}, "refuses 1 in 0x6112:2"),
        ({MODULE: ON | {"6150sub2": 4}}, "flags pressure_b as not valid, with 0x04 in 0x6150:2"),
        ({MODULE: ON | {"7130sub1": -5000}}, "gives -50 bar for pressure_a in 0x7130:1"),
        ({MODULE: {"1A00sub1": "0x71300210"}}, "refuses 0x71300110 in 0x1A00:1"),
    ],
)
def test_the_doctor_finds_what_set_up_refuses(stick, changes, message, monkeypatch):
    monkeypatch.setattr("hil_drivers.canopen.node.Node.await_value", lambda node, *what: node.read(*what[:2]))
    link = virtual()
    rig, files = stick(changes, link)
    with local_nodes(link, files) as (_, writes):
        [_, finding] = probe(rig)
        assert (finding.healthy, writes) == (False, [])
        assert re.search(message, finding.message)
        with pytest.raises(DeviceError, match=message):
            set_up(rig)


@pytest.mark.parametrize(
    ("objects", "drive"),
    [
        ({"6043": "1"}, {}),
        ({"6043": "5"}, {"control_mode": 5}),
        (MOOG | {"2830sub5F": 0}, {"sdo": [{"object": "0x2830:95", "type": "i8", "value": 2}]}),
        ({"1400sub5": None, "1016sub1": 0, "1029sub1": 1}, {}),
    ],
)
def test_valves_that_differ_move_and_close_when_the_host_dies(tmp_path, mock_robot, objects, drive):
    eds = eds_with(FOLDER / "hydraulic/mock/plain_valve.eds", tmp_path / "valve.eds", objects)
    robot = mock_robot(
        edited("excavator", lambda data: data["joints"][0]["drive"].update(drive, eds=str(eds)))
    )
    robot.arm()
    robot.move_to([0.2, *robot.rig.home[1:]])
    robot.wait(1)
    assert robot.read("position_true")[0] > 0.1
    robot.session.backend.clock.sleep(0.06)
    assert not robot.session.backend.shared.truth()["powered"].any()


def force_valve(link, **keys):
    def edit(data):
        data["links"]["bus"] = link
        data["joints"][0]["drive"].pop("control_mode", None)
        data["joints"][0]["drive"] |= keys

    return edited("bench", edit)


def test_an_unconfirmed_mode_never_reaches_a_real_link():
    link = virtual()
    rig = force_valve(link)
    with local_nodes(link, {1: FOLDER / "canopen/mock/valve.eds"}) as (_, writes):
        with pytest.raises(DeviceError, match="set control_mode to the number for 0x6043"):
            set_up(rig)
        assert writes == []
    with served(rig):
        [refused] = [finding for finding in probe(rig) if not finding.healthy]
        assert "set control_mode" in refused.message
    assert all(finding.healthy for finding in probe(rig.mocked()))
    assert [joint.drive.stated_mode for joint in load("arm").joints] == [None] * 7


@pytest.mark.parametrize(
    "keys", [{"control_mode": -3}, {"sdo": [{"object": "0x6043", "type": "i8", "value": -3}]}]
)
def test_a_stated_mode_is_sent(keys):
    link = virtual()
    rig = force_valve(link, **keys)
    rig = rig.model_copy(update={"joints": rig.joints[:1]})
    with local_nodes(link, {1: FOLDER / "canopen/mock/valve.eds"}) as (network, _):
        set_up(rig)
        assert network[1].sdo[0x6043].raw == -3


def test_a_mode_is_stated_once():
    with pytest.raises(ValueError, match="control_mode and the entry for 0x6043 in sdo differ"):
        force_valve({}, control_mode=8, sdo=[{"object": "0x6043", "type": "i8", "value": 9}])
