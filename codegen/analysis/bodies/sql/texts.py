"""A body's statements as they are written, and the position of each of their characters."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from ....problems import At, Position, Problem, SpecError
from ....runtime.db.policy.lexer import tokenize
from ....runtime.db.policy.refusal import Refused
from ....runtime.db.qualifiers import without_database
from ....spec import language
from ....spec.loading import Source
from ....spec.reading import position_after, read_source
from ....sql.checking import StatementError
from ...expressions import Reported


@dataclass(frozen=True)
class Texts:
    source: Source
    statements: list[str]
    locators: list[Callable[[int], Position]]
    missing: Mapping[int, tuple[str, At]] = field(default_factory=dict)
    """The message that a statement of a list has of its own, and its place."""

    def problem(self, statement: int, offset: int, message: str) -> Problem:
        return Problem(self.locators[statement](offset), message)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Report an error in a statement at its line and column, and raise Reported."""
        try:
            yield
        except StatementError as error:
            self.source.problems.found.append(self.problem(error.statement, error.offset, error.message))
            raise Reported from None


def read_texts(written: language.Sql, at: At, source: Source, dialect: str) -> Texts:
    texts, database = _read(written, at, source, dialect), source.spec.database
    if database is None or database.name is None:
        return texts
    return replace(texts, statements=[without_database(each, database.name, dialect) for each in texts.statements])


def _read(written: language.Sql, at: At, source: Source, dialect: str) -> Texts:
    if (written.query is None) == (written.file is None):
        source.problems.add(at, "`sql` needs exactly one of `query` and `file`")
        raise Reported
    if written.file is not None:
        return _from_file(written.file, (*at, "file"), source, dialect)
    query, at = written.query, (*at, "query") if source.root.has((*at, "query")) else at
    items = query if isinstance(query, list) else [query]
    places = [(*at, index) for index in range(len(items))] if isinstance(query, list) else [at]
    statements, missing = [], {}
    for index, item in enumerate(items):
        if isinstance(item, dict) and "query" in item and item.keys() <= {"query", "missing"}:
            if item.get("missing") is not None:
                missing[index] = (str(item["missing"]), (*places[index], "missing"))
            item, places[index] = item["query"], (*places[index], "query")
        statements.append(item)
    if not statements or not all(isinstance(each, str) for each in statements):
        forms = "a statement, or a list of them, each of which may be `{query: …, missing: …}`"
        source.problems.add(at, f"`query` must be {forms}; one that holds `: ` needs quotes")
        raise Reported
    return Texts(source, statements, [partial(source.root.locate_in_text, place) for place in places], missing)


def _from_file(name: str, at: At, source: Source, dialect: str) -> Texts:
    """A file's statements are separated by semicolons."""
    if Path(name).is_absolute() or Path(name).suffix.lower() != ".sql":
        source.problems.add(at, "`file` must name a `.sql` file, by its path from this file's folder")
        raise Reported
    path = Path(source.problems.where(at).file).parent / name
    if not path.is_file():
        source.problems.add(at, f"there is no file {path}")
        raise Reported
    try:
        text = read_source(path, str(path)).replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    except SpecError as error:
        source.problems.found.extend(error.problems)
        raise Reported from None
    try:
        tokens = tokenize(text, dialect)
    except Refused:
        tokens = []  # The parser reports it.
    starts = [0, *(after.start for token, after in pairwise(tokens) if token.key == ";" and after.key != ";")]
    statements = [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]

    def locate(start: int, offset: int) -> Position:
        return position_after(text[: start + offset], str(path))

    return Texts(source, statements, [partial(locate, start) for start in starts])
