"""The library that writes the models keeps the names and the meaning that the rest of a package relies on."""

import ast
import builtins
import datetime as dt
import importlib
import json
import keyword
import typing
import uuid

import pydantic
import pytest

import codegen
from codegen.analysis.package import lower
from codegen.emit.models import model_classes, written
from codegen.spec.loading import load

WORDS = sorted({*dir(builtins), *typing.__all__, *pydantic.__all__, *dir(pydantic.BaseModel), *keyword.kwlist})
WORDS += ["date", "datetime", "uuid", "schemas", "bind_schema", "annotations", "root", "a.b", "", "é"]
CLASSES = ["List", "Dict", "Type", "Warning", "Exception", "Date", "Enum", "Decimal", "Items", "Set", "Root", "ABc"]
TEXT = 'a """ \\ é \U0001fae8 \u202e\nclass X: \'"'
PROPERTIES = {
    "day": {"type": "string", "format": "date", "default": "2030-01-31"},
    "ids": {"type": "array", "items": {"type": "string", "format": "uuid"}, "default": [str(uuid.UUID(int=1))]},
    "inner": {"type": "object", "description": TEXT, "properties": {"size": {"type": "integer", "default": 3}}},
    "short": {"type": ["string", "null"], "maxLength": 3},
    "mixed": {"enum": [1, True, TEXT, None], "default": TEXT, "description": TEXT},
    "node": "Node",
    "sizes": {"type": "array", "items": {"type": "integer"}, "default": []},
    "at": {"type": "string", "format": "date-time"},
}
SPEC = {
    "spec": 1,
    "name": "odd_models",
    "types": {
        "Node": {"type": "object", "properties": {"next": "Node", **{name: name for name in CLASSES}}},
        "Words": {"type": "object", "properties": {word: {"type": "string", "format": "date"} for word in WORDS}},
        **{name: {"type": "object", "properties": {name: {"type": "integer"}}} for name in CLASSES},
    },
    "tools": {"odd": {"description": "Odd.", "handler": "a:b", "input": {"properties": PROPERTIES}}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "specs").mkdir()
    (folder / "specs/odd_models.yaml").write_text(json.dumps(SPEC, ensure_ascii=False), "utf-8")
    codegen.generate(folder / "specs", folder / "with_models")
    return folder


@pytest.fixture(scope="module")
def models(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("with_models.odd_models.models")


def test_a_recursive_model_is_not_built_at_import(models):
    assert not models.Node.__pydantic_complete__


def test_the_classes_and_fields_are_those_that_the_other_modules_name(folder, models):
    planned = lower(load(folder / "specs/odd_models.yaml")).models
    classes = {name: each for name, each in vars(models).items() if getattr(each, "__module__", "") == models.__name__}
    for each in classes.values():
        each.model_rebuild()
    written = {
        name: [(key, key if field.alias is None else field.alias) for key, field in each.model_fields.items()]
        for name, each in classes.items()
    }
    assert written == {name: [(field.name, field.key) for field in each.fields] for name, each in planned.items()}


def test_defaults_have_their_types(models):
    made = models.OddInput()
    assert (made.day, made.ids, made.inner.size, made.mixed) == (dt.date(2030, 1, 31), [uuid.UUID(int=1)], 3, TEXT)


def test_a_nullable_value_with_a_limit_is_a_plain_value(models):
    assert (models.OddInput(short="abc").short, models.OddInput(short=None).short) == ("abc", None)
    with pytest.raises(pydantic.ValidationError):
        models.OddInput(short="abcd")


def test_ruff_takes_the_models(folder, python):
    done = python("ruff", "check", "--select", "E4,E7,F,RUF012,RUF100", "with_models/odd_models/models.py", cwd=folder)
    assert done.returncode == 0, done.stdout


def test_the_text_does_not_depend_on_the_unicode_tables_of_python(folder):
    text = (folder / "with_models/odd_models/models.py").read_text("utf-8")
    assert {each for each in text if not each.isascii()} == {"é"}


def test_copying_a_repeated_field_gives_the_text_that_the_library_writes_for_all_of_them(tmp_path):
    words = {word: {"type": "string", "format": "date", "description": TEXT} for word in WORDS[::9]}
    inputs = {
        "first": {"properties": PROPERTIES | words},
        "reversed": {"properties": dict(reversed((PROPERTIES | words).items())), "required": ["short", "day"]},
        "closed": {"properties": words, "additionalProperties": False},
        "described": {"properties": {"inner": {"type": "object", "description": TEXT, "properties": words}}},
        "repeated": {"properties": words},
        "alike": {"properties": {"mixed": {**PROPERTIES["mixed"], "default": 1}}},
        "nearly_alike": {"properties": {"mixed": {**PROPERTIES["mixed"], "default": True}}},
        "empty": {"properties": {}},
    }
    tools = {name: {"description": "Odd.", "handler": "a:b", "input": each} for name, each in inputs.items()}
    (tmp_path / "odd_models.yaml").write_text(json.dumps({**SPEC, "tools": tools}, ensure_ascii=False), "utf-8")
    package = lower(load(tmp_path / "odd_models.yaml"))
    whole = written(package, {name: model.fields for name, model in package.models.items()})
    assert ast.dump(ast.parse(model_classes(package))) == ast.dump(ast.parse(whole))
