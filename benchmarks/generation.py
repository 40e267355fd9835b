"""How long generating takes, against datamodel-code-generator's command, and how it grows with the number of tools.

    python -m benchmarks.generation tools.json

Times are CPU seconds of a fresh process and its children, the least of several turns taken alternately.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import click

from codegen.analysis.package import lower
from codegen.importing.mcp.spec import build_spec
from codegen.importing.mcp.tool_list import ToolList, read_tool_list
from codegen.importing.spec_yaml import spec_text
from codegen.spec.loading import load

ROOT = Path(__file__).parent.parent
LIMITS = {
    "time, against the models alone": 2.0,
    "time, 1,000 tools against 100": 12,
    "memory, 1,000 against 100": 12,
    "time, 300 sql tools against 30": 12,
}


@click.command()
@click.argument("tool_list", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--turns", default=3, show_default=True)
def main(tool_list: Path, turns: int) -> None:
    """Exit with 1 if a ratio is past its limit."""
    with tool_list.open("rb") as file:
        tools = read_tool_list(file, str(tool_list)).tools
    hundred = list(islice(cycle(tools), 100))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commands = {
            f"Toolspec, {len(tools)} tools": _generate(folder / "all", tools),
            "datamodel-codegen, their models": _models_alone(folder / "all"),
            "Toolspec, 100 renamed tools": _generate(folder / "few", _renamed(hundred)),
            "Toolspec, 1,000 renamed tools": _generate(folder / "many", _renamed(hundred * 10)),
            "Toolspec, 30 sql tools with a caller": _generate_sql(folder / "few_sql", 30),
            "Toolspec, 300 sql tools with a caller": _generate_sql(folder / "many_sql", 300),
        }
        runs = [[_cost(command, folder) for command in commands.values()] for _ in range(turns)]
    ours, theirs, few, many, few_sql, many_sql = least = [min(each) for each in zip(*runs, strict=True)]
    for label, (seconds, memory) in zip(commands, least, strict=True):
        click.echo(f"{label:<40}{seconds:6.2f} s {memory:6.0f} MB")
    found = (ours[0] / theirs[0], many[0] / few[0], many[1] / few[1], many_sql[0] / few_sql[0])
    ratios = dict(zip(LIMITS, found, strict=True))
    for label, ratio in ratios.items():
        click.echo(f"{label:<40}{ratio:6.2f}   (limit {LIMITS[label]:g})")
    sys.exit(any(ratio > LIMITS[label] for label, ratio in ratios.items()))


def _renamed(tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**tool, "name": f"t{number}_{tool['name']}"} for number, tool in enumerate(tools)]


def _generate(specs: Path, tools: list[dict[str, Any]]) -> list[str]:
    return _command(specs, spec_text(build_spec("tools", ToolList(tools), None)))


def _generate_sql(specs: Path, count: int) -> list[str]:
    columns = {"id": {"type": "integer", "key": True}, "org": {"type": "string"}, "author": {"type": "string"}}
    tables = {"notes": {"owner": {"org": "$caller.org"}, "columns": columns}}
    query = "SELECT id FROM notes WHERE author = :caller.id AND id > :after + {} ORDER BY id"
    tools = {f"find_{number}": {"description": "Find notes.", "sql": query.format(number)} for number in range(count)}
    spec = {"spec": 1, "name": "tools", "caller": {"org": "org"}, "tables": tables, "tools": tools}
    return _command(specs, json.dumps(spec))


def _command(specs: Path, spec: str) -> list[str]:
    specs.mkdir()
    (specs / "tools.yaml").write_text(spec, "utf-8")
    return ["codegen", "generate", "--specs", str(specs), "--out", "out"]


def _models_alone(specs: Path) -> list[str]:
    """The library's command with its defaults, on one document of the same input and output schemas."""
    schemas = {
        f"{tool.class_name}_{key}": tool.definition[key]
        for tool in lower(load(specs / "tools.yaml")).tools
        for key in ("inputSchema", "outputSchema")
        if key in tool.definition
    }
    shared = {name: each for schema in schemas.values() for name, each in schema.pop("$defs", {}).items()}
    (specs / "all.json").write_text(json.dumps({"$defs": shared | schemas}))
    source = ["--input", str(specs / "all.json"), "--input-file-type", "jsonschema"]
    return ["datamodel_code_generator", *source, "--output-model-type", "pydantic_v2.BaseModel", "--output", "out.py"]


def _cost(command: list[str], folder: Path) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    env = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONWARNINGS": "ignore"}
    with subprocess.Popen([sys.executable, "-m", *command], cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{command[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    main()
