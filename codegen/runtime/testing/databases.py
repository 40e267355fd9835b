"""The databases of a pytest run. None of them is ever `DATABASE_URL`."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from .postgres import Cluster, find_programs, throwaway_cluster

BACKENDS = ("sqlite", "postgresql")
NOT_INSTALLED = "PostgreSQL's server is not installed, so the tests on PostgreSQL were skipped"

_CLUSTER = pytest.StashKey[Cluster]()


def shared_cluster(config: pytest.Config) -> Cluster:
    """The run's one cluster. Without PostgreSQL the test is skipped, or fails if TOOLSPEC_REQUIRE_POSTGRES is set."""
    if _CLUSTER not in config.stash:
        if find_programs() is None:
            if os.environ.get("TOOLSPEC_REQUIRE_POSTGRES"):
                pytest.fail("PostgreSQL's server is not installed, and TOOLSPEC_REQUIRE_POSTGRES is set", pytrace=False)
            pytest.skip(NOT_INSTALLED)
        stack = ExitStack()
        config.add_cleanup(stack.close)
        # A zone other than UTC shows up any query that leans on the server's.
        config.stash[_CLUSTER] = stack.enter_context(throwaway_cluster(durable=False, timezone="Asia/Kathmandu"))
    return config.stash[_CLUSTER]


def package_database(config: pytest.Config, backend: str, folder: Path) -> str:
    """The URL of a new database for one package's tests."""
    return f"sqlite:///{folder / 'test.db'}" if backend == "sqlite" else shared_cluster(config).new_database()
