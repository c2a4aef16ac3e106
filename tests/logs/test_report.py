import base64
import math
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import hil
from hil.log.rows import Rows
from hil.rig_files import built_in_rigs
from hil_drivers.cycle import Fault

HOSTILE = "<script>alert(1)</script> & $\\frac{$ \"'"


class Page(HTMLParser):
    """`rows` has the cells of every table row, and `drawn` all the text in the plots."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.text, self.drawn, self._is_in_cell = set(), [], "", "", False
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._is_in_cell = tag in ("td", "th", "strong")
        if tag == "tr":
            self.rows.append([])
        for name, value in attributes:
            assert name != "href" or value.startswith("#")
            if name == "src":
                drawing = base64.b64decode(value.removeprefix("data:image/svg+xml;base64,"), validate=True)
                self.drawn += " ".join(ElementTree.fromstring(drawing).itertext())

    def handle_data(self, data):
        self.text += data + "\n"
        if self._is_in_cell:
            self.rows[-1].append(data)

    def rows_of(self, label):
        return [row[1:] for row in self.rows if row[0] == label]


def test_the_figures_are_those_of_the_run(command, arm_run):
    [run] = command("report", arm_run.path, "--json")[1]["runs"]
    assert run["error_rms"] == pytest.approx(arm_run.result.error_rms, rel=0.01)
    assert (run["cycles"], run["fault"]) == (arm_run.rows.n_cycles, None)
    page, rows = Page("arm.html"), arm_run.rows.where(arm_run.rows["mode"] == hil.Mode.RUNNING)
    error_mrad = 1000 * (rows["position_desired"] - rows["position"])[:, 3]
    fifths = [np.sqrt(np.mean(part**2)) for part in np.array_split(error_mrad, 5)]
    errors, commands, _ = ([float(cell.split()[0]) for cell in row] for row in page.rows_of("elbow"))
    assert errors == pytest.approx([fifths[0], fifths[-1], np.abs(error_mrad).max()], rel=0.02)
    assert commands[1] == pytest.approx(np.abs(arm_run.rows["torque_applied"][:, 3]).max(), rel=0.005)
    for title in ("Learning curve: hand error", "Fields in use", "elbow: error", "elbow: command", "Late: "):
        assert title in page.drawn


def test_a_fault_and_a_bad_link_are_shown_beside_a_good_run(command, sample):
    with hil.Robot("arm", fast=True, log="bad.mcap") as robot:
        robot.arm()
        robot.inject("lost_frames", "wrist", duration_s=0.3)
        robot.inject("silent_node", "elbow", at_s=0.5)
        with pytest.raises(hil.FaultError) as raised:
            robot.perform(2)
    runs = command("report", "bad.mcap", sample, "--json")[1]["runs"]
    assert [run["fault"] for run in runs] == ["stale_feedback", None]
    page = Page("bad.html")
    assert str(raised.value) in page.text
    assert page.rows_of(f"{raised.value.fault.time_s:.4f}")[0][0] == "faulted"
    assert float(page.rows_of("wrist_flexion")[-1][0]) == hil.Log("bad.mcap")["samples_missed"][-1, 5] > 0
    assert ["480.0", "200.0"] in page.rows_of("rig.rate_hz")
    assert "elbow: samples missed" in page.drawn


def test_users_text_stays_text(command, edited):
    def edit(rows, about):
        about["rig"]["name"] = about["error_name"] = about["devices"][1] = HOSTILE
        rows["fault"][-9:], rows["fault_culprit"][-9:] = Fault.LINK_LOST, 1
        rows["samples_missed"][-9:] = 1
        labels = (f"{HOSTILE}\x01肘",)
        return Rows(
            rows.table, {**rows.signals, "position": replace(rows.signals["position"], labels=labels)}
        )

    assert command("report", edited(edit, "<b>.mcap"))[0] == 0
    page = Page("<b>.html")
    assert not page.tags & {"script", "b"}
    assert HOSTILE in page.text
    assert HOSTILE in page.drawn


def poison(rows, about):
    for name in ("position", "torque_desired", "torque_learned", "task_error"):
        rows[name][40], rows[name][41], rows[name][42] = math.nan, math.inf, -1e308
    rows["fault"][42:] = Fault.NOT_FINITE


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "edit", [poison, lambda rows, about: rows.where(slice(1))], ids=["not finite", "one cycle"]
)
def test_an_odd_log_still_gets_its_report(command, edited, edit):
    code, result = command("report", edited(edit), "--json")
    assert code == 0
    assert Page(result["report"]).rows_of("Faults") == [["not_finite (host)" if edit is poison else "none"]]


def test_a_cut_off_log_says_so(command, sample):
    Path("cut.mcap").write_bytes(sample.read_bytes()[:-9000])
    assert "is cut off" in command("report", "cut.mcap")[1]
    assert "The log was cut off" in Page("cut.html").text


@pytest.mark.parametrize("name", [name for name in built_in_rigs() if name != "arm"])
def test_every_task_has_a_report(command, name):
    rig = hil.load_rig(name)
    hil.run_task(rig, 0.5, fast=True, log="log.mcap")
    assert command("report", ".")[0] == 0
    page = Page("log.html")
    assert all(page.rows_of(device) for device in rig.device_names if device != "host")
