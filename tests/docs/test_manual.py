"""The manual's specs and commands work as they are printed."""

import json
import re

import click
import pytest

from codegen import cli as generator_cli
from codegen.runtime import cli as package_cli
from codegen.spec.language import json_schema
from generated.helpdesk.registry import tool_registry as helpdesk_registry
from generated.todo_assistant.registry import tool_registry

from .following import PAGES, ROOT, blocks, follow

TOPICS = ("tables", "schemas", "tools", "handlers", "responses", "settings")
LANGUAGE = ["docs/spec-language.md", *(f"docs/language/{topic}.md" for topic in TOPICS)]
PYTEST = ("pytest", "-q", "--import-mode=importlib", "-o", "consider_namespace_packages=true")


# For each page with commands to run: a file that following it leaves, and a word in that file.
OUTCOMES = {
    "README.md": ("generated/wiki/queries.py", "toolspec__access:pages"),
    "docs/tutorial.md": ("generated/library/tables.py", "due"),
    "docs/existing-databases.md": ("generated/shop/models.py", "SpendingRow"),
    "docs/rest-apis.md": ("generated/forge/README.md", "list"),
    "docs/testing-handlers.md": ("generated/notes/tests/test_count_words.py", "use_setup"),
}
QUICK = ("README.md", "docs/commands.md", "docs/using-tools.md")
# These have tests of their own, with stand-ins for the providers.
ELSEWHERE = ("docs/providers.md", "docs/identity-providers.md")
FOLLOWED = [page for page in PAGES if any(blocks(page, "sh")) and page not in ELSEWHERE]


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=() if page in QUICK else pytest.mark.long) for page in FOLLOWED]
)
@pytest.mark.long
def test_a_page_can_be_followed(page, tmp_path):
    follow(page, tmp_path)
    if page in OUTCOMES:
        file, word = OUTCOMES[page]
        assert word in (tmp_path / file).read_text("utf-8")


@pytest.mark.long
def test_the_language_pages_blocks_are_one_working_spec(tmp_path, python):
    (tmp_path / "specs").mkdir()
    for name, language in (("specs/lending.yaml", "yaml"), ("lending_logic.py", "python")):
        (tmp_path / name).write_text("".join(text for page in LANGUAGE for *_, text in blocks(page, language)))
    database = ("--user", "m1", "--database-url", "sqlite:///a.db")
    for command in (
        ("codegen",),
        (*PYTEST, "generated", "-k", "not postgresql"),
        ("generated.lending", "call", "add_book", '{"isbn": "9780000000001", "title": "Emma"}', *database),
        ("generated.lending", "call", "borrow", '{"book_id": 1}', *database),
        ("generated.lending", "call", "most_borrowed", *database),
    ):
        done = python(*command, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["data"]["results"] == [{"id": 1, "title": "Emma"}]


def test_the_python_of_using_the_tools_runs(tmp_path, python):
    (tmp_path / "example.py").write_text("".join(text for *_, text in blocks("docs/using-tools.md", "python")))
    assert python("example", cwd=tmp_path).stdout.startswith("not_found Task 2 not found\n{'task_id': 2")


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_somewhere(page):
    page = ROOT / page
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_key_of_the_language_is_in_the_manual():
    schema = json_schema()
    keys = {key for part in [schema, *schema["$defs"].values()] for key in part.get("properties", ())}
    manual = "".join((ROOT / page).read_text("utf-8") for page in PAGES)
    assert {key for key in keys if not re.search(rf"[`.]{key}[`:]|\b{key}: ", manual)} == set()


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_command_has_an_example_and_every_flag_is_in_the_manual():
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    # A package lacks the commands that its spec has no use for.
    packages = [package_cli._Commands(registry) for registry in (tool_registry, helpdesk_registry)]
    checked = set()
    for group in (generator_cli._Commands(), *packages):
        context = click.Context(group)
        for command in filter(None, (group.get_command(context, name) for name in group.list_commands(context))):
            flags = [each.opts[-1] for each in command.params if isinstance(each, click.Option)]
            assert "Example:" in command.get_help(click.Context(command))
            assert [word for word in (f"`{command.name}", *flags) if word not in page] == []
            checked.add(command.name)
    assert checked >= set(packages[0].list_commands(context))
