"""EDS and DCF files as vendors write them."""

import re

import canopen
import pytest
from hypothesis import given
from hypothesis import strategies as st
from servo_samples import VENDORS, eds_with, new

from hil_drivers.canopen import eds as reader
from hil_drivers.canopen.eds import read_eds
from hil_drivers.canopen.mock.servo import OWN_EDS

TEXT = OWN_EDS.read_text()
SPELLINGS = {
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": str.upper,
    "small letters": str.lower,
    "indented": lambda text: text.replace("\nD", "\n  D").replace("=", " = "),
    "a title": lambda text: "Exported by a tool\n=====\n" + text,
    "comments": lambda text: text.replace("=rw\n", "=rw ; may be changed\n"),
    "a section twice": lambda text: text + "\n[6040]\nDataType=6\nDataType=6\n",
    "odd numbers elsewhere": lambda text: text.replace(
        "VendorNumber=0", "VendorNumber=000\nBaudRate_10=\nProductNumber=A-7"
    ),
    "blank limits": lambda text: text.replace("=ro\n", "=ro\nLowLimit=\nHighLimit=\n"),
    "zeros for no limits": lambda text: text.replace("=ro\n", "=ro\nLowLimit=0\nHighLimit=0x0\n"),
    "the node last": lambda text: re.sub(r"\$NODEID\+(\w+)", r"\1 + $NodeID", text),
    "signed bits": lambda text: text.replace("DefaultValue=-3", "DefaultValue=0xFD"),
    "octal": lambda text: text.replace("DefaultValue=100\n", "DefaultValue=0144\n"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spelling_changes_nothing(tmp_path, name):
    (tmp_path / "drive.eds").write_bytes(SPELLINGS[name](TEXT).encode())
    assert SPELLINGS[name](TEXT) != TEXT
    assert read_eds(tmp_path / "drive.eds", 5) == read_eds(OWN_EDS, 5)


def agrees_with_canopen(path):
    ours, n_compared = read_eds(path, 1), 0
    for each in canopen.import_od(str(path), 1).values():
        for theirs in each.values() if hasattr(each, "subindices") else [each]:
            if theirs.index >= 0x1000 and theirs.data_type in range(2, 8):
                entry = ours[theirs.index, theirs.subindex]
                assert (entry.type.width, entry.is_writable) == (len(theirs), theirs.writable)
                assert entry.is_mappable or not theirs.pdo_mappable
                assert theirs.default is None or entry.type.wrapped(theirs.default - entry.default) == 0
                n_compared += 1
    return n_compared > 40


@pytest.mark.parametrize("name", VENDORS)
def test_vendors_files_read_as_by_canopen(shared, name):
    assert agrees_with_canopen(shared / "drives" / name)


def test_so_does_our_own():
    assert agrees_with_canopen(OWN_EDS)


def test_a_dcf_gives_its_values_to_any_node(tmp_path):
    changes = {"DeviceComissioning": {"NodeID": 1}, "1400sub1": {"ParameterValue": "0x201"}}
    objects = read_eds(eds_with(tmp_path, changes | {"6072": {"ParameterValue": 700}}), 9)
    assert (objects[0x1400, 1].value, objects[0x6072, 0].value, objects[0x6072, 0].default) == (
        0x209,
        700,
        100,
    )


def test_compact_arrays_and_wrong_limits_of_packed_objects(tmp_path):
    compact = new(7) | {"CompactSubObj": 2, "HighLimit": 65535}
    objects = read_eds(eds_with(tmp_path, {"1016sub.": None, "1016": compact, "1016Value": {"2": 7}}), 1)
    assert [objects[0x1016, subindex].value for subindex in range(3)] == [2, 0, 7]
    assert objects[0x1016, 1].allows(0x7E0032)


@pytest.mark.parametrize("content", [b"", b"<?xml version='1.0'?>\n<Device/>", TEXT.encode("utf-16")])
def test_other_files_are_named(tmp_path, content):
    (tmp_path / "drive.eds").write_bytes(content)
    with pytest.raises(ValueError, match=r"drive\.eds is not a valid EDS file.*ASCII or UTF-8"):
        read_eds(tmp_path / "drive.eds", 1)


def test_a_huge_file_is_refused_unread(monkeypatch):
    monkeypatch.setattr(reader, "MAX_EDS_BYTES", 100)
    with pytest.raises(ValueError, match="is larger than"):
        read_eds(OWN_EDS, 1)


@given(st.integers(0, len(TEXT)), st.integers(0, 20), st.text("[]=;\n $+-0x19afsub.e", max_size=12))
def test_damage_costs_only_the_objects_beside_it(tmp_path_factory, start, length, noise):
    path = tmp_path_factory.getbasetemp() / "damaged.eds"
    path.write_text(TEXT[:start] + noise + TEXT[start + length :])
    assert len(read_eds(path, 1).items() & read_eds(OWN_EDS, 1).items()) >= len(read_eds(OWN_EDS, 1)) - 3
