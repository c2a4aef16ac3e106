"""Both commands, as a user runs them, in Chromium."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from html import escape
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import hil
from hil.log.writer import LogWriter
from hil.rig_files import BUILT_IN
from hil_tools.view.feed import MOST_WAITING, Feed

pytestmark = pytest.mark.slow

FLAGS = [
    *("--disable-gpu", "--enable-unsafe-swiftshader", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PATIENCE_MS = 120_000
NAME = "<img src=x onerror=pwned=1>{pwned=2}"  # Markup in HTML, and code in MDX.


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Nothing may be asked of another host, and no script may fail."""
    page, problems = browser.new_page(viewport={"width": 800, "height": 500}, device_scale_factor=0.4), []
    page.set_default_timeout(PATIENCE_MS)
    page.route(
        re.compile(r"^(?!http://127\.0\.0\.1:)"),
        lambda route: (problems.append(route.request.url), route.abort()),
    )
    page.on("pageerror", lambda error: problems.append(error))
    yield page
    assert (problems, page.evaluate("window.pwned")) == ([], None)
    page.close()


@contextmanager
def running(folder, *arguments):
    command = [sys.executable, "-m", "hil_tools", *arguments, "--port", "0", "--json"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()
            print("" if process.stderr.closed else process.stderr.read())


def choose(page, label, option):
    page.locator(f"input[value='{label}']:visible").click()
    page.get_by_role("option", name=option).click()


def has_purple(page):
    picture = matplotlib.image.imread(
        io.BytesIO(page.screenshot(clip={"x": 0, "y": 170, "width": 390, "height": 330}))
    )
    red, green, blue = picture[..., :3].T
    return np.count_nonzero((red > green + 0.15) & (blue > red + 0.05)) > 10


def renamed(log, path):
    """A copy in which the rig and a joint have a name that no rig file may give them."""
    signals = {
        name: replace(signal, labels=tuple(NAME if label == "elbow" else label for label in signal.labels))
        for name, signal in log.signals.items()
    }
    devices = [NAME if device == "elbow" else device for device in log.about["devices"]]
    rig = log.about["rig"] | {"name": NAME, "model": str(path.with_suffix(".xml"))}
    path.with_suffix(".xml").write_text(
        (BUILT_IN / "arm.xml").read_text().replace('"elbow"', f'"{escape(NAME)}"')
    )
    writer = LogWriter(path, signals, log.rate_hz, 0, log.about | {"devices": devices, "rig": rig})
    for rows in log.blocks():
        writer(rows)
    writer.close()


def test_a_log_is_replayed_to_its_fault_and_back(page, tmp_path):
    with hil.Robot("arm", fast=True, log=tmp_path / "run.mcap") as robot:
        robot.arm()
        robot.perform(12)
        robot.inject("payload", amount=1.5)
        robot.perform(5)
        robot.inject("push", "elbow", amount=15)
        with pytest.raises(hil.FaultError):
            robot.perform(2)
    renamed(hil.Log(tmp_path / "run.mcap"), tmp_path / "log.mcap")
    with running(tmp_path, "view", ".") as viewer:
        result = json.loads(viewer.stdout.readline())
        assert (result["model"], result["notes"]) == (str(tmp_path / "log.xml"), [])
        page.goto(result["url"])
        status = page.locator(".hil-status")
        expect(status).to_contain_text("running")

        choose(page, "the start", f"s, fault: contact ({NAME})")
        expect(status).to_contain_text(f"contact ({NAME}): it met an external torque")
        expect(status).to_contain_text(re.compile(r"Payload\s*1\.[45]\d ± "))
        assert any(has_purple(page) for _ in range(5))

        page.locator("input[inputmode=decimal]").fill("8")
        expect(status).to_contain_text("8.00 s")
        expect(status).not_to_contain_text("external")
        choose(page, "1. shoulder_flexion", f"4. {NAME}")
        position = hil.Log(tmp_path)["position"][8 * 480, 3]
        page.wait_for_function(
            "last => Object.values(__viserTestpoints.uplots).some(({chart}) => chart.data.at(-1).at(-1) == last"
            " && Math.abs(chart.scales.x.max - 8) < 0.01)",
            arg=position,
        )
        assert not all(has_purple(page) for _ in range(5))
        viewer.send_signal(signal.SIGINT)
        assert (viewer.wait(PATIENCE_MS / 1000), viewer.stdout.read()) == (0, "")


def test_a_run_is_shown_until_it_is_interrupted(page, tmp_path):
    # On the virtual clock, since a browser that draws without a GPU starves the mock's real one.
    with running(
        tmp_path, "run", "desk_arm", "--view", "--fast", "--seconds", "9999", "--log", os.devnull
    ) as run:
        page.goto(re.search(r"http://\S+", run.stderr.readline())[0])
        status = page.locator(".hil-status")
        expect(status).to_contain_text("running")
        expect(status).not_to_have_text(status.text_content())
        run.send_signal(signal.SIGINT)
        expect(status).to_contain_text("interrupted (host)")
        assert json.loads(run.communicate(timeout=PATIENCE_MS / 1000)[0])["fault"] == "interrupted"


@pytest.mark.parametrize("is_dead", [False, True])
def test_a_viewer_that_hangs_or_dies_costs_the_run_nothing(is_dead):
    reading, writing = os.pipe()
    if is_dead:
        os.close(reading)
    feed = Feed("", os.fdopen(writing, "wb"))
    rows = hil.Log(Path(__file__).parents[1] / "samples/log-v1.mcap").cycles(0, 100)
    for _ in range(1000):  # Far more than a pipe holds.
        feed(rows)
    assert feed._waiting.qsize() <= MOST_WAITING
    if not is_dead:
        os.close(reading)
    feed.end()
