"""`hil home`, against a mock that outlives it as a drive does."""

import uuid
from contextlib import ExitStack

import pytest
from rig_samples import served
from servo_samples import POSITION, TWINS, eds_with, servo_rig

import hil
from hil.assembly import make_connections, make_joints, probe
from hil.backend import Backend
from hil_drivers.canopen import homing
from hil_drivers.errors import DeviceError


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    monkeypatch.setattr(homing, "STATE_TIMEOUT_S", 20)


def incremental(eds=None, **keys):
    """Its joint powers up at 0.3, away from its home switch at 0.1."""
    link = {"interface": "virtual", "channel": uuid.uuid4().hex}
    keys = {"encoder": "incremental", "position_offset": 0.1} | keys
    return servo_rig(eds, link, rate_hz=100, patient=True, joint={"home": 0.3}, **keys)


def home(rig, search):
    [connection] = make_connections(rig, make_joints(rig), Backend(rig, ExitStack()))
    return connection.home("servo", search=search)


@pytest.mark.parametrize(
    ("changes", "search", "keys"),
    [({}, True, {}), (TWINS["life guarding"][1] | {"1018sub1": 0xFB}, False, {"profile": POSITION})],
)
def test_a_homed_drive_runs(tmp_path, changes, search, keys):
    rig = incremental(eds_with(tmp_path, changes), **keys)
    with served(rig) as mock:
        assert not probe(rig)[1].healthy
        assert home(rig, search) == pytest.approx(0.1, abs=0.02)
        assert not mock.truth()["powered"].any()
        assert mock.truth()["position"][0] == pytest.approx(0.1 if search else 0.3, abs=0.02)
        assert "; homed" in probe(rig)[1].message
        with hil.Robot(rig, allow_motion=True, allow_non_realtime=True) as robot:
            robot.arm()
            assert robot.read("position")[0] == pytest.approx(0.1, abs=0.03)


def test_a_search_that_does_not_end_leaves_the_drive_disabled_and_not_homed(monkeypatch):
    monkeypatch.setattr(homing, "SEARCH_TIMEOUT_S", 0)
    rig = incremental(position_offset=-1.9)
    with served(rig) as mock:
        with pytest.raises(DeviceError, match=r"did not find its home.*0x6098"):
            home(rig, search=True)
        assert not mock.truth()["powered"].any()
        assert not probe(rig)[1].healthy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gaze", "neck_pan"], "give either --here"),
        (["gaze", "nose", "--here"], "has no joint 'nose'"),
        (["desk_arm", "lift", "--search"], "would fall after a search"),
        (["gaze", "neck_pan", "--here"], "homing would move its zero"),
    ],
)
def test_the_command_refuses_what_is_unsafe(command, arguments, message):
    code, output = command("home", *arguments)
    assert code == 2
    assert message in " ".join(output.split())


def test_the_command_needs_permission_and_reports_the_position(command, monkeypatch):
    rig = incremental()
    monkeypatch.setattr(hil, "load_rig", lambda _: rig)
    with served(rig):
        assert "--allow-motion" in command("home", "rig.toml", "servo", "--here")[1]
        code, result = command("home", "rig.toml", "servo", "--here", "--allow-motion", "--json")
    assert (code, result) == (0, {"positions": {"servo": pytest.approx(0.1, abs=0.002)}})
