import os

import pytest
from model_samples import joint, link, moment_kg_m, pendulum, rig_of

from hil.bodies import Bodies
from hil.description import xml_files

PROPERTY = '<xacro:property name="code" value="(x for x in [1]).gi_frame.f_lineno"/>'


def weighing(expression, *parts):
    return pendulum(*parts, bob=link("bob", mass=expression))


def test_a_workspace_of_macros_arguments_and_yaml_is_expanded(tmp_path):
    tools = tmp_path / "src/tools"
    tools.mkdir(parents=True)
    (tools / "masses.yaml").write_text("drill: {parts_kg: [0.5, 1.5], tilt: !degrees 0}")
    (tools / "macro.xacro").write_text(
        '<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:macro name="tool" params="parent name">'
        """<xacro:property name="data" value="${xacro.load_yaml('$(find tools)/masses.yaml').drill}"/>"""
        + link("${name.lower()}", "${python.sum([m for m in data.parts_kg]) * math.cos(data['tilt'])}")
        + joint("mount", "${parent}", "drill", "fixed")
        + "</xacro:macro></robot>"
    )
    text = pendulum(
        '<xacro:arg name="tool" default="DRILL"/><xacro:include filename="$(find tools)/macro.xacro"/>',
        '<xacro:tool parent="bob" name="$(arg tool)"/><gazebo><mesh filename="$(find absent)/a.dae"/></gazebo>',
    )
    assert moment_kg_m(rig_of(tmp_path / "src/arm/urdf/arm.urdf", text)) == pytest.approx(0.1 + 2 * 0.4)


def test_an_expression_alone_makes_a_file_xacro(tmp_path):
    assert moment_kg_m(rig_of(tmp_path / "a.urdf", weighing("${3 * 2}"))) == pytest.approx(0.6)


def test_xacro_in_mjcf_is_expanded(tmp_path):
    text = """<mujoco xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:property name="kg" value="2"/><worldbody>
    <body><joint name="pitch" axis="0 1 0"/><geom pos="0.1 0 0" size="0.1" mass="${kg}"/></body></worldbody></mujoco>"""
    assert moment_kg_m(rig_of(tmp_path / "a.xml", text)) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pendulum("<xacro:tool/>"), "unknown macro name: xacro:tool"),
        (pendulum('<xacro:include filename="$(find absent)/a.xacro"/>'), "package 'absent' was not found"),
        (pendulum('<xacro:include filename="tools/*.xacro"/>'), "matched no files"),
        (pendulum('<xacro:include filename="pipe"/>'), "not a plain file"),
        (weighing("${load_yaml('a.urdf')}"), "reads only .yaml"),
        # xacro's own evaluator accepts each of these.
        (weighing("${(lambda: len(().__class__.__name__))()}"), "__class__ is unknown, or not allowed"),
        (weighing("${len(python.vars(python.type(1)))}"), "vars is unknown, or not allowed"),
        (weighing("${(x for x in [1]).gi_frame.f_lineno}"), "gi_frame is unknown, or not allowed"),
        (
            weighing("$(eval ${code})").replace("<link", PROPERTY + "<link", 1),
            "gi_frame is unknown, or not allowed",
        ),
        (weighing("${len('a' * 2**31)}"), ""),
    ],
    ids=range(10),
)
def test_xacro_that_is_incomplete_or_reaches_beyond_data_is_refused(tmp_path, text, message):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match=f"xacro cannot expand it.*{message}"):
        Bodies(rig_of(tmp_path / "a.urdf", text).model_file)


def test_an_endless_expansion_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(xml_files, "XACRO_TIMEOUT_S", 0.5)
    with pytest.raises(ValueError, match="had not expanded it"):
        Bodies(rig_of(tmp_path / "a.urdf", weighing("${python.sum(python.range(10**15))}")).model_file)
