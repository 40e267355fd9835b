"""One pytest process, followed as it runs and ended with everything that it started."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio

from codeplane.cancellation import raise_if_cancelled
from codeplane.paging import clip
from codeplane.process import end_group, environment, missing_engine, start
from codeplane.progress import report
from codeplane.projects import Projects
from codeplane.testing.tally import Tally
from codeplane.text import shown
from codeplane.workspace import Workspace

_PLUGIN_FOLDER = Path(__file__).with_name("plugin")
_OUTPUT_BYTES = 20_000


@dataclass(frozen=True)
class Run:
    tally: Tally
    # None when it was ended for taking too long.
    status: int | None
    output: str
    seconds: float


async def run_pytest(
    workspace: Workspace,
    project: str,
    python: str,
    arguments: Sequence[str],
    *,
    timeout: float,
    packages: Sequence[str] = (),
    only: Collection[str] | None = None,
) -> Run:
    """Run pytest in a project's folder. `packages` are the project's own, which its tests should be importing."""
    began = time.monotonic()
    tally = Tally(workspace.top, project)
    with tempfile.TemporaryDirectory(prefix="codeplane-") as folder:
        scratch = Path(folder)
        options = [f"--codeplane-events={scratch / 'events'}", f"--rootdir={workspace.top / project}"]
        options.append(f"--codeplane-packages={','.join(packages)}")
        options += ["--tb=short", "--color=no", "--continue-on-collection-errors"]
        options += ["-o", f"cache_dir={workspace.private / 'pytest-cache'}"]
        if only is not None:
            (scratch / "select").write_text(json.dumps([name.removeprefix(f"{project}/") for name in only]))
            options.append(f"--codeplane-select={scratch / 'select'}")
        command = [python, "-m", "pytest", "-p", "codeplane_pytest", *options, *arguments]
        with (scratch / "events").open("w+b") as events, (scratch / "output").open("a+b") as output:
            process = start(
                command,
                workspace.top / project,
                project_environment(workspace, project, python, _PLUGIN_FOLDER),
                stdout=output,
                stderr=subprocess.STDOUT,
            )
            try:
                pending = b""
                while True:
                    status = process.poll()
                    *lines, pending = (pending + events.read()).split(b"\n")
                    for line in lines:
                        if message := tally.take(line):
                            report(message, max(0, tally.total - len(tally.finished)) if tally.total else None)
                    if status is not None or time.monotonic() - began > timeout:
                        break
                    raise_if_cancelled()
                    await anyio.sleep(0.02)
            finally:
                # Also after a normal exit, since a test may have left a server running.
                end_group(process)
            output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
            said = clip(shown(output.read()).strip(), 4000)
    if status == 1 and not tally.ended and said.endswith("No module named pytest"):
        raise missing_engine(f"pytest in {python}", "Install it there, or name another interpreter with --python.")
    return Run(tally, status, said, time.monotonic() - began)


def project_environment(
    workspace: Workspace, folder: str, python: str | None, *also_importable: Path
) -> dict[str, str]:
    """The variables for a program that runs a project's code."""
    projects, inherited = Projects(workspace), environment()
    project = projects.nearest(folder)
    # An environment that is shared with another checkout or another project may have that one's code installed.
    shared = workspace.main_checkout or workspace.prefix or project != "."
    own = [workspace.top / root for root in projects.import_roots(project) if root != project] if shared else []
    return environment(
        PYTHONPATH=os.pathsep.join(map(str, filter(None, [*own, inherited.get("PYTHONPATH"), *also_importable]))),
        PATH=os.pathsep.join(filter(None, [python and os.path.dirname(python), inherited.get("PATH", os.defpath)])),
        # Python trusts bytecode whose source has the same size and second, which a quick edit can keep.
        PYTHONDONTWRITEBYTECODE="1",
    )
