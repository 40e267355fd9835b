"""Imports go one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imports_of(path):
    """Each name that a file imports, in absolute form. Late imports and those for type checking count too."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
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


def test_a_declared_body_runs_without_the_sql_parser(tmp_path):
    call = ["call", "list_tasks", "--user", "ann", "--database-url", f"sqlite:///{tmp_path / 'tasks.db'}"]
    command = [sys.executable, "-X", "importtime", "-m", "generated.todo_chatbot", *call]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.stdout.strip() == "[]"
    assert "sqlalchemy" in done.stderr
    assert "sqlglot" not in done.stderr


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
