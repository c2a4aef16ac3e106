import subprocess
import sys
import warnings

import numpy as np
import pytest
from model_samples import joint, link, moment_kg_m, pendulum, rig_of, torques, urdf
from rig_samples import PATIENT
from scipy.spatial.transform import Rotation

from hil.bodies import Bodies
from hil.description.masses import physical_inertia
from hil.description.notes import ModelWarning
from hil.description.reader import read_description

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")

IMPOSSIBLE = 'ixx="0.001" iyy="0.001" izz="0.01" ixy="0" ixz="0" iyz="0"'
# A cube of 0.1 m around x = 0.2 m: 1 kg of water.
CUBE = "".join(f"v {x} {y} {z}\n" for x in (0.15, 0.25) for y in (-0.05, 0.05) for z in (-0.05, 0.05))
CUBE += "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
BOX = '<collision><origin xyz="0.2 0 0"/><geometry><box size="0.1 0.1 0.1"/></geometry></collision>'


def mesh(file):
    shape = f'<geometry><mesh filename="{file}"/></geometry>'
    return f"<visual>{shape}</visual><collision>{shape}</collision>"


def mjcf(body, head=""):
    bob = f'<body name="bob"><joint name="pitch" axis="0 1 0"/>{body}</body>'
    return f"<mujoco>{head}<worldbody>{bob}</worldbody></mujoco>"


@pytest.mark.parametrize("file", ["package://absent/a.stl", "absent.dae", "file://$(find absent)/a.STL"])
def test_meshes_of_a_link_with_an_inertial_are_not_read(tmp_path, file):
    assert moment_kg_m(
        rig_of(tmp_path / "a.urdf", pendulum(bob=link("bob", more=mesh(file))))
    ) == pytest.approx(0.1)


@pytest.mark.parametrize("shape", [BOX, mesh("package://arm/cube.obj"), mesh("../cube.obj")])
def test_a_moving_link_without_an_inertial_is_weighed_by_its_shape(tmp_path, shape):
    rig = rig_of(tmp_path / "arm/urdf/a.urdf", pendulum(bob=f'<link name="bob">{shape}</link>'))
    (tmp_path / "arm/cube.obj").write_text(CUBE)
    with pytest.warns(ModelWarning, match="collision shapes.*bob"):
        assert moment_kg_m(rig) == pytest.approx(0.2, rel=1e-5)


def test_a_shape_fixed_to_a_link_with_an_inertial_weighs_nothing(tmp_path):
    text = pendulum(f'<link name="guard">{BOX}</link>', joint("mount", "bob", "guard", "fixed"))
    with pytest.warns(ModelWarning, match="massless: guard"):
        assert moment_kg_m(rig_of(tmp_path / "a.urdf", text)) == pytest.approx(0.1)
    asked = text.replace("</robot>", '<mujoco><compiler inertiafromgeom="auto"/></mujoco></robot>')
    assert moment_kg_m(rig_of(tmp_path / "b.urdf", asked)) == pytest.approx(0.6)


@pytest.mark.parametrize("name", ["a.xml", "a.mjcf"])
def test_mjcf_reads_only_the_meshes_that_give_mass(tmp_path, name):
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes/cube.obj").write_text(CUBE)
    (tmp_path / "assets.xml").write_text(
        '<mujoco><asset><mesh file="cube.obj"/><mesh file="absent.stl"/><texture name="t" type="2d" file="absent.png"/>'
        '<material name="m" texture="t"/></asset></mujoco>'
    )
    geoms = '<geom type="mesh" mesh="cube" material="m"/><geom type="mesh" mesh="absent" density="0"/>'
    text = mjcf(geoms, '<compiler meshdir="meshes"/><include file="assets.xml"/>')
    assert moment_kg_m(rig_of(tmp_path / name, text)) == pytest.approx(0.2, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pendulum(bob=f'<link name="bob">{mesh("package://absent/a.stl")}</link>'), "mass of bob.*mesh"),
        (pendulum(bob=f'<link name="bob">{mesh("a.dae")}</link>'), "mass of bob.*mesh"),
        (mjcf('<geom type="mesh" mesh="a"/>', '<asset><mesh file="a.stl"/></asset>'), "mass of bob.*mesh"),
        (pendulum(bob='<link name="bob"/>'), "none of the links"),
        (pendulum(bob=link("bob", mass=-1)), "'bob' has a negative mass"),
        (pendulum(bob=link("bob", mass="nan")), "'bob'"),
        (pendulum(bob=link("bob", mass="1,5")), "in link 'bob'"),
        (pendulum(joint("more", "bob", "absent")), "'absent', and there is no such link"),
        (pendulum(joint("more", "base", "bob")), "child of two joints"),
        (pendulum(joint("more", "bob", "base")), "loop of joints"),
        (pendulum('<include filename="tool.urdf"/>'), "xacro without its prefix"),
        ('<!DOCTYPE robot [<!ENTITY tool SYSTEM "tool.xml">]>' + pendulum("&tool;"), "entity 'tool'"),
        ("\n\n" + pendulum()[:-9], "not a valid MJCF or URDF.*line 6"),
        (pendulum().replace("0.3 0 0", "nan 0 0"), "'bob' or its joint"),
        (pendulum().replace("inertial>", "Inertial>"), "<Inertial> of bob"),
        (pendulum().replace('rpy="0.3 0.2 0.1"', 'quat_xyzw="0 1 0 0"'), "quat_xyzw"),
        (pendulum(link("bob")), "two links are named 'bob'"),
        ("<sdf/>", "begins <sdf>"),
        ("", "not a valid MJCF or URDF"),
    ],
    ids=lambda value: value[:30] if "<" not in value else "file",
)
def test_what_cannot_be_right_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        Bodies(rig_of(tmp_path / "a.xml", text).model_file)


@pytest.mark.parametrize(
    "text",
    [
        '\n<!-- a -- b -->\n<?xml version="1.0"?>' + pendulum(),
        pendulum().replace("\n", "\r\n").encode("utf-8-sig"),
        pendulum().encode("utf-16"),
        pendulum("<!-- Müller -->").encode("latin-1"),
        pendulum() + "\r\n\0",
        pendulum("<gazebo><sensor:camera/></gazebo>", '<transmission><joint name="pitch"/></transmission>'),
        pendulum().replace("</joint>", '<axis xyz="1 0 0"/></joint>'),
        pendulum().replace("revolute", "continuous"),
    ],
    ids=range(8),
)
def test_files_as_people_save_them_give_the_same_model(tmp_path, text):
    assert moment_kg_m(rig_of(tmp_path / "A.URDF", text)) == pytest.approx(0.1)


def test_mended_inertias_are_possible_and_possible_ones_are_left_alone():
    rng = np.random.default_rng(0)
    for _ in range(300):
        axes = Rotation.random(random_state=rng).as_matrix()
        moments = np.sort(rng.uniform(-0.2, 1, 3))
        given = axes * moments @ axes.T
        a, b, c = np.linalg.eigvalsh(physical_inertia(given))
        assert a > 0
        assert a + b >= c
        assert (physical_inertia(given) is given) == (moments[0] + moments[1] > moments[2])


@pytest.mark.parametrize(
    "text",
    [
        pendulum(bob=link("bob", inertia=IMPOSSIBLE)).replace("0.3 0.2 0.1", "0 0 0"),
        mjcf('<inertial pos="0.1 0 0" mass="1" diaginertia="0.001 0.001 0.01"/>'),
    ],
    ids=["urdf", "mjcf"],
)
def test_an_impossible_inertia_is_mended_and_reported_once(tmp_path, text):
    rig = rig_of(tmp_path / "a.xml", text)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert moment_kg_m(rig) == pytest.approx(0.1)
        assert torques(rig, acceleration=1) - torques(rig) == pytest.approx(0.1**2 + 0.005)
    (told,) = caught
    assert "bob (0.001 0.001 0.01 → 0.005 0.005 0.01)" in str(told.message)


def test_a_massless_link_between_joints_is_accepted_in_silence(tmp_path):
    text = urdf(
        '<link name="cross"/>',
        link("bob"),
        joint("pitch", "base", "cross"),
        joint("yaw", "cross", "bob", axis="0 0 1", xyz="0 0 0"),
    )
    with warnings.catch_warnings(action="error"):
        assert moment_kg_m(rig_of(tmp_path / "a.urdf", text, ["pitch", "yaw"])) == pytest.approx(0.1)


def test_a_run_reports_once_and_leaves_no_mujoco_log(tmp_path):
    """Against the real clock, where the mock reads the file again in its own process."""
    rig = rig_of(tmp_path / "a.urdf", pendulum(bob=link("bob", inertia=IMPOSSIBLE)), **PATIENT)
    script = f"""
import hil, mujoco
with hil.Robot(hil.Rig.model_validate_json({rig.model_dump_json()!r}), allow_non_realtime=True):
    model = mujoco.MjModel.from_xml_string({mjcf('<geom size="1"/>')!r})
    data = mujoco.MjData(model)
    data.qpos[0] = float("nan")
    mujoco.mj_step(model, data)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stderr.count("no body can have") == 1
    assert "QPOS" in done.stdout + done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.urdf"]


def test_real_robots_load_unedited(shared):
    counts = {"icub.urdf": 75, "kuka_lwr4/robot.urdf": 7, "tx40/robot.urdf": 6, "ur10e/robot.urdf": 6}
    assert {name: len(read_description(shared / "robots" / name).joints) for name in counts} == counts
