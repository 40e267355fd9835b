"""What goes into a bundle. `packaging/bundle-test.sh` installs and serves some in clean environments."""

import ast
import hashlib
import json
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from codegen.bundling import requirements
from codegen.commands.bundle import command
from codegen.problems import ProjectError
from codegen.spec.language import json_schema

ROOT = Path(__file__).parents[2]
HEAD = "spec: 1\nname: kit\n"
TABLE = "tables: {notes: {shared: true, columns: {id: {type: integer, key: true}}}}\n"
LISTING = "tools: {notes: {description: List., list: {table: notes}}}\n"
HANDLING = "tools: {work: {description: Work., handler: 'logic.tools:work'}}\n"
FETCHING = "api: {base_url: 'http://127.0.0.1:9'}\ntools: {get: {description: Get., http: {method: GET, path: /}}}\n"
OAUTH = "{type: oauth2, token_url: 'http://127.0.0.1:9/token', client_id: a, client_secret: '${KEY}'}"
WORK = {"logic/__init__.py": "", "logic/tools.py": "def work(args, call): return 1"}


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(spec, files=WORK, *flags, to="dist", name="kit"):
        for path, text in {"specs/kit.yaml": HEAD + spec, **files}.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        return CliRunner().invoke(command, [name, "--to", to, *flags], catch_exceptions=False)

    return run


def libraries(folder="dist"):
    listed = tomllib.loads(Path(folder, "pyproject.toml").read_text())["project"]["dependencies"]
    return {Requirement(each).name for each in listed}


def own_files():
    paths = (path.relative_to("dist/src") for path in Path("dist/src").rglob("*") if path.is_file())
    return {path.as_posix() for path in paths if path.parts[0] not in ("codegen", "generated")}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (FETCHING, set()),
        (HANDLING, set()),
        (FETCHING + "audit: true", {"sqlalchemy"}),
        (FETCHING.replace("9'}", f"9', auth: {{login: {OAUTH}}}}}"), {"authlib"}),
        (TABLE + LISTING, {"sqlalchemy"}),
        (TABLE + HANDLING, {"sqlalchemy", "sqlglot"}),
        (FETCHING + "agent: {name: A, instructions: Help.}", {"sqlalchemy", "openai-agents"}),
    ],
)
def test_a_bundle_asks_only_for_the_libraries_that_its_spec_needs(bundle, spec, expected):
    bundle(spec)
    optional = {"sqlalchemy", "sqlglot", "openai-agents", "ruff", "pytest", "jinja2", "pyyaml", "toolspec", "authlib"}
    assert libraries() & optional == expected


def test_every_library_that_the_runtime_imports_is_one_that_a_bundle_can_ask_for():
    imported = set()
    for path in (ROOT / "codegen/runtime").rglob("*.py"):
        if path.parent.name not in ("testing", "display", "evals"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.partition(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.partition(".")[0])
    known = {*requirements._SERVER, *requirements._DATABASE, *requirements._ISOLATION, *requirements._AGENT}
    known |= {*requirements._API, *requirements._OAUTH}
    known |= {"psycopg", "pymysql", "httptools"}  # The drivers, and the extra `fast`.
    known |= {"mcp-types", "pydantic-core"}  # Parts of mcp and pydantic, which pin them.
    installed = metadata.packages_distributions()
    third_party = imported - sys.stdlib_module_names
    assert {name for name in third_party if known.isdisjoint(map(canonicalize_name, installed[name]))} == set()


def test_every_module_that_the_spec_names_is_copied(bundle):
    keys = {
        key
        for part in json_schema()["$defs"].values()
        for key, schema in part.get("properties", {}).items()
        if r"\\w*)*:[" in json.dumps(schema)
    }
    spec = """
server: {on_start: "on_start:run"}
sessions: {parameter: session, store: "store:run"}
api: {base_url: "http://127.0.0.1:9", credentials: "credentials:run"}
tools:
  work:
    description: Work.
    handler: "handler:run"
    before: "before:run"
    after: "after:run"
    examples: [{setup: "setup:run", input: {}, output: {}}]
"""
    bundle(spec, {f"{key}.py": "" for key in [*keys, "unused"]})
    assert len(keys) >= 7
    # An example's setup runs only in the generated tests, which a bundle leaves out.
    assert own_files() == {f"{key}.py" for key in keys - {"setup"}}


def test_a_handler_brings_its_imports_and_data_but_no_secret_or_database(bundle):
    files = {
        "logic/__init__.py": "",
        "logic/tools.py": "import typing, yaml\nfrom . import deep\nif typing.TYPE_CHECKING:\n    import pandas",
        "logic/deep.py": "def later():\n    import shared_words, not_installed",
        "logic/words.txt": "tea",
        "logic/.env": "KEY=1",
        "logic/users.db": "",
        "shared_words.py": "",
        "docs/policy.md": "Be kind.",
    }
    resource = "resources: {policy: {uri: 'docs://policy', description: The policy., file: docs/policy.md}}"
    done = bundle(HANDLING + resource, files, "--with", "tzdata>=2024")
    assert own_files() == files.keys() - {"logic/.env", "logic/users.db"}
    assert libraries() & {"pyyaml", "pandas", "tzdata"} == {"pyyaml", "tzdata"}
    assert "imports not_installed" in done.stderr
    assert not any(Path("dist/src", each).exists() for each in ("codegen/spec", "generated/kit/tests"))


def test_bundling_again_replaces_the_code_and_keeps_other_files(bundle):
    bundle(HANDLING)
    Path("dist/.env").write_text("KEY=1")
    bundle(FETCHING)
    assert own_files() == set()
    assert Path("dist/.env").read_text() == "KEY=1"


@pytest.mark.parametrize(
    ("spec", "files", "options", "cause"),
    [
        (HANDLING, WORK, {"name": "kite"}, "no spec named kite"),
        (HANDLING, {}, {}, "names the module logic.tools"),
        (HANDLING, {**WORK, "logic/tools.py": "def ("}, {}, "tools.py:1"),
        (HANDLING, WORK, {"to": "."}, "holds other files"),
        (HANDLING, WORK, {"to": "logic/dist"}, "overlaps"),
        (FETCHING + "resources: {r: {uri: 'a://b', description: R., file: ../x.md}}", {}, {}, "can't be bundled"),
        (FETCHING + "resources: {r: {uri: 'a://b', description: R., file: x.md}}", {}, {}, "no such file"),
    ],
)
def test_a_bundle_that_could_not_work_is_refused_and_nothing_is_written(bundle, tmp_path, spec, files, options, cause):
    with pytest.raises(ProjectError, match=cause):
        bundle(spec, files, **options)
    assert not list(tmp_path.rglob("Dockerfile"))


def test_a_bundle_opens_its_earlier_default_file_but_starts_no_empty_one(bundle, python, tmp_path):
    bundle(TABLE + LISTING)
    source, env = tmp_path / "dist/src", {"PYTHONPATH": "", "XDG_DATA_HOME": str(tmp_path / "data")}
    refused = python("generated.kit", "serve", cwd=source, env=env, input="")
    assert (refused.returncode, "set DATABASE_URL" in refused.stderr) == (1, True)
    digest = hashlib.sha256(bytes(source / "generated")).hexdigest()[:12]
    (earlier := tmp_path / f"data/toolspec/src-{digest}").mkdir(parents=True)
    (earlier / "kit.db").touch()
    assert python("generated.kit", "call", "notes", cwd=source, env=env).stdout == "[]\n"


def test_the_container_runs_as_a_numbered_user(bundle):
    bundle(FETCHING)
    assert "\nUSER 1000\n" in Path("dist/Dockerfile").read_text()


def test_an_installation_that_lacks_a_needed_library_is_told_to_install_again(bundle, monkeypatch):
    declared = [each for each in metadata.requires("toolspec") if not each.startswith("msgspec")]
    monkeypatch.setattr(metadata, "requires", lambda _: declared)
    with pytest.raises(ProjectError, match="lacks msgspec; install it again"):
        bundle(HANDLING)
