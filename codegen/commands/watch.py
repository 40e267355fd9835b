"""`watch`."""

import time
from contextlib import suppress
from pathlib import Path

import click

from ..cli import example, folder_options
from ..project import Project
from ..watching import Watcher


@click.command("watch", epilog=example("watch"))
@folder_options
def command(specs: Path | None, out: Path | None) -> None:
    """Regenerate each spec as it changes. A broken one is reported, and its package stays as it was."""
    import watchfiles

    project = Project.find(specs, out)
    watcher = Watcher(project)
    # Timeouts count as events: the first covers what was saved before the watch began, and the later ones whatever the
    # system fails to report. A look that finds nothing new costs one read of each spec.
    events = watchfiles.watch(project.specs, yield_on_timeout=True, rust_timeout=1000)
    _report(watcher)
    click.echo(f"Watching {project.specs}; Ctrl-C ends it")
    with suppress(KeyboardInterrupt):
        for _ in events:
            _report(watcher)


def _report(watcher: Watcher) -> None:
    for news in watcher.update():
        click.echo(news.text if news.is_problem else f"{time.strftime('%X')} {news.text}", err=news.is_problem)
