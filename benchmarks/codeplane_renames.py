"""Rename seeded symbols of a real project one at a time, and run its tests after each.

    python -m benchmarks.codeplane_renames REPOSITORY PACKAGE_FOLDER --python INTERPRETER [-- PYTEST_ARGUMENT...]
    python -m benchmarks.codeplane_renames REPOSITORY SOURCE_FOLDER --node-modules FOLDER [-- VITEST_ARGUMENT...]

Three in ten are parameters or fields. It works in a temporary clone, through an MCP client. INTERPRETER needs pytest
and the project's dependencies, and FOLDER its TypeScript and Vitest. Exits 1 if an applied rename changes the tests'
outcome or adds an error of tsc's, or if fewer than seven in ten are applied.
"""

import argparse
import ast
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from mcp import Client
from mcp_types import TextContent

from benchmarks.codeplane_project import PROJECT, serving


class Candidate(NamedTuple):
    kind: str
    name: str
    path: str
    line: int


# Lists the declarations of the files given. The project's own TypeScript may be 7, whose parser has no such API.
PARSER = PROJECT / "tests/codeplane/node/node_modules/typescript-6"
LIST_DECLARATIONS = """
const ts = require(process.argv[1]);
const kinds = {FunctionDeclaration: "function", ClassDeclaration: "class", InterfaceDeclaration: "class",
  TypeAliasDeclaration: "class", MethodDeclaration: "method", MethodSignature: "method", GetAccessor: "property",
  VariableDeclaration: "variable", Parameter: "parameter", PropertyDeclaration: "field", PropertySignature: "field"};
for (const path of process.argv.slice(2)) {
  const file = ts.createSourceFile(path, ts.sys.readFile(path), ts.ScriptTarget.Latest, true);
  (function visit(node) {
    const kind = kinds[ts.SyntaxKind[node.kind]];
    if (kind && node.name && ts.isIdentifier(node.name) && node.name.text !== "this") {
      const line = file.getLineAndCharacterOfPosition(node.name.getStart()).line + 1;
      console.log(JSON.stringify([kind, node.name.text, path, line]));
    }
    ts.forEachChild(node, visit);
  })(file);
}
"""


def definitions(body: list[ast.stmt], path: str, owner: str = "") -> Iterator[Candidate]:
    """Found with `ast`, so that the choice owes nothing to the code under trial."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield Candidate("class", owner + node.name, path, node.lineno)
            yield from definitions(node.body, path, f"{owner}{node.name}.")
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and owner:
            yield Candidate("field", owner + node.target.id, path, node.lineno)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if not node.name.endswith("__"):
                is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
                kind = "property" if is_property else "method" if owner else "function"
                yield Candidate(kind, owner + node.name, path, node.lineno)
            for each in (*node.args.args, *node.args.kwonlyargs):
                if each.arg not in ("self", "cls"):
                    yield Candidate("parameter", f"{owner}{node.name}.{each.arg}", path, each.lineno)
            for target in ast.walk(node):
                if (
                    isinstance(target, ast.Attribute)
                    and isinstance(target.ctx, ast.Store)
                    and ast.unparse(target.value) == "self"
                ):
                    yield Candidate("field", owner + target.attr, path, target.lineno)


def candidates(clone: Path, options: argparse.Namespace) -> Iterator[Candidate]:
    files = (
        file.relative_to(clone)
        for file in sorted((clone / options.package).rglob("*.ts" if options.node_modules else "*.py"))
    )
    own = [str(file) for file in files if "tests" not in file.parts and ".test." not in file.name]
    if options.node_modules:
        listed = subprocess.check_output(["node", "-e", LIST_DECLARATIONS, PARSER, *own], cwd=clone, text=True)
        yield from (Candidate(*json.loads(line)) for line in listed.splitlines())
    else:
        yield from (each for file in own for each in definitions(ast.parse((clone / file).read_bytes()).body, file))


def choose(clone: Path, options: argparse.Namespace) -> list[Candidate]:
    """Within each of the two groups, as many of each kind as of any other, while each lasts."""
    found: dict[tuple[str, str], Candidate] = {}
    for candidate in candidates(clone, options):
        found.setdefault((candidate.path, candidate.name), candidate)
    shuffled = random.Random(options.seed).sample(list(found.values()), len(found))

    def take(count: int, *kinds: str) -> list[Candidate]:
        by_kind = [[each for each in shuffled if each.kind == kind] for kind in kinds]
        return [candidate for row in zip_longest(*by_kind) for candidate in row if candidate][:count]

    hard = take(options.count * 3 // 10, "parameter", "field")
    return hard + take(options.count - len(hard), "method", "property", "function", "class", "variable")


def run_tests(clone: Path, options: argparse.Namespace) -> dict[str, int]:
    """How many tests had each outcome, by the runner's own summary."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {"NO_COLOR": "1"}
    env |= {"PYTHONPATH": str((clone / options.package).parent), "PYTHONPYCACHEPREFIX": str(clone.parent / "bytecode")}

    def output(*command: str) -> str:
        return subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True).stdout

    if options.node_modules:
        summary = "".join(
            re.findall(r"^ +Tests .*", output("node_modules/.bin/vitest", "run", *options.arguments), re.MULTILINE)
        )
        summary += f" {output('node_modules/.bin/tsc', '--noEmit', '--skipLibCheck').count('error TS')} error"
    else:
        command = [options.python, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", *options.arguments]
        summary = output(*command).rstrip().rpartition("\n")[2]
    return {outcome: int(count) for count, outcome in re.findall(r"(\d+) (passed|failed|error|skipped)", summary)}


async def call(client: Client, tool: str, **arguments: object) -> Any:
    (block,) = (await client.call_tool(tool, arguments)).content
    assert isinstance(block, TextContent)
    return json.loads(block.text)


async def rename(client: Client, candidate: Candidate) -> str | None:
    """Preview and apply, and give the reason if either is refused."""
    _, name, path, line = candidate
    new_name = f"{name.rpartition('.')[2]}_renamed"
    reply = await call(client, "refactor_rename", symbol=name, new_name=new_name, path=path, line=line)
    if "result" in reply:
        reply = await call(client, "refactor_apply", preview_id=reply["result"]["preview_id"])
    return f"{reply['error']['code']}: {reply['error']['message'].splitlines()[0]}" if "error" in reply else None


async def try_renames(options: argparse.Namespace, folder: Path) -> bool:
    clone = folder / "clone"
    subprocess.run(["git", "clone", "--quiet", options.repository, clone], check=True)
    if options.node_modules:
        (clone / "node_modules").symlink_to(options.node_modules)
        (clone / ".git/info/exclude").write_text("node_modules\n")
    expected = run_tests(clone, options)
    print("Before:", expected, flush=True)
    if not expected.get("passed"):
        return False
    outcomes: Counter[str] = Counter()
    async with Client(serving(clone, folder / "state", options.python)) as client:
        for candidate in choose(clone, options)[options.skip :]:
            if detail := await rename(client, candidate):
                outcome = "refused"
            elif (found := run_tests(clone, options)) == expected:
                outcome, detail = "done", ""
            else:
                outcome, detail = "BROKE", str(found)
            outcomes[outcome] += 1
            print(f"{outcome:8}{candidate.kind:10}{candidate.name} {detail}", flush=True)
            subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=clone, check=True)
    print(dict(outcomes))
    return not outcomes["BROKE"] and outcomes["done"] >= 0.7 * outcomes.total()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("package", help="the folder whose symbols are renamed, such as src/shop")
    parser.add_argument("arguments", nargs="*", help="arguments for the test runner, after --")
    parser.add_argument(
        "--python", default=sys.executable, type=os.path.abspath, help="the interpreter for the project's tests"
    )
    parser.add_argument("--node-modules", type=os.path.abspath, help="the packages of a TypeScript project")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many, to resume a run")
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        return 0 if asyncio.run(try_renames(parser.parse_intermixed_args(), Path(folder).resolve())) else 1


if __name__ == "__main__":
    sys.exit(main())
