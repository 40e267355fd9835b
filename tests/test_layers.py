"""Imports go one way."""

import ast
import re
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from codegen.runtime.db.engines import ENGINES

ROOT = Path(__file__).parent.parent


@cache
def nodes_of(path):
    return list(ast.walk(ast.parse(path.read_text("utf-8"))))


def imports_of(path):
    """Each name that a file imports, in absolute form. Late imports and those for type checking count too."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in nodes_of(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            yield from (".".join([*base, *filter(None, [node.module]), alias.name]) for alias in node.names)


def imports(folder):
    return {name for path in (ROOT / folder).rglob("*.py") for name in imports_of(path)}


def ours(names):
    return {name for name in names if name.split(".")[0] in ("codegen", "codeplane", "generated")}


def test_no_modules_import_each_other_in_a_circle():
    files = [*(ROOT / "codegen").rglob("*.py"), *(ROOT / "codeplane").rglob("*.py")]
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path for path in files}
    graph = {
        module: {name if name in modules else name.rpartition(".")[0] for name in ours(imports_of(path))} - {module}
        for module, path in modules.items()
    }
    assert "codegen.runtime.dispatch.pipeline" in graph["codegen.runtime.tool"]
    TopologicalSorter(graph).prepare()  # Raises CycleError.


def test_the_runtime_imports_nothing_of_the_generator():
    found = ours(imports("codegen/runtime"))
    assert found
    assert {name for name in found if not name.startswith("codegen.runtime")} == set()


def test_the_generator_imports_nothing_generated():
    assert {name.split(".")[0] for name in ours(imports("codegen"))} == {"codegen"}


def test_diff_and_lint_read_only_the_ir():
    others = ("codegen.spec", "codegen.analysis", "codegen.emit", "codegen.project")
    assert {name for name in (*imports("codegen/diff"), *imports("codegen/lint")) if name.startswith(others)} == set()


def test_a_generated_package_imports_only_itself_and_the_runtime():
    for package in (ROOT / "generated").glob("[!_]*"):
        allowed = ("codegen.runtime", f"generated.{package.name}")
        assert {name for name in ours(imports(package)) if not name.startswith(allowed)} == set()


def modules():
    for path in (ROOT / "codegen").rglob("*.py"):
        yield path.relative_to(ROOT / "codegen").as_posix(), nodes_of(path)


def test_no_module_outside_engines_names_a_database():
    asking = re.compile(f"is_({'|'.join(ENGINES)})")

    def names_one(node):
        if isinstance(node, ast.Constant):
            return node.value in (*ENGINES, "postgres", "mariadb")
        return bool(asking.search(getattr(node, "id", None) or getattr(node, "attr", "")))

    folders = tuple(f"codegen.runtime.db.engines.{name}" for name in ENGINES)
    drivers = ("psycopg", "pymysql", *(f"sqlalchemy.dialects.{name}" for name in ENGINES))
    found = {
        path
        for path, nodes in modules()
        if any(map(names_one, nodes))
        or any(name.startswith(folders + drivers) for name in imports_of(ROOT / "codegen" / path))
    }
    assert "runtime/db/engines/sqlite/dialect.py" in found
    # The oracle of generated tests judges rules in SQLite whatever the database, and tests start a PostgreSQL cluster.
    for_tests = ("emit/seeded/", "runtime/testing/postgres.py", "runtime/testing/databases.py")
    assert {path for path in found if not path.startswith(("runtime/db/engines/", *for_tests))} == set()


def test_no_module_uses_a_private_name_of_another():
    def is_own(node):
        return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("self", "cls")

    defined, used = {}, set()
    for path, nodes in modules():
        defined[path] = {node.attr for node in nodes if is_own(node)}
        defined[path] |= {
            node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        }
        defined[path] |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        used |= {(path, node.attr) for node in nodes if isinstance(node, ast.Attribute)}
        used |= {(path, node.name) for node in nodes if isinstance(node, ast.alias)}
    # A named tuple's `_replace` and `_fields` are public, and the SDK's server is reached as its subclass reaches it.
    public = {"_replace", "_fields", "_lowlevel_server"}
    private = {name for names in defined.values() for name in names if re.fullmatch(r"_[^_]\w*", name)} - public
    assert "_tidied" in private
    assert {(path, name) for path, name in used if name in private and name not in defined[path]} == set()


def test_a_server_whose_tables_are_current_needs_neither_sqlalchemy_nor_the_sql_parser(database_url):
    def loaded_by(*call):
        command = [sys.executable, "-X", "importtime", "-m", "generated.todo_chatbot", "call", *call, "--user", "ann"]
        done = subprocess.run([*command, "--database-url", database_url], cwd=ROOT, capture_output=True, text=True)
        assert "Milk" in done.stdout, done.stderr[-2000:]
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & {"sqlalchemy", "sqlglot"}

    assert loaded_by("add_task", '{"title": "Milk"}') == {"sqlalchemy"}
    assert loaded_by("add_task", '{"title": "Milk"}') == set()


def test_a_stdio_server_lists_its_tools_without_the_heavy_libraries():
    requests = (
        '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},'
        '"clientInfo":{"name":"t","version":"1"}}}\n{"jsonrpc":"2.0","method":"notifications/initialized"}\n'
        '{"jsonrpc":"2.0","id":2,"method":"tools/list"}\n'
    )
    command = [sys.executable, "-X", "importtime", "-m", "generated.todo_assistant", "--no-auth"]
    done = subprocess.run(command, input=requests, cwd=ROOT, capture_output=True, text=True, timeout=120)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "add_task" in done.stdout
    assert "codegen.runtime.tool" in loaded
    assert loaded.isdisjoint({"agents", "fastapi", "sqlalchemy", "jinja2", "yaml", "codegen.spec", "codegen.analysis"})


def test_generating_a_spec_without_tables_loads_neither_the_sql_parser_nor_the_dispatcher():
    script = """
import sys, codegen
assert codegen.render("{spec: 1, name: kit, tools: {work: {description: Work., handler: 'logic:work'}}}")
assert not sys.modules.keys() & {"sqlglot", "codegen.runtime.tool"}
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


def test_the_sdks_models_are_built_at_their_first_use_and_no_others_are():
    script = """
from codegen.runtime.mcp.preloading import import_sdk
import_sdk()
from mcp_types import TextContent
from pydantic import RootModel, create_model
assert not TextContent.__pydantic_complete__
assert TextContent(text="a").model_dump(exclude_none=True) == {"type": "text", "text": "a"}
assert create_model("Own", a=int).__pydantic_complete__ and RootModel[int].__pydantic_complete__
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)
