"""The throwaway cluster is never left out in silence, and never left running."""

import subprocess
import sys
import time
from pathlib import Path
from shutil import rmtree
from types import SimpleNamespace

import pytest

from codegen.runtime.db.engines.postgresql import testing
from codegen.runtime.testing import databases

pytestmark = pytest.mark.long


@pytest.mark.parametrize(("required", "outcome"), [("", pytest.skip), ("1", pytest.fail)], ids=["skips", "fails"])
def test_without_postgresql_a_test_says_so(monkeypatch, required, outcome):
    monkeypatch.setattr(testing, "find_programs", lambda: None)
    monkeypatch.setenv("TOOLSPEC_REQUIRE_POSTGRES", required)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="is not installed") as raised:
        databases.shared_cluster(SimpleNamespace(stash=pytest.Stash()))
    assert raised.type is outcome.Exception


def test_a_cluster_ends_with_a_process_that_is_killed(postgres_cluster):
    program = (
        "from codegen.runtime.testing.postgres import throwaway_cluster\n"
        "with throwaway_cluster(durable=False) as cluster: print(cluster.folder, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        folder = Path(process.stdout.readline().decode().strip())
        assert (folder / "data/postmaster.pid").exists()
        process.kill()
    deadline = time.monotonic() + 30
    while (folder / "data").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not (folder / "data").exists()
    assert "database system is shut down" in (folder / "log").read_text()
    rmtree(folder)
