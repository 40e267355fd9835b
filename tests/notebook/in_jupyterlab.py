"""JupyterLab under headless Chromium: `make test-browser`. The file's name keeps it out of `make test`."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
SCREENSHOTS = ROOT / "build/screenshots"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "notebook-extension/tracker": {"windowingMode": "none"},
}

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A server on the loopback address, with settings and notebooks of its own."""
    home = tmp_path_factory.mktemp("lab")
    for name, values in SETTINGS.items():
        path = home / f"settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    notebooks = shutil.copytree(ROOT / "notebooks", home / "notebooks")
    token = secrets.token_hex()
    folders = {
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTER_CONFIG_DIR": "config",
        "IPYTHONDIR": "ipython",
    }
    env = {**os.environ, **{name: str(home / folder) for name, folder in folders.items()}, "JUPYTER_TOKEN": token}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    options += ["--LabApp.extension_manager=readonly"]
    log = home / "log"
    with (
        log.open("w") as written,
        subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options], cwd=notebooks, env=env, stderr=written
        ) as server,
    ):
        try:
            while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\d*", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield lambda name: f"{found[0]}/doc/tree/{name}.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Install Chromium, or set CHROMIUM to the path of one"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def having_run(browser, lab, name):
    """A page on which the whole notebook has run."""
    cells = [cell for cell in nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells if cell.cell_type == "code"]
    with browser.new_context(viewport={"width": 1180, "height": 1000}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.goto(lab(name))
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.evaluate("jupyterapp.shell.collapseLeft()")
        command(page, "notebook:run-all-cells")
        expect(page.locator(".jp-CodeCell .jp-InputPrompt").nth(len(cells) - 1)).to_have_text(f"[{len(cells)}]:")
        yield page
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")


def command(page, name, **arguments):
    page.evaluate("([name, args]) => jupyterapp.commands.execute(name, args).then(() => null)", [name, arguments])


def add_cell(page, source):
    """Starts a new last cell, and gives it."""
    page.evaluate(
        """source => {
            const notebook = jupyterapp.shell.currentWidget.content;
            notebook.model.sharedModel.addCell({cell_type: 'code', source, metadata: {trusted: true}});
            notebook.activeCellIndex = notebook.widgets.length - 1;
            jupyterapp.commands.execute('notebook:run-cell');
        }""",
        source,
    )
    return page.locator(".jp-CodeCell").nth(page.locator(".jp-CodeCell").count() - 1)


def photograph(page, name):
    """The whole notebook, in each theme."""
    height = page.locator(".jp-WindowedPanel-viewport").bounding_box()["height"]
    page.set_viewport_size({"width": 1180, "height": int(height) + 200})
    for theme in ("Dark", "Light"):
        command(page, "apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        page.locator(".jp-WindowedPanel-viewport").screenshot(path=SCREENSHOTS / f"{name}-{theme.lower()}.png")


def test_filling_in_a_form_and_pressing_run_shows_the_new_row(browser, lab):
    with having_run(browser, lab, "quickstart") as page:
        form = page.locator(".jp-OutputArea-output", has=page.get_by_role("button", name="Run")).first
        form.get_by_role("button", name="Run").click()
        expect(form.locator(".widget-gridbox .ts-error")).to_have_text("text is required")

        text = "<img src=x> costs $5 or $6"
        form.locator("input").fill(text)
        form.get_by_role("button", name="Run").click()
        expect(form.get_by_role("cell", name=text)).to_be_visible()
        expect(form.locator(".ts-error")).to_have_count(0)

        rows = add_cell(page, "await notes.list_notes()").locator("tbody tr")
        expect(rows).to_have_text(["1annBuy groceries", f"2ann{text}"])
        add_cell(page, "refused = form(notes.add_note); refused.run(); refused").locator(".ts-error").wait_for()
        add_cell(page, "%%toolspec\nspec: 1\nname: x\ntols: {}").get_by_text("did you mean `tools`").wait_for()
        slow = "import asyncio\nasync def slow(args, call):\n    await call.report_progress(3, 8, 'Counting')"
        slow += "\n    await asyncio.Future()"
        add_cell(page, slow)
        add_cell(page, "%%toolspec\nspec: 1\nname: x\ntools: {slow: {description: Wait., handler: '__main__:slow'}}")
        expect(add_cell(page, "await x.slow()").locator("progress")).to_have_attribute("value", "3")
        photograph(page, "quickstart")
        assert page.locator(".toolspec img, .toolspec mjx-container").count() == 0
        expect(rows.last).to_contain_text(text)
        command(page, "notebook:interrupt-kernel")


@pytest.mark.parametrize("name", ["todo_list", "agent", "codeplane"])
def test_a_notebook_runs_and_nothing_is_wider_than_its_cell(browser, lab, name):
    with having_run(browser, lab, name) as page:
        expect(page.locator(".toolspec").first).to_be_visible()
        photograph(page, name)
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
        assert page.evaluate("[...document.querySelectorAll('.toolspec')].every(e => e.scrollWidth <= e.clientWidth)")
