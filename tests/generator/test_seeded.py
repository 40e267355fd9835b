"""With no example, the seeded tests pass on sound code, and fail once a tenant filter or a rule is dropped."""

import importlib
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import pytest
import yaml

import codegen
from benchmarks.mutations.breaks import applied, breaks_of
from codegen.analysis.package import lower
from codegen.emit.callers import permitted_caller, token_claims
from codegen.runtime import Principal
from codegen.runtime.testing.harness import Harness
from codegen.spec.loading import load

ROOT = Path(__file__).parents[2]
SPECS = {"studio": ROOT / "tests/generator/specs/studio.yaml", "sites": ROOT / "tests/isolation/sites.yaml"}
CLINIC = ROOT / "tests/generator/specs/clinic.yaml"
# The tool `hooked` fails on purpose, and `upgrade` has `all_rows`.
TOOLS = [
    pytest.param(spec, tool, marks=[pytest.mark.long] * (spec == "sites"))
    for spec, path in SPECS.items()
    for tool in yaml.safe_load(path.read_text())["tools"]
    if tool not in ("hooked", "upgrade")
]
SEEDED = (
    "test_each_case_gives_its_result_and_leaves_its_rows",
    "test_another_tenants_rows_make_no_difference",
    "test_no_change_breaks_an_access_rule",
    "test_each_part_of_a_rule_is_kept",
)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """Gives a spec's IR, and a harness on SQLite. Each is generated when it is first asked for."""
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:

        @cache
        def open_spec(name):
            folder = tmp_path_factory.mktemp("seeded")
            (folder / "specs").mkdir()
            (folder / f"specs/{name}.yaml").write_bytes(SPECS[name].read_bytes())
            codegen.generate(folder / "specs", folder / f"seeded_{name}")
            patch.syspath_prepend(folder)
            registry = importlib.import_module(f"seeded_{name}.{name}.registry").tool_registry
            harness = stack.enter_context(closing(Harness(registry, f"sqlite:///{folder / name}.db")))
            return lower(load(SPECS[name])), harness

        yield open_spec


@pytest.mark.parametrize(("spec", "name"), TOOLS)
def test_they_pass_and_fail_without_the_callers_conditions(opened, spec, name):
    package, harness = opened(spec)
    caller = permitted_caller(next(tool for tool in package.tools if tool.name == name), package)
    harness.caller = Principal(str(caller["id"]), token_claims(caller, package))
    names = (f"seeded_{spec}.{spec}.{each}" for each in (f"tests.test_{name}", "queries"))
    module, queries = map(importlib.import_module, names)
    tests = [getattr(module, each) for each in SEEDED if hasattr(module, each)]
    assert tests
    for test in tests:
        test(harness)
    for each in breaks_of(queries, "sqlite"):
        if each.tool == name and each.title.endswith("every tenant filter"):
            with applied(each, queries), pytest.raises(AssertionError):
                for test in tests:
                    test(harness)


@pytest.mark.long
def test_the_mutations_of_the_starter_spec_are_caught(python):
    done = python("benchmarks.mutations", ROOT / "templates/init/specs/library.yaml")
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(next(line for line in done.stdout.splitlines() if line.startswith("all ")).split()[1]) > 10


@pytest.mark.long
@pytest.mark.parametrize("tool", ["find_patients", "classify", "move_chart", "charts_by_name"])
def test_they_fail_without_any_one_part_of_a_rule(python, tool):
    done = python("benchmarks.mutations", CLINIC, "--tenants", "--tool", tool)
    assert done.returncode == 0, done.stdout + done.stderr
