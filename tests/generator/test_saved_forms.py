"""A spec as people really save it means what a clean one means."""

import pytest

from codegen.problems import SpecError
from codegen.project import Project

CLEAN = """\
spec: 1
name: cafe
tools:
  order:
    description: Commander un café ☕ 注文
    input:
      properties:
        milk: {enum: [on, off, no]}
        sugar: {enum: [on, off, no]}
        day: {type: [string, "null"], format: date, default: "2031-03-09"}
    handler: logic:order
"""
ANCHORED = CLEAN.replace("milk: {", "milk: &choice {").replace("sugar: {enum: [on, off, no]}", "sugar: {<<: *choice}")
FORMS = {
    "bom": ("s.yaml", CLEAN.encode("utf-8-sig")),
    "crlf": ("s.yaml", CLEAN.replace("\n", "\r\n").encode()),
    "utf-16": ("s.yaml", CLEAN.encode("utf-16")),
    "yml": ("Other Name.YML", CLEAN.encode()),
    "anchors": ("s.yaml", ANCHORED.encode()),
    "markers": ("s.yaml", f"---\n{CLEAN}---\n".encode()),
    "unquoted": ("s.yaml", CLEAN.replace('"', "").encode()),
    "trailing space": ("s.yaml", CLEAN.replace("\n", " \t\n").rstrip().encode()),
}


def packages(folder, name, content):
    folder.mkdir()
    (folder / name).write_bytes(content)
    return Project(folder, folder / "out").packages()


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_same_package(tmp_path, form):
    assert packages(tmp_path / "a", *FORMS[form]) == packages(tmp_path / "b", "s.yaml", CLEAN.encode())


def test_yaml_words_and_dates_stay_text(tmp_path):
    (package,) = packages(tmp_path / "a", *FORMS["unquoted"])
    properties = package.tools[0].definition["inputSchema"]["properties"]
    assert (properties["milk"]["enum"], properties["day"]["default"]) == (["on", "off", "no"], "2031-03-09")


def test_another_encoding_is_named_with_its_place(tmp_path):
    with pytest.raises(SpecError, match=r"s.yaml:5:34: the file is not UTF-8 \(byte 0xE9\)"):
        packages(tmp_path / "a", "s.yaml", CLEAN.encode("cp1252", errors="ignore"))
