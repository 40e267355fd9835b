"""`python -m benchmarks.real_sql FOLDER [NAME...]`. Exits with 1 if a figure falls short."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from codegen.project import Project
from codegen.runtime.testing.postgres import throwaway_cluster

from .databases import load
from .tenants import SIZES, cost_ratio
from .trial import Trial

ROOT = Path(__file__).parents[2]
_MOST_RATIO = 2.0
# Each figure's key in the counts, its words, and the share that must hold.
_FIGURES = (
    ("unchanged", "Databases whose dump is the same after serving", 1.0),
    ("verified", "Imports that `verify` finds in line", 1.0),
    ("starters answered", "Starter lists that answer, or say that their view was never filled", 1.0),
    ("accepted", "Queries accepted as written", 0.98),
    ("same rows", "Of those, giving the database's rows", 1.0),
    ("accepted with owners", "Queries accepted with owners declared", 0.98),
    ("same as oracle", "Answers to a tenant that equal the oracle's", 1.0),
    ("asked", "The same, with each query given to a `query` tool", 1.0),
    ("typed", "Result columns with a type", 0.98),
    ("no wrong type", "Result columns with no wrong type", 1.0),
    ("never null", "Columns said never to be null, and that weren't", 1.0),
)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("--skip-checks", is_flag=True, help="Leave out ruff, mypy and the generated tests, which take longest.")
def main(folder: Path, names: tuple[str, ...], skip_checks: bool) -> None:
    """Import each database of FOLDER, or those in NAMES, and serve its queries with and without owners."""
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name, throwaway_cluster(durable=False, timezone="UTC") as cluster:
        scratch = Path(name)
        sys.path.insert(0, name)
        plain, owned = (Project(scratch / f"{each}_specs", scratch / each) for each in ("plain", "owned"))
        for database in load(folder.resolve(), list(names), cluster, scratch):
            print(f"{database.name}: {len(database.queries)} queries", flush=True)
            before = database.fingerprint()
            Trial(database, plain, counts, with_owners=False).run()
            Trial(database, owned, counts, with_owners=True).run()
            counts.update({"unchanged": database.fingerprint() == before, "unchanged of": 1})
            counts.update(dict.fromkeys(("accepted of", "accepted with owners of"), len(database.queries)))
        if not counts:
            raise click.ClickException(f"{folder} has no such NAME.sql")
        ratios = {dialect: cost_ratio(cluster, plain, dialect) for dialect in ("postgresql", "sqlite")}
        checks = {} if skip_checks else _checks(scratch, owned.out.name)
    print()
    verdicts = [max(ratios.values()) <= _MOST_RATIO, *checks.values()]
    for key, words, share in _FIGURES:
        verdicts.append(counts[key] >= share * counts[f"{key} of"])
        print(f"{words}: {counts[key]} of {counts[f'{key} of']}{'' if verdicts[-1] else '  <- too few'}")
    print(f"Answers counted as equal, though they kept another row of a tie at a LIMIT: {counts['ties']}")
    print(f"Answers that the owners narrowed: {counts['narrowed']} of {counts['same as oracle of']}")
    for dialect, ratio in ratios.items():
        print(f"On {dialect}, a tenant's calls among {SIZES[1]:,} rows of others over among {SIZES[0]:,}: {ratio:.2f}")
    for check, has_passed in checks.items():
        print(f"{check}: {'passed' if has_passed else 'FAILED'}")
    sys.exit(0 if all(verdicts) else 1)


def _checks(scratch: Path, out: str) -> dict[str, bool]:
    """One run of each over all the packages with owners, which hold all that those without do."""
    settings = str(ROOT / "pyproject.toml")
    commands = {
        "ruff check": ["ruff", "check", "--config", settings, "--ignore", "E501", "--no-cache", "--quiet", out],
        "ruff format": ["ruff", "format", "--check", "--config", settings, "--no-cache", "--quiet", out],
        "mypy": [
            "mypy",
            "--config-file",
            settings,
            "--cache-dir",
            str(ROOT / ".mypy_cache"),
            "--follow-imports=silent",
            out,
        ],
        "The generated tests": [
            "pytest",
            "-q",
            "-n",
            "auto",
            "--dist",
            "loadfile",
            "-c",
            settings,
            "--rootdir",
            ".",
            out,
        ],
    }
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(scratch), str(ROOT)]), "MYPYPATH": str(ROOT)}
    passed = {}
    for title, command in commands.items():
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=scratch, env=environment, capture_output=True, text=True
        )
        passed[title] = done.returncode == 0
        print(
            f"{title}:",
            (done.stdout + done.stderr)[-6000:] if done.returncode else done.stdout.strip().rpartition("\n")[2],
            flush=True,
        )
    return passed


if __name__ == "__main__":
    main()
