import signal
import subprocess
import sys
import threading
from functools import partial

import pytest

import codegen
from codegen.project import Project
from codegen.watching import Watcher


@pytest.fixture
def project(tmp_path, spec):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/library.yaml").write_text(spec)
    return Project(tmp_path / "specs", tmp_path / "generated")


def test_the_api_generates_checks_and_renders(project, spec):
    client = project.out / "library/client.py"
    assert client in codegen.check(project.specs, project.out) and not project.out.exists()
    assert client in codegen.generate(str(project.specs), str(project.out))
    assert codegen.check(project.specs, project.out) == []
    assert codegen.render(spec)["library/client.py"] == client.read_text()
    with pytest.raises(codegen.SpecError, match=r"<spec>:2:1: unknown key `nme`"):
        codegen.render("spec: 1\nnme: x")


def test_only_the_changed_spec_is_regenerated_and_a_broken_one_holds_up_no_other(project, spec):
    library, other = project.specs / "library.yaml", project.specs / "other.yaml"
    watcher = Watcher(project)

    def news():
        return [each.text for each in watcher.update()]

    other.write_text(spec)
    assert "collides" in news()[1]
    other.write_text(spec.replace("name: library", "name: other"))
    assert [line.partition(":")[0] for line in news()] == ["other"]
    assert news() == []

    library.write_text("tools: [")
    other.write_text(spec.replace("name: library", "name: renamed"))
    news()
    assert (project.out / "renamed/client.py").exists() and (project.out / "library/client.py").exists()
    library.unlink()
    assert news() == ["library: removed", "other: removed"]
    assert project.check() == []


def test_watch_survives_a_broken_spec_and_ends_quietly(project, spec):
    command = [sys.executable, "-m", "codegen", "watch"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A test run in the background ignores Ctrl-C, and its children would too.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=project.specs.parent, preexec_fn=heeding, **pipes) as watch:
        giving_up = threading.Timer(120, watch.kill)
        giving_up.start()
        try:
            assert any("Watching" in line for line in watch.stdout)
            (project.specs / "library.yaml").write_text(spec.replace("table: books}", "table: boks}"))
            assert any("unknown table `boks`" in line for line in watch.stdout)
            (project.specs / "library.yaml").write_text(spec.replace("Lend a book.", "Lend one book."))
            assert any("written" in line for line in watch.stdout)
            assert project.check() == []
            watch.send_signal(signal.SIGINT)
            assert (watch.wait(), watch.stdout.read()) == (0, "")
        finally:
            giving_up.cancel()
            watch.kill()
