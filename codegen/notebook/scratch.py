"""Which database a magic's tools use, and what becomes of a scratch database's rows when its spec changes."""

from dataclasses import dataclass

from ..runtime.errors import SetupError
from ..runtime.toolset import Toolset


@dataclass(frozen=True)
class Policy:
    fresh: bool = False
    allow_data_loss: bool = False
    database: str | None = None
    """The URL of a real database, to use in place of the scratch one."""

    def __post_init__(self) -> None:
        if self.database is not None and self.fresh:
            raise SetupError("--fresh starts an empty scratch database, and --database uses a real one; remove one")

    def apply(self, toolset: Toolset, earlier_database: str | None) -> None:
        """Bring the scratch database in line now, so that a refusal comes from the cell that caused it.

        `earlier_database` is the previous magic's, which ends here. One given to `configure` stays, unless `fresh`.
        """
        url = toolset.configuration["database_url"]
        if self.database is not None or self.fresh or url == earlier_database:
            url = self.database
            toolset.configure(**toolset.configuration | {"database_url": url})
        if url is not None or toolset.scratch_folder is None:
            return  # The user named this database, so it is not ours to empty.
        file = toolset.scratch_folder / f"{toolset.package}.db"
        if self.fresh:
            for suffix in ("", "-wal", "-shm"):
                file.with_name(file.name + suffix).unlink(missing_ok=True)
        elif toolset.has_tables and file.exists():
            self._migrate(toolset)

    def _migrate(self, toolset: Toolset) -> None:
        from ..runtime.db.migrations import ConsentNeeded, MigrationRefused, Risk

        # Every user of a scratch database is the notebook's author, so a change of owner exposes nothing.
        allowed = [Risk.OWNER_CHANGE, Risk.DATA_LOSS] if self.allow_data_loss else [Risk.OWNER_CHANGE]
        try:
            toolset.database.migrate(allowed)
        except ConsentNeeded as error:
            losses = "".join(f"\n- {change.text}" for change in error.changes if change.risk is Risk.DATA_LOSS)
            raise SetupError(
                f"This edit would lose scratch data of {toolset.name}, so the old version stays:{losses}\n"
                "For a rename, add `renamed_from` or `renamed_values`. "
                "Otherwise run it with --allow-data-loss, or --fresh to start empty."
            ) from None
        except MigrationRefused as error:
            raise SetupError(f"{error}\nRun it with --fresh to start {toolset.name} with an empty database.") from None
