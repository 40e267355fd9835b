"""The Python names of a spec's tools, and the refusal of names that collide."""

import keyword
from collections.abc import Iterable

from .. import ir
from ..naming import CLASSES, QUERY_NAMES, Namespace, names, pascal, snake
from ..problems import At, Problems
from ..spec import language
from ..spec.loading import Source

# What a class that the spec names outright would hide.
_USED = CLASSES | names("InvalidInput Toolset Setting Upstream Adapter None True False")


class QueryNames:
    """The namespace of a package's `queries`, where statements, functions and lists of columns stand side by side."""

    def __init__(self) -> None:
        self._names = Namespace(QUERY_NAMES)
        self._column_lists: dict[tuple[str, ...], str] = {}

    def function(self, wanted: str) -> str:
        return self._names.claim(snake(wanted, reserved=QUERY_NAMES))

    def constant(self, wanted: str) -> str:
        return self._names.claim(f"{wanted.upper().rstrip('_')}_SQL")

    def column_list(self, type_name: str, columns: Iterable[ir.Column]) -> str:
        key = (type_name, *(column.name for column in columns))
        if key not in self._column_lists:
            self._column_lists[key] = self._names.claim(f"{snake(type_name).upper()}_COLUMNS")
        return self._column_lists[key]


def python_name(name: str, spec: language.Tool) -> str:
    return spec.python_name or snake(name, "tool").rstrip("_")


def class_stem(name: str, spec: language.Tool) -> str:
    return pascal(f"{python_name(name, spec)} tool").removesuffix("Tool")


def entry_name(at: At, chosen: str | None) -> str:
    """The Python name of a resource or a prompt, as `notes_resource`."""
    noun = str(at[0]).removesuffix("s")
    return f"{chosen or snake(str(at[1]), noun).rstrip('_')}_{noun}"


def class_stems(spec: language.Spec) -> list[tuple[At, str]]:
    """The stem of the classes of each tool, resource and prompt."""
    stems: list[tuple[At, str]] = [(("tools", name), class_stem(name, tool)) for name, tool in spec.tools.items()]
    chosen = {("resources", name): each.python_name for name, each in spec.resources.items()}
    chosen |= {("prompts", name): each.python_name for name, each in spec.prompts.items()}
    return stems + [(at, pascal(f"{entry_name(at, name)} tool").removesuffix("Tool")) for at, name in chosen.items()]


def check_names(source: Source, tables: dict[str, ir.Table]) -> None:
    spec, problems = source.spec, source.problems
    if keyword.iskeyword(spec.name):
        problems.add(("name",), f"`{spec.name}` is a keyword of Python, so it can't name a package")
    if "" in spec.tools and not spec.lenient:
        problems.add(("tools", ""), "a tool needs a name")
    _check_collisions(spec, tables, problems)
    chosen = {("envelope", "name"): spec.envelope.name, ("errors", "invalid_input"): spec.errors.invalid_input}
    for at, name in chosen.items():
        if name in _USED:
            problems.add(at, f"the generated code uses the name `{name}` itself; choose another")
    for name, tool in spec.tools.items():
        if class_stem(name, tool) in ("", "BaseMCP"):
            message = f"`{python_name(name, tool)}` can't name a class; give the tool a `python_name`"
            problems.add(("tools", name), message)


def _check_collisions(spec: language.Spec, tables: dict[str, ir.Table], problems: Problems) -> None:
    stems = class_stems(spec)
    _distinct([(at, f"{stem}Tool") for at, stem in stems], problems, "give one a `python_name`")
    inputs = {f"{stem}Input": at for at, stem in stems}
    types = [(("types", name), pascal(name)) for name in spec.types]
    _distinct([*((at, name) for name, at in inputs.items()), *types], problems, "rename one")
    placed = [(("tables", name), table) for name, table in tables.items() if not table.is_external]
    _distinct([(at, table.class_name) for at, table in placed], problems, "give one a `label`")


def _distinct(named: Iterable[tuple[At, str]], problems: Problems, advice: str) -> None:
    first: dict[str, At] = {}
    for at, name in named:
        other = first.setdefault(name, at)
        if other != at:
            message = f"`{at[1]}` collides with `{other[1]}` ({problems.where(other)}): both become `{name}`; {advice}"
            problems.add(at, message, key=True)
