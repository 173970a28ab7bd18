"""The widgets, in a real JupyterLab and a real browser."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from documents import exported_by_the_menu
from playwright.sync_api import expect, sync_playwright

from sum21lib import Sum21, train
from sum21lib.report.study import SHIPPED

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
pytestmark = pytest.mark.skipif(not CHROMIUM and "CI" not in os.environ, reason="needs Chromium")


@pytest.fixture
def lab(tmp_path):
    shutil.copy(SHIPPED / "explore.ipynb", tmp_path)
    homes = ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    environment = os.environ | dict.fromkeys(homes, str(tmp_path / "home"))
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            while not (
                found := [p for p in tmp_path.glob("home/jpserver-*.json") if p.read_text()]
            ):
                assert server.poll() is None
                time.sleep(0.2)
            info = json.loads(found[0].read_text())
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
                page = browser.new_page(viewport={"width": 900, "height": 3600})
                page.set_default_timeout(120_000)
                page.goto(f"{info['url']}lab/tree/explore.ipynb?token={info['token']}")
                yield page
        finally:
            server.terminate()


def test_the_explorers_answer_to_clicks(lab):
    def shows(text):
        expect(lab.get_by_text(text).first).to_be_visible(timeout=120_000)

    shows("| Idle")
    lab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    shows("After 1,000,000 episodes, TD(0)")
    picture = lab.locator("img.widget-image").first
    first = picture.get_attribute("src")

    lab.get_by_label("Method").select_option(label="Q-learning")
    lab.get_by_label("Schedule").select_option(label="textbook")
    run = train(Sum21(), "q-learning", schedule="textbook")
    shows(f"After 1,000,000 episodes, Q-learning: regret {run.regret:.5f}")
    expect(picture).not_to_have_attribute("src", first)

    slider = lab.locator(".widget-slider", has_text="Checkpoint")
    slider.locator(".noUi-handle").drag_to(slider.locator("label"))
    shows("After 10 episodes, Q-learning")
    lab.get_by_label("Episodes").select_option(label="1,000")
    shows("After 1,000 episodes, Q-learning")

    lab.get_by_label("P(red)").fill("1/4")
    lab.keyboard.press("Enter")
    run = train(Sum21(red_probability=0.25), "q-learning", schedule="textbook", episodes=1000)
    shows(f"After 1,000 episodes, Q-learning: regret {run.curve.regret.iloc[-1]:.5f}")

    steps = lab.locator(".widget-html table").first
    before = steps.text_content()
    lab.get_by_role("button", name="Another episode").click()
    expect(steps).not_to_have_text(before, timeout=120_000)
    for table in lab.locator(".widget-html table").all():
        assert table.evaluate("table => table.offsetWidth <= table.parentNode.clientWidth")
    expect(lab.locator(".jp-RenderedImage img")).to_have_count(3, timeout=120_000)

    lab.get_by_label("Bust above").fill("5")
    lab.keyboard.press("Enter")
    shows("Refused: Bust above must be a whole number")
    expect(picture).to_be_hidden()

    for suffix in ("pdf", "docx"):
        assert "Explore Sum21" in exported_by_the_menu(lab, suffix)
