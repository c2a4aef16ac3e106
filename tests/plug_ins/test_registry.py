"""What installed packages offer under a name, and what is said when that goes wrong."""

from importlib.metadata import entry_points

import pytest
from rig_samples import edited, load

from hil_drivers import registry
from hil_drivers.canopen.valve import ForceDrive


@pytest.fixture
def install(tmp_path, monkeypatch):
    def add(package, group, name, target):
        folder = tmp_path / f"{package}-1.0.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(f"[lwpr_hil.{group}]\n{name} = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(registry, "_installed", registry._installed.__wrapped__)

    return add


def test_every_kind_that_we_list_loads():
    groups = [group for group in entry_points().groups if group.startswith("lwpr_hil.")]
    assert all(isinstance(each.load(), type) for group in groups for each in entry_points(group=group))
    assert entry_points(group="lwpr_hil.drives").names == entry_points(group="lwpr_hil.mock_drives").names


def test_a_plug_in_cannot_take_over_a_name(install):
    install("other", "drives", "cia408-force", "hil_drivers.dbc.driver:DbcDrive")
    with pytest.raises(ValueError, match="the packages lwpr-hil and other each provide 'cia408-force'"):
        load("arm")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("absent_module:Task", "cannot be loaded: No module named 'absent_module'"),
        ("json:loads", "not as a Task"),
    ],
)
def test_a_broken_plug_in_is_named_and_spoils_only_rigs_that_use_it(install, target, message):
    install("broken", "tasks", "dance", target)
    assert load("arm").task.kind == "figure_eight"
    with pytest.raises(ValueError, match=f"task: the package broken provides 'dance', but .*{message}"):
        load("arm", task={"kind": "dance"})


def test_a_drive_needs_its_own_kind_of_link(monkeypatch):
    monkeypatch.setattr(ForceDrive, "link_kind", "ethercat")
    with pytest.raises(ValueError, match="needs a link of the kind 'ethercat', and shoulder is 'can'"):
        load("arm")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"task": {}}, "task: add the key 'kind', as one of 'csv'"),
        ({"task": "sweep"}, "task: must be a table, not 'sweep'"),
        ({"task": {"kind": ["sweep"]}}, "task: 'kind' must be one of"),
        ({"task": {"kind": "os:system"}}, "task: 'kind' must be one of"),
        ({"sensors": [{"kind": "lidar"}]}, "sensors.1: 'kind' must be one of 'gyro', 'imu', 'vision'"),
        (
            {"sensors": [{"kind": "imu", "port": "mock", "mock": {"bdy": "a"}}]},
            "imu.mock.bdy: .* did you mean body",
        ),
        ({"mock": {"faults": [{"kind": "flood"}]}}, "mock.faults.1.kind: must be one of lost_frames"),
        ({"joint_defaults": {"mock": {"leak": 1}}}, "joints.turn.mock.leak: unknown key"),
    ],
)
def test_tables_whose_keys_others_define_are_checked_as_the_rig_loads(table, message):
    def edit(data):
        data["joint_defaults"] |= table.get("joint_defaults", {})
        data.update({key: value for key, value in table.items() if key != "joint_defaults"})

    with pytest.raises(ValueError, match=message):
        edited("desk_arm", edit)
