"""Tests and checks are the repository's own programs, and may rewrite any file. What they change can be undone."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from codeplane.git.snapshots import Snapshot, Snapshots
from codeplane.keeping import Keeper, Record
from codeplane.transaction import exclusive
from codeplane.workspace import Workspace


@contextlib.asynccontextmanager
async def watching(workspace: Workspace) -> AsyncIterator[list[str]]:
    """Gives a list that, after the block, holds the files that changed, but for ignored ones.

    The lock is not held meanwhile, or a long run would stop every other writer.
    """
    changed: list[str] = []
    if workspace.git_dir is None:
        yield changed
        return
    git = Snapshots(workspace)

    def begin() -> tuple[Keeper, Snapshot]:
        with exclusive(workspace):
            keeper = Keeper(workspace)
            return keeper, git.snapshot(keeper)

    def finish() -> None:
        after = git.snapshot()
        files = git.changed_files(before, after)
        keeper.finish(Record(files=files))
        ignored = {path for path, entry in (before.entries | after.entries).items() if entry.ignored}
        changed.extend(path for path in sorted(files) if path not in ignored)

    keeper, before = await asyncio.to_thread(begin)
    try:
        yield changed
    finally:
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, finish))
