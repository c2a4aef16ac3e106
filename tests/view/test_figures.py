"""What is drawn, against where Pinocchio and MuJoCo put the same shapes."""

import mujoco
import numpy as np
import pinocchio
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from hil.description.source import ModelFile
from hil_tools.view.figure import Figure, dials

JOINTS, POSITION = [("a", "hinge"), ("b", "slide")], np.array([0.7, 0.2])
CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3.0]])
INERTIAL = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
LIMIT = '<limit lower="-1" upper="1" effort="1" velocity="1"/>'
URDF = f"""<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<material name="red"><color rgba="1 0 0 1"/></material><link name="base"/><link name="arm">{INERTIAL}</link>
<link name="tip">{INERTIAL}<visual><origin xyz="0.1 0.2 0.3" rpy="0.4 0.5 0.6"/><material name="red"/>
<geometry><mesh filename="MESH" scale="0.1 -0.2 0.3"/></geometry></visual>
<collision><geometry><box size="0.2 0.2 0.2"/></geometry></collision></link>
<joint name="a" type="revolute"><parent link="base"/><child link="arm"/><axis xyz="0 1 0"/>{LIMIT}</joint>
<joint name="b" type="prismatic"><parent link="arm"/><child link="tip"/><origin xyz="0 0 0.5"/>{LIMIT}</joint>
</robot>"""


def drawn(figure, body, position=POSITION):
    pose = figure.pose(position)
    turning = Rotation.from_quat(pose.quaternions[body], scalar_first=True).as_matrix()
    return (
        np.vstack([s.vertices for s in figure.surfaces if s.body == body]) @ turning.T + pose.places_m[body]
    )


def assert_same_points(found, expected):
    gaps = np.linalg.norm(found[:, None] - expected, axis=2)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-5


@pytest.mark.parametrize(("mesh", "is_xacro"), [("m.stl", False), ("m.obj", True), ("m.dae", False)])
def test_a_urdfs_mesh_is_where_pinocchio_has_it(mesh, is_xacro, tmp_path):
    trimesh.PointCloud(CORNERS).convex_hull.export(tmp_path / mesh)
    (path := tmp_path / "robot.urdf").write_text(URDF.replace("MESH", mesh))
    model = pinocchio.buildModelFromUrdf(str(path))
    shapes = pinocchio.buildGeomFromUrdf(model, str(path), pinocchio.VISUAL, package_dirs=[str(tmp_path)])
    pinocchio.updateGeometryPlacements(
        model, model.createData(), shapes, placed := shapes.createData(), POSITION
    )
    if is_xacro:
        path.write_text(
            URDF.replace("MESH", "${'m' + '.obj'}").replace(
                "<link", '<xacro:arg name="x" default="1"/><link', 1
            )
        )
    figure = Figure(ModelFile(path, "model", JOINTS, None))
    expected = (
        CORNERS * shapes.geometryObjects[0].meshScale @ placed.oMg[0].rotation.T + placed.oMg[0].translation
    )
    assert_same_points(drawn(figure, 3), expected)
    assert not figure.notes
    assert mesh == "m.dae" or figure.surfaces[0].colour == (1, 0, 0)


def test_an_mjcf_files_mesh_is_where_mujoco_has_it(tmp_path):
    trimesh.PointCloud(CORNERS).convex_hull.export(tmp_path / "m.stl")
    (path := tmp_path / "robot.xml").write_text(
        """<mujoco><asset><mesh file="m.stl" scale="0.1 0.2 0.3" refpos="1 2 3" refquat="1 2 3 4"/>
        <material name="green" rgba="0 1 0 1"/></asset><worldbody><geom type="plane" size="1 1 1"/>
        <body><joint name="a" axis="0 1 0"/><geom size="0.1"/><body pos="0 0 0.5"><joint name="b" type="slide"/>
        <frame euler="10 0 0"><geom type="mesh" mesh="m" pos="0.1 0.2 0.3" euler="20 30 40" material="green"/></frame>
        <geom size="0.3" group="3"/></body></body></worldbody></mujoco>"""
    )
    model = mujoco.MjModel.from_xml_path(str(path))
    (data := mujoco.MjData(model)).qpos = POSITION
    mujoco.mj_kinematics(model, data)
    figure = Figure(ModelFile(path, "model", JOINTS, None))
    assert_same_points(
        drawn(figure, 2), model.mesh_vert @ data.geom_xmat[2].reshape(3, 3).T + data.geom_xpos[2]
    )
    assert figure.surfaces[-1].colour == (0, 1, 0)


@pytest.mark.parametrize("content", [None, b"", b"solid x\nfacet normal", bytes(80) + b"\xff" * 200])
def test_a_lost_mesh_gives_way_to_the_collision_shape_and_a_bare_link_is_a_rod(content, tmp_path):
    if content is not None:
        (tmp_path / "m.stl").write_bytes(content)
    (path := tmp_path / "robot.urdf").write_text(URDF.replace("MESH", "m.stl"))
    figure = Figure(ModelFile(path, "model", JOINTS, None))
    assert figure.notes == ["Meshes that could not be read: m.stl."]
    np.testing.assert_allclose(np.ptp(drawn(figure, 3, np.zeros(2)), axis=0), 0.2)
    np.testing.assert_allclose(np.ptp(drawn(figure, 2, np.zeros(2)), axis=0), [0, 0, 0.5], atol=0.05)


def test_dials_turn_and_slide_with_their_joints():
    figure = dials(ModelFile(None, "model", [('"/><x', "hinge"), ("b", "slide")], None), "No model.")
    (hinge, slide), rest = (drawn(figure, body) for body in (2, 4)), np.zeros(2)
    _, y, z = hinge.mean(axis=0) - figure.pose(POSITION).joints_m[0]
    assert np.arctan2(-y, z) == pytest.approx(0.7, abs=0.01)
    assert (slide - drawn(figure, 4, rest))[:, 2] == pytest.approx(0.2)
