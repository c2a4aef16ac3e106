"""Self-collision and the floor, judged by Pinocchio and Coal."""

import struct
from itertools import pairwise, product

import numpy as np
import pinocchio
import pytest
import trimesh
from scipy.spatial import ConvexHull

from hil.description.clearance import Clearance
from hil.description.meshes import read_triangles

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")

JOINTS = ["pan", "shoulder", "elbow", "wrist"]
HOME = np.array([0, 0.3, 0.5, 0.3])
BOX = '<box size="0.06 0.06 0.24"/>'


def write_robot(folder, shape):
    """A pillar with four links of 0.3 m that can fold onto each other. A finger mimics the wrist."""
    links = ["base", *JOINTS, "finger"]
    collision = shape and f'<collision><origin xyz="0 0 0.15"/><geometry>{shape}</geometry></collision>'
    text = "".join(
        f"""<link name="{name}"><inertial><origin xyz="0 0 0.15"/><mass value="1"/>
        <inertia ixx="0.01" iyy="0.01" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>{collision}</link>"""
        for name in links
    )
    for parent, child in pairwise(links):
        text += f"""<joint name="{child}" type="revolute"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="0 0 0.3"/><axis xyz="{"0 0 1" if child == "pan" else "0 1 0"}"/>
        <limit lower="-3" upper="3" effort="1" velocity="1"/>
        {'<mimic joint="wrist" multiplier="0.8" offset="0.2"/>' if child == "finger" else ""}</joint>"""
    corners = np.array(list(product([-0.03, 0.03], [-0.03, 0.03], [-0.12, 0.12])))
    faces = [struct.pack("<12fH", 0, 0, 0, *corners[face].flat, 0) for face in ConvexHull(corners).simplices]
    (folder / "box.stl").write_bytes(bytes(80) + struct.pack("<I", len(faces)) + b"".join(faces))
    (path := folder / f"robot{len(shape)}.urdf").write_text(f'<robot name="r">{text}</robot>')
    return path


def true_distances(path, poses):
    """The least between links that share no joint, and between a moving link's corners and the floor."""
    model = pinocchio.buildModelFromUrdf(str(path))
    shapes = pinocchio.buildGeomFromUrdf(model, str(path), pinocchio.GeometryType.COLLISION)
    for first, second in product(range(6), repeat=2):
        if second > first + 1:
            shapes.addCollisionPair(pinocchio.CollisionPair(first, second))
    data, placed = model.createData(), shapes.createData()
    corners = np.array(list(product([-0.03, 0.03], [-0.03, 0.03], [-0.12, 0.12])))
    for pose in poses:
        nearest = pinocchio.computeDistances(
            model, data, shapes, placed, np.append(pose, 0.8 * pose[3] + 0.2)
        )
        heights = [
            (corners @ each.rotation.T + each.translation)[:, 2].min() for each in list(placed.oMg)[1:]
        ]
        yield min(placed.distanceResults[nearest].min_distance, *heights)


# Between two boxes, MuJoCo now and then overlooks a pair of edges that is well apart but within the margin.
@pytest.mark.parametrize(("shape", "kept_share"), [(BOX, 0.5), ('<mesh filename="box.stl"/>', 0.99)])
def test_a_pose_is_clear_if_it_keeps_the_margin(shape, kept_share, tmp_path, seed):
    clearance = Clearance(write_robot(tmp_path, shape), JOINTS, HOME)
    poses = np.random.default_rng(seed).uniform(-3, 3, (300, 4))
    distances = np.array(list(true_distances(write_robot(tmp_path, BOX), poses)))
    is_clear = np.array([clearance.first_conflict(pose[None]) is None for pose in poses])
    assert clearance.margin_m == pytest.approx(0.04 * 1.5)
    assert 0.2 < is_clear.mean() < 0.8
    assert distances[is_clear].min() > kept_share * clearance.margin_m
    assert distances[~is_clear].max() < 1.01 * clearance.margin_m


@pytest.mark.parametrize("shape", ["", '<mesh filename="missing.stl"/>', '<mesh filename="box.dae"/>'])
def test_links_without_a_usable_shape_are_rods(shape, tmp_path, seed):
    clearance = Clearance(write_robot(tmp_path, shape), JOINTS, HOME)
    poses = np.random.default_rng(seed).uniform(-3, 3, (300, 4))
    clear = [pose for pose in poses if clearance.first_conflict(pose[None]) is None]
    assert len(clear) > 30
    assert min(true_distances(write_robot(tmp_path, BOX), clear)) > 0


def test_a_conflict_names_the_joints_between_its_links(tmp_path):
    clearance = Clearance(write_robot(tmp_path, BOX), JOINTS, HOME)
    folded = [1, 0, 0, 2.9]  # The finger comes back to the forearm or the upper arm.
    assert clearance.first_conflict(np.array([HOME, folded]))[[0, 1, 3]].tolist() == [False, False, True]


def test_the_floor_is_where_the_user_says(tmp_path):
    path, bowed = write_robot(tmp_path, BOX), np.array([[0, 2.2, 0.3, 0.3]])
    (lowest_m,) = true_distances(path, bowed)
    assert lowest_m < -0.05
    for floor_m, is_clear in [
        ("auto", False),
        (lowest_m - 0.05, False),
        (lowest_m - 0.07, True),
        ("none", True),
    ]:
        assert (Clearance(path, JOINTS, HOME, floor_m).first_conflict(bowed) is None) == is_clear
    with pytest.raises(ValueError, match=r"floor_m: at home, \w+ is below a floor at 0.9 m"):
        Clearance(path, JOINTS, HOME, 0.9)


def test_the_files_own_plane_is_the_floor(tmp_path):
    (path := tmp_path / "robot.xml").write_text(
        """<mujoco><worldbody><geom type="plane" size="1 1 1" pos="0 0 -0.5"/><body pos="0 0 0.1">
        <joint name="j" axis="0 1 0"/><geom type="capsule" fromto="0 0 0 1 0 0" size="0.01"/>
        </body></worldbody></mujoco>"""
    )
    clearance = Clearance(path, ["j"], np.zeros(1))
    assert clearance.first_conflict(np.arcsin([[0.5]])) is None
    assert clearance.first_conflict(np.arcsin([[0.6]])) is not None
    assert Clearance(path, ["j"], np.zeros(1), "none").first_conflict(np.arcsin([[0.6]])) is None


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "dae"])
def test_a_link_in_a_fork_may_turn_until_it_meets_a_tine(kind, tmp_path):
    """The fork's hull holds the link, at home and in every other pose."""
    box, name = trimesh.creation.box, f"fork.{kind[:3]}"
    tines = [box(bounds=[[-0.5, y - 0.02, -0.3], [0.5, y + 0.02, 0.3]]) for y in (-0.2, 0.2)]
    fork = trimesh.util.concatenate([*tines, box(bounds=[[-0.5, -0.2, -0.3], [-0.45, 0.2, 0.3]])])
    if kind == "dae":  # In millimetres.
        text = fork.apply_scale(1000).export(file_type=kind)
        (tmp_path / name).write_bytes(text.replace(b"<asset>", b'<asset><unit name="mm" meter="0.001"/>'))
    else:
        fork.export(tmp_path / name, kind)
    (path := tmp_path / "robot.xml").write_text(
        f"""<mujoco><asset><mesh file="{name}"/></asset><worldbody><geom type="mesh" mesh="fork"/>
        <body><joint name="a"/><geom size="0.01"/><body><joint name="b" axis="1 0 0"/>
        <geom type="capsule" fromto="0 0 0 0.4 0 0" size="0.01"/></body></body></worldbody></mujoco>"""
    )
    clearance = Clearance(path, ["a", "b"], np.zeros(2), "none")
    for tip_m, is_clear in [(0.03, True), (0.175, False), (-0.175, False)]:
        assert (clearance.first_conflict(np.array([[np.arcsin(tip_m / 0.4), 0]])) is None) == is_clear


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.OBJ", b"v 0 0 0\nv 1 0 0\nv 0 2 0\n# Geh\xe4use\nmtllib lost.mtl\nf 1 2 3\n"),
        (
            "m.stl",
            b"solid Geh\xe4use\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 2 0\n"
            b"endloop\nendfacet\nendsolid\n",
        ),
    ],
)
def test_a_mesh_is_read_as_windows_saves_it(name, text, tmp_path):
    (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert read_triangles(tmp_path / name).tolist() == [[[0, 0, 0], [1, 0, 0], [0, 2, 0]]]


def test_a_default_material_does_not_keep_the_floor_from_being_laid(tmp_path):
    (path := tmp_path / "robot.xml").write_text(
        """<mujoco><asset><material name="steel"/></asset><default><geom material="steel"/></default>
        <worldbody><body pos="0 0 0.3"><joint name="swing" axis="0 1 0"/>
        <geom type="capsule" size="0.02" fromto="0 0 0 0.5 0 0"/></body></worldbody></mujoco>"""
    )
    clearance = Clearance(path, ["swing"], np.zeros(1))
    assert clearance.first_conflict(np.array([[0.2]])) is None
    assert clearance.first_conflict(np.array([[1.0]])).tolist() == [True]
