"""The databases of a pytest run. None of them is ever `DATABASE_URL`."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn

import pytest

from ..db import engines
from ..toolset import Toolset
from .external import create_copy, testing_of
from .postgres import Cluster

# The engines that hold a spec's own tables. One that needs no server comes first.
BACKENDS = tuple(sorted(engines.FOR_OWN_TABLES, key=engines.can_be_a_file, reverse=True))
NOT_INSTALLED = "is not installed, so the tests that need it were skipped"

_STARTED = pytest.StashKey[dict[str, Callable[[Path], str]]]()


def go_without(program: str) -> NoReturn:
    """Skip the test for want of a program, or fail it if TOOLSPEC_REQUIRE_POSTGRES is set."""
    if os.environ.get("TOOLSPEC_REQUIRE_POSTGRES"):
        pytest.fail(f"{program} is not installed, and TOOLSPEC_REQUIRE_POSTGRES allows no skip", pytrace=False)
    pytest.skip(f"{program} {NOT_INSTALLED}")


def new_databases(config: pytest.Config, backend: str) -> Callable[[Path], str]:
    """What makes an empty database, on the run's one server of that kind."""
    started = config.stash.setdefault(_STARTED, {})
    if backend not in started:
        if (make := testing_of(backend).start(exits := ExitStack())) is None:
            go_without(testing_of(backend).server)
        config.add_cleanup(exits.close)
        started[backend] = make
    return started[backend]


def shared_cluster(config: pytest.Config) -> Cluster:
    """The run's one PostgreSQL cluster, for tests that are about that database."""
    databases: Any = new_databases(config, "postgresql")
    cluster: Cluster = databases.cluster
    return cluster


def package_database(config: pytest.Config, backend: str, folder: Path, copy_of: Toolset | None = None) -> str:
    """The URL of a new database for one package's tests. It gets the tables of `copy_of`, which are external."""
    url = new_databases(config, backend)(folder)
    if copy_of is not None:
        create_copy(url, copy_of.metadata)
    return url
