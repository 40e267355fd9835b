"""With no example, the seeded tests pass on sound code, and fail once a tenant filter or a rule is dropped."""

import importlib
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
SLOW = ("edit_site", "retire_site", "delete_site", "move_sites", "copy_site")
# The tool `hooked` fails on purpose, and `upgrade` has `all_rows`.
TOOLS = [
    pytest.param(spec, tool, marks=[pytest.mark.long] * (tool in SLOW))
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
    """For each spec: its IR, and a harness on SQLite."""
    folder = tmp_path_factory.mktemp("seeded")
    (folder / "specs").mkdir()
    for name, path in SPECS.items():
        (folder / f"specs/{name}.yaml").write_bytes(path.read_bytes())
    codegen.generate(folder / "specs", folder / "seeded")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        registries = {name: importlib.import_module(f"seeded.{name}.registry").tool_registry for name in SPECS}
        harnesses = {name: Harness(each, f"sqlite:///{folder / name}.db") for name, each in registries.items()}
        yield {name: (lower(load(path)), harnesses[name]) for name, path in SPECS.items()}
        for harness in harnesses.values():
            harness.close()


@pytest.mark.parametrize(("spec", "name"), TOOLS)
def test_they_pass_and_fail_without_the_callers_conditions(opened, spec, name):
    package, harness = opened[spec]
    caller = permitted_caller(next(tool for tool in package.tools if tool.name == name), package)
    harness.caller = Principal(str(caller["id"]), token_claims(caller, package))
    module, queries = (importlib.import_module(f"seeded.{spec}.{each}") for each in (f"tests.test_{name}", "queries"))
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
