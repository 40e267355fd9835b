"""Child processes that can't prompt, can't hang and don't outlive their call."""

import contextlib
import errno
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from codegen.runtime import InvalidInput, ToolError

_WITHHELD = {
    # A hook or a test could mint tokens with it.
    "JWT_SECRET",
    # `config` sets it for the server. It would keep the repository's own modules from being imported.
    "PYTHONSAFEPATH",
    # These would point git at another repository, or change what a path means.
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
}
_HOME = str(Path(__file__).parent.parent)
_KEPT_ERROR_BYTES = 1 << 20


def environment(**changes: str) -> dict[str, str]:
    """The server's environment, without what was meant for the server alone."""
    inherited = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    if folders := [folder for folder in inherited.pop("PYTHONPATH", "").split(os.pathsep) if folder not in ("", _HOME)]:
        inherited["PYTHONPATH"] = os.pathsep.join(folders)
    return inherited | changes


def missing_engine(name: str, remedy: str = "Install it with: pip install 'toolspec[codeplane]'") -> ToolError:
    return ToolError(f"This tool needs {name}, which was not found. {remedy}", code="engine_missing")


def start(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    *,
    stdin: int | IO[bytes] = subprocess.DEVNULL,
    stdout: int | IO[bytes] = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.PIPE,
) -> "subprocess.Popen[bytes]":
    """Start a command in a session of its own, where it has no terminal to ask on."""
    if any("\0" in argument for argument in command):
        raise InvalidInput("An argument holds a NUL character.")
    try:
        return subprocess.Popen(
            command, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )
    except OSError as error:
        if error.errno != errno.E2BIG:
            raise
        raise InvalidInput("The arguments are too long for one command.", code="too_large") from None


def end_group(process: "subprocess.Popen[bytes]", grace: float = 0) -> None:
    """End a process and all that it started. Given some grace, git removes its lock files first."""
    if grace:
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(grace)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Running:
    """A command whose output is read as it comes. Leaving the `with` block early ends it."""

    def __init__(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float, feed: bytes | None = None
    ) -> None:
        if feed is None:
            self._process = start(command, cwd, env)
        else:
            with tempfile.TemporaryFile() as source:
                source.write(feed)
                source.seek(0)
                self._process = start(command, cwd, env, stdin=source)
        self._deadline = time.monotonic() + timeout
        self.errors = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.returncode is None:
            end_group(self._process, grace=2)
        self._process.__exit__(None, None, None)

    @property
    def status(self) -> int:
        return self._process.wait()

    def chunks(self) -> Iterator[bytes]:
        """Standard output, to its end. Raises TimeoutError when time runs out."""
        output, errors = self._process.stdout, self._process.stderr
        assert output and errors
        with selectors.PollSelector() as selector:
            selector.register(output, selectors.EVENT_READ)
            selector.register(errors, selectors.EVENT_READ)
            while selector.get_map():
                if time.monotonic() > self._deadline:
                    raise TimeoutError
                # A hook may leave a daemon behind that holds the pipes open.
                exited = self._process.returncode is not None
                ready = selector.select(0 if exited else 0.1)
                if not ready:
                    if exited:
                        break
                    self._process.poll()
                for key, _ in ready:
                    chunk = os.read(key.fd, 1 << 16)
                    if not chunk:
                        selector.unregister(key.fileobj)
                    elif key.fileobj is output:
                        yield chunk
                    else:
                        self.errors = (self.errors + chunk)[-_KEPT_ERROR_BYTES:]
        self._process.wait()
