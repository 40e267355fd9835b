"""What a form shows of a person's own code: the text that it printed, and its frames of a traceback."""

import io
import logging
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from ..runtime.process.exits import UnexpectedExit

_MOST_PRINTED_CHARACTERS = 20_000
_LIBRARY_FOLDERS = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


class Printed(io.TextIOBase):
    """The end of what has been written. `on_line` is called whenever a line is complete."""

    def __init__(self, on_line: Callable[[], None]) -> None:
        self.text = ""
        self._on_line = on_line

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-_MOST_PRINTED_CHARACTERS:]
        if "\n" in text:
            self._on_line()
        return len(text)

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Take all output, except the dispatcher's log of an exception, which the form shows in its own way."""

        def is_not_a_crash(record: logging.LogRecord) -> bool:
            return not (record.exc_info and record.getMessage().endswith(" raised"))

        log = logging.getLogger("toolspec")
        log.addFilter(is_not_a_crash)
        try:
            with redirect_stdout(self), redirect_stderr(self):
                yield
        finally:
            log.removeFilter(is_not_a_crash)


def own_traceback(error: BaseException) -> str:
    """The exception after its causes, with the frames that belong neither to Toolspec nor to another library."""
    if isinstance(error, UnexpectedExit) and error.__cause__ is not None:
        error = error.__cause__
    whole = traceback.TracebackException.from_exception(error)
    parts = [whole]
    for part in parts:
        part.stack = _OwnFrames(frame for frame in part.stack if not _is_library(frame.filename))
        parts += filter(None, [part.__cause__, part.__context__, *(part.exceptions or ())])
    return "".join(whole.format()).rstrip()


class _OwnFrames(traceback.StackSummary):
    def format_frame_summary(self, frame_summary: traceback.FrameSummary, **_: object) -> str:
        place = f"{_place(frame_summary.filename)}, line {frame_summary.lineno}, in {frame_summary.name}"
        return f"  {place}\n    {frame_summary.line}\n"


def _is_library(filename: str) -> bool:
    return any(map(Path(filename).is_relative_to, _LIBRARY_FOLDERS))


def _place(filename: str) -> str:
    """A cell's number in place of the temporary file that holds its code."""
    from IPython.core.getipython import get_ipython

    shell = get_ipython()
    cell = shell.compile.format_code_name(filename) if shell else None
    return " ".join(cell) if cell else filename
