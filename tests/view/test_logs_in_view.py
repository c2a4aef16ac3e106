"""What the viewer takes from a log, old or ill-made, and whom it serves."""

import os
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import hil
from hil.log.rows import Rows
from hil.rig_files import BUILT_IN
from hil_tools.view.about import shown
from hil_tools.view.logged import about_log, figure_of
from hil_tools.view.replay import Replay
from hil_tools.view.server import serving

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="module")
def server():
    with serving(0) as server:
        yield server


@pytest.mark.parametrize(
    ("name", "is_robot"), [("log-v1", False), ("format-1/gaze", True), ("format-1/reach", True)]
)
def test_old_logs_open_and_any_numbers_are_drawn(name, is_robot, server):
    log = hil.Log(SAMPLES / f"{name}.mcap")
    about = about_log(log, None)
    figure = figure_of(log, about, is_chosen=False)
    assert figure.is_robot == is_robot
    page, rows = Replay(server, log, about, figure).page, shown(log.cycles(0, log.n_cycles))
    page.show(rows, 0)
    for value in (np.nan, np.inf, -1e300, 77):
        page.show(Rows(np.full_like(rows.table, value), rows.signals), 0)


def test_any_span_of_a_log_equals_that_part_of_the_whole(tmp_path, seed):
    hil.run_task(hil.load_rig("desk_arm", learner={"name": "none"}), 2, fast=True, log=tmp_path / "run.mcap")
    log = hil.Log(tmp_path / "run.mcap")
    whole = np.vstack([rows.table for rows in log.blocks()])
    spans = np.sort(np.random.default_rng(seed).integers(0, log.n_cycles + 300, (30, 2)))
    for start, stop in [*spans, (0, 0), (192, 384), (191, 193), (0, 10**9)]:
        np.testing.assert_array_equal(log.cycles(start, stop).table, whole[start:stop])


def test_a_log_leads_only_to_plain_files_with_a_models_suffix(tmp_path):
    log = hil.Log(SAMPLES / "format-1/reach.mcap")
    shutil.copy(BUILT_IN / "humanoid.xml", tmp_path / "notes.txt")
    (tmp_path / "link.xml").symlink_to(tmp_path / "notes.txt")
    (tmp_path / "other.xml").write_text("<private>text</private>")
    os.mkfifo(tmp_path / "pipe.xml")
    for name in ("notes.txt", "link.xml", "pipe.xml", "a\0.xml", "x" * 5000 + ".xml", "other.xml"):
        log.about["rig"]["model"] = str(tmp_path / name)
        about = about_log(log, None)
        figure = figure_of(log, about, is_chosen=False)
        assert (about.model_file.path is None) == (name != "other.xml")
        assert not figure.is_robot
        assert "private" not in figure.notes[0]
    assert figure_of(log, about_log(log, tmp_path / "notes.txt"), is_chosen=True).is_robot


@pytest.mark.parametrize("change", [{"rig": []}, {"devices": 3}, {"rig": {"name": "r", "rate_hz": 0}}])
def test_a_description_that_no_run_wrote_is_refused(change):
    log = hil.Log(SAMPLES / "log-v1.mcap")
    log.about |= change
    with pytest.raises(ValueError, match="its description is not that of a run"):
        about_log(log, None)


def test_a_chosen_model_that_does_not_fit_is_an_error(command):
    code, result = command("view", SAMPLES / "format-1/gaze.mcap", "--model", BUILT_IN / "arm.xml", "--json")
    assert code == 2
    assert "the model has no joint of this name" in result["error"]


def test_it_listens_on_loopback_for_its_own_pages_and_shares_nothing(server):
    port = server.get_port()
    listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    addresses = [row[1] for row in listening if row[3] == "0A" and row[1].endswith(f":{port:04X}")]
    assert addresses == [f"0100007F:{port:04X}"]

    def handshake(origin):
        own = socket.create_connection(("127.0.0.1", port))
        protocols = [f"viser-v{viser.__version__}"]
        connect(
            f"ws://127.0.0.1:{port}", sock=own, origin=origin, subprotocols=protocols, max_size=None
        ).close_socket()

    handshake(server.url)
    with pytest.raises(InvalidStatus, match="403"):
        handshake("http://localhost.example")
    assert type(server).request_share_url is not viser.ViserServer.request_share_url
