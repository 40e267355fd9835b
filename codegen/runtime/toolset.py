"""What all the tools of one spec share: names, envelope, settings and the database."""

from __future__ import annotations

import atexit
import hashlib
import importlib
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from .auth.permissions import Allow
from .auth.principal import Principal
from .db import engines
from .envelope import BaseEnvelope
from .errors import InvalidInput, SetupError, Unavailable
from .mcp.upstream import Upstream
from .settings import Setting, read_settings

if TYPE_CHECKING:
    from sqlalchemy import MetaData

    from .db.database import Database
    from .db.schema import Catalog, Table
    from .mcp.connection import Connection
    from .rest.api import Api
    from .store import Store

# A file of this name is in each package of a bundle.
BUNDLE_MARK = "BUNDLED"


@dataclass(kw_only=True, eq=False)
class Toolset:
    """One generated package's shared state. `configure` is the way to change it."""

    package: str
    name: str
    server_name: str
    version: str = ""
    instructions: str | None = None
    identity: str | None = None
    caller: Mapping[str, str] | None = None
    """The spec's `caller`: the claim behind each of its names."""
    tenants: Sequence[str] = ()
    """Those of the names, other than `id`, that own a table's rows."""
    allow: Allow = field(default_factory=Allow)
    """The spec's own, which guards the tools that a program adds and what an upstream passes on."""
    audit: bool = False
    has_tables: bool = False
    dialect: str | None = None
    """`postgresql`, `mysql` or `sqlite`, where the tools work on that kind of database only."""
    external: bool = False
    """The tables are in a database that already exists, in which nothing is created, altered or recorded."""
    envelope: BaseEnvelope = field(default_factory=BaseEnvelope)
    invalid_input: type[InvalidInput] = InvalidInput
    declared_settings: Sequence[Setting] = ()
    session_parameter: str | None = None
    session_store: str | None = None
    on_start: str | None = None
    upstream: Upstream | None = None
    api: Api | None = None
    # A notebook or an eval sets this, so that only a URL given to `configure` leads out of its scratch folder.
    scratch_folder: ClassVar[Path | None] = None

    def __post_init__(self) -> None:
        self._lock = threading.RLock()
        self._modules: dict[str, ModuleType] = {}
        self._database: Database | None = None
        self._store: Store | None = None
        self._connection: Connection | None = None
        self.configure()

    def configure(self, *, database_url: str | None = None, **settings: object) -> None:
        """Start afresh with these values. What is left out comes from the environment, or has its default."""
        if unknown := settings.keys() - {setting.name for setting in self.declared_settings}:
            raise SetupError(f"{self.name} has no setting named {', '.join(sorted(unknown))}")
        self.close()
        self._database_url = database_url
        self._given = settings
        self._settings: Mapping[str, Any] | None = None

    @property
    def configuration(self) -> dict[str, Any]:
        """The arguments that `configure` was last given."""
        return {"database_url": self._database_url, **self._given}

    def close(self) -> None:
        """Release connections and threads, and end the upstream. A later call opens them again."""
        with self._lock:
            database, self._database = self._database, None
            store, self._store = self._store, None
            connection, self._connection = self._connection, None
        if store is not None:
            store.database.close()
        if database is not None:
            database.close()
        if connection is not None:
            atexit.unregister(connection.close)
            connection.close()
        if self.api is not None:
            self.api.close()

    def principal(self, caller: Principal | str | None) -> Principal:
        """The caller as this spec's tools see them, with their claims under the names of its `caller`."""
        principal, names = Principal.of(caller), self.caller or {}
        return principal if principal.claim_names == names else replace(principal, claim_names=names)

    @property
    def subject_claim(self) -> str:
        """The claim of a token that gives the caller's id."""
        return (self.caller or {}).get("id", "sub")

    def module(self, name: str) -> ModuleType:
        """One of the package's generated modules."""
        if name not in self._modules:
            self._modules[name] = importlib.import_module(f"{self.package}.{name}")
        return self._modules[name]

    @property
    def folder(self) -> Path:
        return Path(importlib.import_module(self.package).__path__[0]).resolve()

    @property
    def project(self) -> Path:
        """The folder from which the package is imported."""
        return self.folder.parents[self.package.count(".")]

    @property
    def settings(self) -> Mapping[str, Any]:
        if self._settings is None:
            self._settings = read_settings(self.declared_settings, self._given)
        return self._settings

    @property
    def catalog(self) -> Catalog[Table]:
        """The description of the tables, which needs no SQLAlchemy."""
        from .db.schema import Catalog

        return self.module("catalog").catalog if self.has_tables else Catalog()

    @property
    def metadata(self) -> MetaData:
        metadata: MetaData = self.module("tables").metadata
        return metadata

    @property
    def database_url(self) -> str:
        if self.external or not engines.can_be_a_file(self.dialect):
            return self._named_database_url()
        if self._database_url is None and self.scratch_folder is not None:
            return engines.file_url(self.scratch_folder / f"{self.package}.db")
        return (
            self._database_url or os.environ.get("DATABASE_URL") or self._default_url(f"{self.name}.db", "DATABASE_URL")
        )

    @property
    def database(self) -> Database:
        """The database, which is neither imported nor opened until a call needs it."""
        return self._database or self._open_database()

    def _open_database(self) -> Database:
        with self._lock:
            if self._database is None:
                from .db.database import Database

                self._database = Database(
                    self.database_url,
                    self.name,
                    f"{self.package}.tables",
                    catalog=self.catalog,
                    dialect=self.dialect,
                    external=self.external,
                    tenants=self.tenants,
                    settings=self._transaction_settings if self.catalog.row_security else None,
                )
            return self._database

    def _transaction_settings(self, caller: Principal) -> Mapping[str, str]:
        from .db.row_security import settings_for

        return settings_for(self.catalog, self.principal(caller))

    def check_policies(self) -> None:
        """Raise SetupError if a call would get past an external database's policies. This blocks."""
        with suppress(Unavailable):  # A database that is down is checked before the first statement that it gets.
            self.database.prepare()

    @property
    def store_url(self) -> str:
        """Where the audit trail, rates, approvals and conversations are kept. That is never an external database."""
        named = os.environ.get("TOOLSPEC_STORE_URL") if self.scratch_folder is None else None
        if not self.external:
            return named or self.database_url
        if self.scratch_folder is not None:
            return engines.file_url(self.scratch_folder / f"{self.package}.store.db")
        if named and named == (self._database_url or os.environ.get("DATABASE_URL")):
            raise SetupError("TOOLSPEC_STORE_URL names the external database, in which nothing may be created")
        return named or self._default_url(f"{self.name}.store.db", "TOOLSPEC_STORE_URL")

    @property
    def store(self) -> Store:
        """Toolspec's own tables, which are neither imported nor created until a call needs them."""
        with self._lock:
            if self._store is None:
                from .store import Store

                url = self.store_url
                is_beside = self.has_tables and not self.external and url == self.database_url
                self._store = Store(url, self.name, self.database if is_beside else None, self.tenants)
            return self._store

    @property
    def upstream_connection(self) -> Connection:
        """The connection to the upstream, which is not started until a call needs it."""
        if self.upstream is None:
            raise SetupError(f"{self.name} has no upstream")
        with self._lock:
            if self._connection is None:
                from .mcp.connection import Connection

                opener = partial(self.upstream.connected, self.project)
                self._connection = Connection(opener, peer="The upstream", timeout=self.upstream.timeout)
                atexit.register(self._connection.close)
            return self._connection

    def check_data_is_named(self, *, store: bool) -> None:
        """Raise SetupError now, and not at the first call, if a bundle doesn't know where its data is."""
        if self._is_bundled and self.has_tables:
            self.database_url  # noqa: B018 - reading it checks it
        if self._is_bundled and store:
            self.store_url  # noqa: B018

    @property
    def _is_bundled(self) -> bool:
        return (self.folder / BUNDLE_MARK).exists()

    def _named_database_url(self) -> str:
        """The URL of a database for which a new SQLite file can't stand in."""
        in_notebook = self.scratch_folder is not None
        url = self._database_url or (None if in_notebook else os.environ.get("DATABASE_URL"))
        if not url:
            advice = "give the magic --database URL, or call toolset.configure" if in_notebook else "set DATABASE_URL"
            raise SetupError(f"{self.name} needs its database to be named; {advice}")
        return url

    def _default_url(self, file: str, variable: str) -> str:
        # MCP clients start servers in any directory, so the file is placed by where the package lies.
        from platformdirs import user_data_path

        digest = hashlib.sha256(os.fsencode(self.folder.parent)).hexdigest()[:12]
        folder = user_data_path("toolspec", appauthor=False) / f"{self.folder.parent.parent.name}-{digest}"
        if self._is_bundled and not (folder / file).exists():
            # The next release may be installed in another folder, where it would find no data.
            raise SetupError(f"A bundle has no default database; set {variable}, such as to sqlite:////data/{file}")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"The data folder can't be made ({error.strerror}); set {variable}") from error
        return engines.file_url(folder / file)
