"""JupyterLab under headless Chromium: `make test-browser`. The file's name keeps it out of `make test`."""

import json
import os
import re
import secrets
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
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
CHORES = """

%%toolspec --user ann
spec: 1
name: chores
identity: person
tables:
  chores:
    owner: person
    columns:
      id: {type: integer, key: true}
      person: {type: string}
      title: {type: string, description: What is to be done}
      due: {type: string, format: date, nullable: true, description: The last day}
common: {properties: {person: chores.person}, required: [person]}
tools:
  add:
    description: Add a chore.
    input: {properties: {title: chores.title, due: chores.due, urgent: {type: boolean}}, required: [title]}
    output: {row: chores}
    create: {table: chores, set: {title: $input.title, due: $input.due}}
  work: {description: Do the work., input: {properties: {seconds: {type: number}}}, handler: "__main__:work"}
  all: {description: List the chores., output: {type: array, items: {row: chores}}, list: {table: chores}}
  drop:
    description: Drop a chore.
    confirm: Drop chore {input.id}?
    input: {properties: {id: chores.id}, required: [id]}
    delete: {table: chores, where: {id: $input.id}}
  badge:
    description: Draw a badge.
    input: {properties: {pin: {type: string, secret: true, pattern: "^[0-9]+$"}}, required: [pin]}
    handler: __main__:badge
resources:
  logo: {uri: "chores://logo", description: The logo., mime_type: image/svg+xml, handler: "__main__:logo"}
evals:
  - {ask: Add a chore., calls: [{tool: add}]}
"""
WORK = """import time
def work(args, call):
    print("starting")
    call.report_progress(1, 2)
    time.sleep(args.seconds)
    return 1 / 0

from codegen.runtime import File, Result
SVG = "<svg xmlns='http://www.w3.org/2000/svg' width='40' height='20'><rect width='40' height='20' fill='teal'/></svg>"
def logo(args, call):
    return SVG
def badge(args, call):
    try:
        return Result({"level": {"1234": 3}[args.pin]}, File(SVG.encode(), "image/svg+xml"))
    except KeyError as error:
        raise RuntimeError("No such badge") from error"""
FORMS = nbformat.v4.new_notebook(
    cells=[
        nbformat.v4.new_code_cell(source)
        for source in (
            "%load_ext codegen\nfrom codegen.notebook import form",
            CHORES,
            WORK,
            "form(chores.add)",
            "form(chores.work)",
        )
    ],
    metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
)

TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_MS", 120_000))
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A server on the loopback address, with settings and notebooks of its own."""
    home = tmp_path_factory.mktemp("lab")
    for name, values in SETTINGS.items():
        path = home / f"settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    notebooks = shutil.copytree(ROOT / "notebooks", home / "notebooks")
    nbformat.write(FORMS, notebooks / "forms.ipynb")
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
    notebook = FORMS if name == "forms" else nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    with browser.new_context(viewport={"width": 1180, "height": 1000}) as context:
        page = context.new_page()
        page.set_default_timeout(TIMEOUT_MS)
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


def photograph(page, name, width=1180):
    """The whole notebook, in each theme."""
    height = page.locator(".jp-WindowedPanel-viewport").bounding_box()["height"]
    page.set_viewport_size({"width": width, "height": int(height) + 200})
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
        photograph(page, "progress")
        assert page.locator(".toolspec img, .toolspec mjx-container").count() == 0
        expect(rows.last).to_contain_text(text)
        command(page, "notebook:interrupt-kernel")


@pytest.mark.parametrize(
    "name", ["quickstart", "your_own_tools", "sql", "todo_list", "agent", "evals", "import_a_server", "codeplane"]
)
def test_a_notebook_runs_twice_and_nothing_is_wider_than_its_cell(browser, lab, name):
    with having_run(browser, lab, name) as page:
        prompts = page.locator(".jp-CodeCell .jp-InputPrompt")
        command(page, "notebook:run-all-cells")
        expect(prompts.last).to_have_text(f"[{2 * prompts.count()}]:")
        expect(page.locator(".toolspec").first).to_be_visible()
        for case in page.locator(".toolspec summary").all()[1::2]:
            case.click()
        photograph(page, name)
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
        assert page.evaluate("[...document.querySelectorAll('.toolspec')].every(e => e.scrollWidth <= e.clientWidth)")


@pytest.fixture(scope="module")
def forms(browser, lab):
    """The page, and its forms for a declared tool and for a handler."""
    with having_run(browser, lab, "forms") as page:
        expect(page.locator(".toolspec-form")).to_have_count(2)
        yield page, *page.locator(".toolspec-form").all()


def retype(form, label, text):
    field = form.get_by_label(label)
    field.click()
    field.press("Control+a")
    field.press("Delete")
    field.press_sequentially(text)
    return field


def result(form, key):
    return form.locator(f"th:text-is('{key}') + td")


def test_a_typed_date_is_sent_or_refused_beside_its_field(forms):
    _, adding, _ = forms
    retype(adding, "title", "Sweep")
    retype(adding, "due", "04/31/2031")
    adding.get_by_role("button", name="Run").click()
    expect(adding.locator(".toolspec-field", has_text="due").get_by_role("alert")).to_contain_text("04/31/2031")
    retype(adding, "due", "2031-04-30").press("Enter")
    expect(result(adding, "due")).to_have_text("2031-04-30")


def test_a_double_click_adds_one_row_and_the_keyboard_can_press_run(forms):
    page, adding, _ = forms
    retype(adding, "title", "Dust")
    adding.get_by_role("button", name="Run").dblclick(delay=60)
    expect(result(adding, "title")).to_have_text("Dust")
    first = int(result(adding, "id").inner_text())
    retype(adding, "title", "Mop")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(result(adding, "title")).to_have_text("Mop", timeout=20_000)
    expect(result(adding, "id")).to_have_text(str(first + 1), timeout=1000)


def test_a_form_shows_a_handlers_output_its_crash_and_an_interrupt(forms):
    page, _, working = forms
    retype(working, "seconds", "600")
    working.get_by_role("button", name="Run").click()
    expect(working.locator("progress")).to_be_visible()
    expect(working).to_contain_text("starting")
    command(page, "notebook:interrupt-kernel")
    expect(working.get_by_role("alert")).to_contain_text("stopped", timeout=20_000)
    expect(working.locator("progress")).to_have_count(0)
    retype(working, "seconds", "0").press("Enter")
    expect(working).to_contain_text(re.compile(r"line 6, in work\s+return 1 / 0\s+ZeroDivisionError"))
    working.screenshot(path=SCREENSHOTS / "form-crash.png")


@pytest.mark.parametrize("cause", ["cell", "form"])
def test_no_submission_is_lost_while_the_kernel_is_busy(forms, cause):
    page, adding, working = forms
    if cause == "cell":
        add_cell(page, "time.sleep(5)")
    else:
        retype(working, "seconds", "5").press("Enter")
    expect(adding.get_by_role("button", name="Kernel busy")).to_be_disabled()
    expect(adding.get_by_label("title")).to_be_disabled()
    titles = [f"{verb} after the {cause}" for verb in ("Iron", "Fold", "Pack")]
    for title in titles:
        retype(adding, "title", title).press("Enter")
    expect(result(adding, "title").last).to_have_text(titles[-1])
    expect(add_cell(page, "await chores.all()").get_by_text(f"after the {cause}")).to_have_text(titles)


def test_an_eval_shows_progress_and_an_interrupt_gives_the_rows_and_forms_back(forms):
    page, adding, _ = forms
    retype(adding, "title", "Polish").press("Enter")
    expect(result(adding, "title").last).to_have_text("Polish")
    running = add_cell(
        page,
        "import asyncio\nfrom agents.testing import ModelStep, ScriptedModel\n"
        "async def think(request):\n    await asyncio.Future()\n"
        "await chores.eval(ScriptedModel([ModelStep.respond(think)]))",
    )
    expect(running.locator(".toolspec")).to_contain_text("0/1 Add a chore.")
    command(page, "notebook:interrupt-kernel")
    expect(adding.get_by_role("button", name="Run")).to_be_enabled()
    expect(add_cell(page, "await chores.all()").locator("tbody")).to_contain_text("Polish")


def test_a_form_hides_a_secret_and_shows_a_picture_beside_data_and_a_crashs_cause(forms):
    badge = add_cell(forms[0], "form(chores.badge)").locator(".toolspec-form")
    expect(retype(badge, "pin", "hunter2")).to_have_attribute("type", "password")
    badge.get_by_role("button", name="Run").click()
    expect(badge.get_by_role("alert")).to_contain_text("must match")
    expect(badge).not_to_contain_text("hunter2")
    retype(badge, "pin", "9").press("Enter")
    expect(badge).to_contain_text(re.compile("KeyError.*direct cause.*RuntimeError: No such badge", re.S))
    retype(badge, "pin", "1234").press("Enter")
    expect(result(badge, "level")).to_have_text("3")
    expect(badge.locator("img")).to_have_js_property("naturalWidth", 40)
    badge.screenshot(path=SCREENSHOTS / "form-picture.png")


def test_a_cell_shows_an_svg_resource_as_a_picture_and_a_crashs_cause(forms):
    page = forms[0]
    expect(add_cell(page, "await chores.read_logo()").locator("img")).to_have_js_property("naturalWidth", 40)
    crash = add_cell(page, "await chores.badge(pin='9')").locator(".jp-OutputArea-output").last
    expect(crash).to_contain_text(re.compile("InternalError.*RuntimeError: No such badge.*KeyError", re.S))


def test_a_question_goes_when_it_is_answered_or_its_values_change(forms):
    dropping = add_cell(forms[0], "old = await chores.add(title='Old')\nform(chores.drop, id=old.id)")
    run, confirm = (dropping.get_by_role("button", name=name) for name in ("Run", "Confirm"))
    number = dropping.get_by_label("id *").input_value()
    retype(dropping, "id *", "999").press("Enter")
    expect(dropping.get_by_role("alert")).to_have_text("Drop chore 999?")
    retype(dropping, "id *", number).press("Tab")
    expect(dropping).not_to_contain_text("Drop chore 999?")
    expect(confirm).to_be_hidden()
    run.click()
    expect(dropping.get_by_role("alert")).to_have_text(f"Drop chore {number}?")
    confirm.dblclick()
    expect(result(dropping, "title")).to_have_text("Old")
    expect(dropping).not_to_contain_text(f"Drop chore {number}?")


def test_a_cell_leaves_the_real_database_when_its_flag_is_removed_or_it_starts_fresh(forms, tmp_path):
    page, real = forms[0], tmp_path / "real.db"
    spec = CHORES.strip().partition("\n")[2].replace("name: chores", "name: errands")
    for flags, title in [
        (f"--database sqlite:///{real}", "Real"),
        ("", "Trial"),
        (f"--database sqlite:///{real}", "Too"),
    ]:
        expect(add_cell(page, f"%%toolspec --user ann {flags}\n{spec}").locator(".toolspec")).to_be_visible()
        expect(result(add_cell(page, f"await errands.add(title={title!r})"), "title")).to_have_text(title)
    expect(add_cell(page, f"%%toolspec --fresh\n{spec}")).to_contain_text("no longer uses the real database")
    expect(result(add_cell(page, "await errands.add(title='Fresh')"), "id")).to_have_text("1")
    with closing(sqlite3.connect(real)) as connection:
        assert connection.execute("SELECT title FROM chores").fetchall() == [("Real",), ("Too",)]


def test_a_form_follows_the_user_of_its_edited_cell(forms):
    page, adding, _ = forms

    def rerun(magic):
        page.locator(".jp-CodeCell .cm-line", has_text="%%toolspec").first.click()
        for key in ("End", "Shift+Home"):
            page.keyboard.press(key)
        page.keyboard.type(magic)
        page.keyboard.press("Control+Enter")

    rerun("%%toolspec --user bob")
    expect(adding).to_contain_text("as bob")
    retype(adding, "title", "Cook").press("Enter")
    expect(result(adding, "person")).to_have_text("bob")
    rerun("%%toolspec")
    expect(adding.get_by_label("person")).to_be_visible()
    expect(adding).not_to_contain_text("as bob")


def test_nothing_of_a_form_is_cut_off_in_a_narrow_window(forms):
    page, adding, _ = forms
    retype(adding, "due", "the last day of April, or thereabouts").press("Enter")
    expect(adding.get_by_role("alert").filter(has_text="thereabouts")).to_be_visible()
    photograph(page, "forms")
    page.set_viewport_size({"width": 480, "height": 1000})
    photograph(page, "forms-narrow", width=480)
    edge = adding.bounding_box()["x"] + adding.bounding_box()["width"]
    for element in adding.locator("input, select, label:visible, .ts-error").all():
        box = element.bounding_box()
        assert box["x"] + box["width"] <= edge + 1
        assert element.evaluate("e => e.tagName === 'INPUT' || e.scrollWidth <= e.clientWidth + 1")
