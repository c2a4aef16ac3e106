"""DBC files as makers write them, and rigs that do not fit them."""

import math

import pytest
from rig_samples import edited

from hil.rig_files import BUILT_IN
from hil_drivers.canbus.codec import unpack

OVERLAPPING = (
    'BO_ 900 Log: 1 Motor\n SG_ a : 0|8@1+ (1,0) [0|0] "" Host\n SG_ b : 4|8@1+ (1,0) [0|0] "" Host\n\n'
)


@pytest.fixture
def traffic(tmp_path):
    def of_first_joint(old="", new="", encoding="utf-8", **keys):
        text = (BUILT_IN / "mini_cheetah.dbc").read_text()
        assert old in text
        (tmp_path / "drive.dbc").write_text(text.replace(old, new), encoding=encoding)
        keys["dbc"] = str(tmp_path / "drive.dbc")
        rig = edited("desk_arm", lambda data: data["joint_defaults"]["drive"].update(keys))
        return rig.plans()[0].traffic["turn"]

    return of_first_joint


def test_a_flaw_in_a_message_that_is_not_used_does_no_harm(traffic):
    assert traffic("BO_ 256 Reply", OVERLAPPING + "BO_ 256 Reply") == traffic()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_position_in_degrees_needs_its_scale(traffic, encoding):
    change = ('(0.000381475547417,-12.5) [-12.5|12.5] "rad" Host', '(0.01,-300) [0|0] "°" Host', encoding)
    with pytest.raises(ValueError, match=r"is in .; set position_scale"):
        traffic(*change)
    [reply] = traffic(*change, position_scale=math.pi / 180).feedback
    assert unpack(reply, 0, b"\1" + (39000).to_bytes(2) + bytes(5))["position"] == pytest.approx(math.pi / 2)


@pytest.mark.parametrize(
    ("old", "new", "keys", "message"),
    [
        ('"N.m" Motor', '"A" Motor', {}, "is in A; set torque_scale"),
        ('"N.m" Motor', '"mNm" Motor', {}, "is in mNm; set torque_scale"),
        ("", "", {"constants": {"kp": 501}}, "constants.kp: give it a value from 0 to 500, not 501"),
        ("[0|500]", "[10|500]", {}, "constants.kp: give it a value from 10 to 500, not 0"),
        ("", "", {"constants": {"torque": 1}}, "this signal is the setpoint"),
        ("[0|500]", "[600|700]", {}, "outside what its bits can hold"),
        ("47|12@0+", "46|12@0+", {}, "overlapping"),
        ("", "", {"fault_bits": 0x100}, "fault_bits could never be seen"),
        (
            "",
            "",
            {"signals": {"setpoint": "torque", "position": "position"}},
            "fault_bits could never be seen",
        ),
    ],
)
def test_what_would_be_sent_or_read_wrongly_is_refused(traffic, old, new, keys, message):
    with pytest.raises(ValueError, match=message):
        traffic(old, new, **keys)
