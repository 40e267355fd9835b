"""Each YAML block of the manual makes a sound spec, and each command is one that the program takes.

A block that is part of a spec goes into the shipped spec that `spec=` names, or else into the page's own, at the path
in `at=`. test_manual.py also runs the `sh` blocks, and test_console.py the `console` blocks.
"""

import re
import shlex
import subprocess

import click
import pytest
import yaml

from codegen import cli as generator_cli
from codegen.analysis.package import lower
from codegen.runtime import cli as package_cli
from codegen.spec.loading import load_text
from generated.codeplane.registry import tool_registry as codeplane
from generated.helpdesk.registry import tool_registry as helpdesk
from generated.todo_assistant.registry import tool_registry as assistant

from .following import PAGES, ROOT, blocks
from .test_manual import LANGUAGE


def merged(base, part):
    if not (isinstance(base, dict) and isinstance(part, dict)):
        return part
    return {**base, **{key: merged(base.get(key), value) for key, value in part.items()}}


@pytest.mark.parametrize("page", [page for page in PAGES if page not in LANGUAGE and any(blocks(page, "yaml"))])
def test_each_yaml_block_makes_a_sound_spec(page):
    found = [(place, text) for _, place, text in blocks(page, "yaml")]
    own = next((text for _, text in found if text.startswith("spec: 1")), "spec: 1\nname: manual")
    for place, text in found:
        if place.keys() & {"file", "append", "after", "workflow"} and not text.startswith("spec: 1"):
            continue  # `follow` puts it in its place.
        part = yaml.safe_load(text)
        for key in reversed(place["at"].split(".")) if "at" in place else ():
            part = {key: part}
        base = (ROOT / f"specs/{place['spec']}.yaml").read_text("utf-8") if "spec" in place else own
        whole = text if "spec" in part else yaml.safe_dump(merged(yaml.safe_load(base), part), sort_keys=False)
        assert lower(load_text(whole, page)).tools, text


def commands(page):
    for kind, place, text in blocks(page):
        if kind in ("sh", "console") or "workflow" in place:
            start = {"sh": "", "console": r"\$ ", "yaml": "- run: "}[kind]
            lines = re.findall(rf"^{start}(?:\S*/)?((?:python -m|make\b).*)", text.replace("\\\n", ""), re.M)
            for line in lines:
                yield shlex.split(re.split(r" (?:&&?|\||>) ?", line)[0], comments=True)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))])
def test_each_command_is_one_that_its_program_takes(page):
    for words in commands(page):
        if words[0] == "make":
            assert subprocess.run([*words, "--dry-run"], cwd=ROOT, capture_output=True).returncode == 0, words
        elif words[2].startswith(("codegen", "generated.")):
            packages = [codeplane] if "codeplane" in words[2] else [helpdesk, assistant]
            groups = [generator_cli._Commands()] if words[2] == "codegen" else map(package_cli._Commands, packages)
            name, *arguments = words[3:] or ["generate"]
            command = next(filter(None, (group.get_command(click.Context(group), name) for group in groups)))
            command.make_parser(click.Context(command)).parse_args(arguments)
        elif words[2].startswith("benchmarks."):
            assert list(ROOT.glob(words[2].replace(".", "/") + "*")), words
