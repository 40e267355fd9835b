"""Break each spec's generated `queries.py` in small ways, and count the breaks that its generated tests catch.

    python -m benchmarks.mutations [SPEC...]

One pytest session runs a tool's tests again for each break. A break that they miss is then tried on random rows, and
counts against them if some call comes out differently. A break that can't run at all isn't counted.
"""

import importlib
import logging
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import pytest
from _pytest.runner import runtestprotocol

import codegen
from codegen import ir
from codegen.analysis.package import lower
from codegen.runtime.testing.databases import package_database
from codegen.runtime.testing.harness import Harness
from codegen.spec.loading import load

from .breaks import Break, applied, breaks_of
from .trials import Trial

ROOT = Path(__file__).parents[2]
SHIPPED = (*sorted(ROOT.glob("specs/*.yaml")), *ROOT.glob("templates/init/specs/*.yaml"))
LEAST_CAUGHT = 0.95
# Most of a run on a disk goes to waiting for commits.
MEMORY = Path("/dev/shm")
_CRASHES = ("internal_error", "schema_mismatch", "failed unexpectedly")


@click.command()
@click.argument("specs", nargs=-1, type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--engine", default="sqlite", show_default=True, help="The database that the tests run on.")
@click.option("--tool", "tools", multiple=True, help="Only this tool. Repeatable.")
@click.option("--tenants", is_flag=True, help="Only drop tenant filters and access rules.")
@click.option("--verbose", is_flag=True, help="Also list the breaks that no call tells apart, or can't run.")
def main(specs: tuple[Path, ...], engine: str, tools: tuple[str, ...], tenants: bool, verbose: bool) -> None:
    """Exit with 1 if under 95% are caught, or a dropped tenant filter or part of a rule is missed."""
    with tempfile.TemporaryDirectory(dir=MEMORY if MEMORY.is_dir() else None) as scratch:
        os.chdir(scratch)
        logging.disable()  # Or each break that crashes would print its traceback.
        sys.path.insert(0, scratch)
        Path("specs").mkdir()
        packages = [lower(load(Path(shutil.copy(each, "specs")))) for each in specs or SHIPPED]
        codegen.generate("specs", "broken")
        runner = Runner([each for each in packages if each.tables], engine, tools, tenants)
        options = [
            "-p",
            "no:cacheprovider",
            "-p",
            "no:asyncio",
            "-qq",
            "--tb=line",
            "-p",
            "no:warnings",
            "--import-mode=importlib",
        ]
        if pytest.main([*options, "-o", "consider_namespace_packages=true", "broken"], plugins=[runner]):
            raise click.ClickException("The generated tests could not be run, or fail with no break")
    sys.exit(not _report(runner.verdicts, verbose))


class Runner:
    """A pytest plugin that runs the collected tests once for each break."""

    def __init__(self, packages: list[ir.Package], engine: str, tools: tuple[str, ...], tenants: bool) -> None:
        self._packages, self._engine, self._tools, self._tenants = packages, engine, tools, tenants
        self.verdicts: list[tuple[str, Break, str]] = []

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        for package in self._packages:
            tools = [
                each for each in package.tools if each.body.is_declared and each.name in (self._tools or [each.name])
            ]
            for tool in tools:
                tests, other = self._tests(package, tool, session)
                if failure := _first_failure(tests, other):
                    pytest.exit(f"{tool.name}: {failure}", 1)
            for tool in tools:
                self.verdicts += ((package.name, *each) for each in self._judge(package, tool, session))
            if tools:
                runtestprotocol(other, log=False, nextitem=None)  # Ends the package's fixtures.
        return True

    def _judge(self, package: ir.Package, tool: ir.Tool, session: pytest.Session) -> Iterator[tuple[Break, str]]:
        module = importlib.import_module(f"broken.{package.name}.queries")
        tests, other = self._tests(package, tool, session)
        written = " ".join(each.words for each in tool.body.query) if isinstance(tool.body, ir.Sql) else ""
        breaks = [each for each in breaks_of(module, self._engine, written) if each.tool == tool.name]
        survivors = []
        for each in (each for each in breaks if each.is_tenant_filter or not self._tenants):
            with applied(each, module):
                failure = _first_failure(tests, other)
            if failure is None:
                survivors.append(each)
            else:
                yield each, "can't run" if any(word in failure for word in _CRASHES) else "caught"
        if not survivors:
            return
        url = package_database(session.config, self._engine, Path(tempfile.mkdtemp(dir=".")).resolve())
        harness = Harness(importlib.import_module(f"broken.{package.name}.registry").tool_registry, url)
        trial = Trial(tool, package, Path(str(module.__file__)).read_text("utf-8"))
        for each, differs in zip(survivors, trial.told_apart(harness, module, survivors), strict=True):
            yield each, "missed" if differs else "no change seen"
        harness.close()

    def _tests(
        self, package: ir.Package, tool: ir.Tool, session: pytest.Session
    ) -> tuple[list[pytest.Item], pytest.Item]:
        """The tool's tests, the likeliest to fail first, and a test to call the next one."""
        own = [item for item in session.items if item.path.parents[1].name == package.name]
        tests = [item for item in own if item.path.stem == f"test_{tool.python_name}" and self._is_chosen(item)]
        tests.sort(key=lambda item: not any(word in item.name for word in ("each_case", "each_part")))
        # With a test of another module as the next one, pytest keeps only the session's fixtures.
        return tests, next(item for item in own if item.path.stem == "package_test")

    def _is_chosen(self, item: pytest.Item) -> bool:
        """Those that call the tool on this engine. The one that compares two ways in would see the same break twice."""
        is_call = "harness" in getattr(item, "fixturenames", ()) and "openai" not in item.name
        return is_call and getattr(item, "callspec").params["database"] == self._engine  # noqa: B009


def _first_failure(tests: list[pytest.Item], following: pytest.Item) -> str | None:
    for item in tests:
        for report in runtestprotocol(item, log=False, nextitem=following):
            if report.failed:
                return report.longreprtext
    return None


def _report(verdicts: list[tuple[str, Break, str]], verbose: bool) -> bool:
    for spec, each, verdict in verdicts:
        if verdict == "missed" or (verbose and verdict != "caught"):
            click.echo(f"{verdict}: {spec}: {each.title}")
    groups = {spec: [each for each in verdicts if each[0] == spec] for spec, _, _ in verdicts}
    groups |= {"all": verdicts, "tenant filters": [each for each in verdicts if each[1].is_tenant_filter]}
    kinds = ("caught", "missed", "no change seen", "can't run")
    click.echo(f"{'':<16}" + "".join(f"{kind:>17}" for kind in (*kinds, "share caught")))
    shares = {}
    for name, group in groups.items():
        counts = Counter(verdict for _, _, verdict in group)
        shares[name] = counts["caught"] / max(1, counts["caught"] + counts["missed"])
        click.echo(f"{name:<16}" + "".join(f"{counts[kind]:>17}" for kind in kinds) + f"{shares[name]:>17.1%}")
    return shares["all"] >= LEAST_CAUGHT and not any(each[2] == "missed" for each in groups["tenant filters"])


if __name__ == "__main__":
    main()
