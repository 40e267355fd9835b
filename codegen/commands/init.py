"""`init`."""

from pathlib import Path

import click

from ..cli import example
from ..problems import ProjectError
from ..starter import requirement, starter_files


@click.command("init", epilog=example("init --example todo_agent"))
@click.option("--example", "name", metavar="NAME", help="Start from a shipped spec instead of the small one.")
def command(name: str | None) -> None:
    """Start a project in the current folder. Nothing that exists is overwritten."""
    files = starter_files(Path.cwd().name, name)
    # Half of a folder's files, or a second file for one name, would make a broken spec of a sound one.
    specs = {Path(path).parts[1].partition(".")[0] for path in files if path.startswith("specs/")}
    has_spec = any(path.stem in specs for path in Path("specs").glob("*"))
    for path, text in files.items():
        if has_spec and path.startswith("specs/"):
            click.echo(f"skipped  {path}: a spec of that name exists")
        else:
            click.echo(f"{'created' if _create(Path(path), text) else 'kept':<8} {path}")
    click.echo("\nNext: python -m codegen && pytest generated")
    if "file://" in requirement():
        click.echo("pyproject.toml takes Toolspec from a path on this machine; give it a URL that your CI can reach.")


def _create(path: Path, text: str) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or path.exists():
            return False
        with path.open("xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise ProjectError(f"{path} can't be written: {error.strerror}") from None
    return True
