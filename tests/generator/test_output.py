"""What is written, and what `check` notices."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from codegen.commands import check
from codegen.output import update
from codegen.problems import ProjectError
from codegen.project import Project
from codegen.spec.language import json_schema
from codegen.spec.loading import load

ROOT = Path(__file__).parents[2]
HEAD = "spec: 1\nname: clock\n"
NOW = "  now: {description: The time., handler: 'logic:now'}\n"
ZONE = "  zone: {description: The zone., input: {properties: {city: {type: string}}}, handler: 'logic:zone'}\n"


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def generated_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "specs").mkdir()
    (folder / "specs/clock.yaml").write_text(f"{HEAD}tools:\n{NOW}{ZONE}")
    Project(folder / "specs", folder / "generated").generate()
    return folder


@pytest.fixture
def project(generated_once, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(generated_once, tmp_path / "project"))
    return Project.find()


@pytest.mark.long
def test_generating_afresh_restores_the_committed_bytes(tmp_path, python):
    environment = {"PYTHONHASHSEED": "4242", "LC_ALL": "C", "PATH": ""}
    done = python("codegen", "--specs", ROOT / "specs", "--out", "elsewhere", cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert files(tmp_path / "elsewhere") == files(ROOT / "generated")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda out: (out / "tools.py").write_text((out / "tools.py").read_text() + "x = 1\n"), "tools.py: stale or"),
        (lambda out: (out / "client.py").unlink(), "client.py: missing"),
        (lambda out: shutil.copy(out / "tools.py", out / "old.py"), "old.py: left over"),
    ],
)
def test_check_names_a_spoiled_file_and_generate_mends_it(project, spoil, said):
    before = files(project.out)
    spoil(project.out / "clock")
    result = CliRunner().invoke(check.command)
    assert result.exit_code == 1
    assert said in result.stdout
    assert "@@" in result.stdout
    project.generate()
    assert files(project.out) == before


def test_check_passes_on_current_files_with_either_line_end(project):
    path = project.out / "clock/tools.py"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert CliRunner().invoke(check.command).exit_code == 0


def test_the_files_of_a_removed_tool_or_spec_go_and_the_users_stay(project):
    (project.out / "clock/notes.txt").write_text("mine")
    (project.specs / "clock.yaml").write_text(f"{HEAD}tools:\n{NOW}")
    assert "test_zone.py" in [each.path.name for each in project.generate() if each.kind == "left over"]
    (project.specs / "clock.yaml").unlink()
    project.generate()
    assert files(project.out) == {"clock/notes.txt": b"mine"}


def test_what_a_killed_generator_left_fails_no_check_and_is_cleared_away(project):
    before = files(project.out)
    shutil.copy(project.out / "clock/tools.py", project.out / "clock/.tools.py.4242.tmp")
    (project.out / "clock/tests/.conftest.py.4242.tmp").touch()
    assert project.check() == []
    project.generate()
    assert files(project.out) == before


def test_generators_that_run_at_once_leave_one_whole_version(project):
    header = (project.out / "clock/tools.py").read_text().splitlines()[0]
    versions = [
        {"clock/__init__.py": header, **{f"clock/v{n}/m{m}.py": f"{header}\n{n}" for m in range(10)}} for n in range(4)
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda version: update(version, project.out), versions * 2))
    assert {path: text.decode() for path, text in files(project.out).items()} in versions


def test_a_file_without_the_header_is_never_replaced(project):
    (project.out / "clock/tools.py").write_text("# mine\n")
    (project.out / "clock/client.py").unlink()
    before = files(project.out)
    with pytest.raises(ProjectError, match=r"tools\.py"):
        project.generate()
    assert files(project.out) == before


def test_a_folder_of_files_becomes_a_module_for_each_family(project):
    (project.specs / "clock.yaml").unlink()
    (project.specs / "clock").mkdir()
    for name, text in {"spec": HEAD, "time": f"tools:\n{NOW}", "place": f"tools:\n{ZONE}"}.items():
        (project.specs / f"clock/{name}.yaml").write_text(text)
    project.generate()
    modules = {name for name in files(project.out) if name.startswith(("clock/tools/", "clock/tools."))}
    assert modules == {"clock/tools/__init__.py", "clock/tools/place.py", "clock/tools/time.py"}


def test_pyproject_names_other_folders_also_from_below(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.codegen]\nspecs = "yaml"\nout = "src/tools"\n')
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    assert Project.find() == Project(tmp_path / "yaml", tmp_path / "src/tools")


def test_the_committed_json_schema_is_current_and_admits_the_specs():
    schema = json.loads((ROOT / "spec.schema.json").read_text())
    assert schema == json_schema()
    validator = jsonschema.Draft202012Validator(schema)
    for path in (ROOT / "specs").iterdir():
        validator.validate(load(path).data)
    assert not validator.is_valid({"spec": 1, "name": "a", "tols": {}})
