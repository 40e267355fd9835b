"""A whole spec."""

import contextlib
import keyword
from collections.abc import Iterable

from .. import ir
from ..naming import CLASSES, Namespace, names, openai_name, pascal
from ..problems import At, Problems, SpecError
from ..quoting import literal
from ..runtime.errors import SetupError
from ..runtime.settings import Setting
from ..schemas.resolving import Resolver
from ..spec import language
from ..spec.loading import Source
from .envelope import Envelopes
from .expressions import Unsound
from .models import Models
from .table_classes import table_class
from .tables import Table, check_tables
from .tools import Surroundings, class_stem, lower_tool, python_name

# Flags of the commands themselves.
_FLAGS = names(
    "allowed_hosts allowed_origins chat_max_context chat_max_message chat_max_turns chat_rate chat_timeout "
    "conversation database_url form format help host http jwt_audience jwt_issuer jwt_jwks_url no_auth "
    "openai_base_url openai_model port read_only sql text tool user workers"
)


def lower(source: Source) -> ir.Package:
    """The IR of a spec. Raises SpecError with all that is wrong with it."""
    spec, problems = source.spec, source.problems
    tables = check_tables(source)
    resolver = Resolver(source, {name: table.columns for name, table in tables.items()})
    _check_names(source, tables)
    stems = [class_stem(name, tool) for name, tool in spec.tools.items()]
    models = Models([*map(pascal, spec.types), *(f"{stem}Input" for stem in stems)])
    if not spec.lenient:
        _lower_types(spec.types, resolver, models)
    around = Surroundings(source, tables, resolver, models, Envelopes(spec.envelope, models, problems))
    # A name that OpenAI takes as it is must not go to another tool.
    openai_names = Namespace((name for name in spec.tools if openai_name(name) == name), longest=64)
    tools = []
    for name, tool in spec.tools.items():
        with contextlib.suppress(Unsound):
            wrapper = name if openai_name(name) == name else openai_names.claim(openai_name(name))
            tools.append(lower_tool(name, tool, wrapper, around))
    if spec.lenient:
        # An imported spec may have hundreds of types that all lead to each other. Those that tools use are done.
        _lower_types([name for name in spec.types if ("types", name) not in resolver.checked], resolver, models)
    envelope = around.envelopes.lower()
    arguments = tuple(_toolset_arguments(spec, problems))
    _check_identity(source, tools)
    if len(problems):
        raise SpecError(problems.found)
    classes = tuple(table_class(table, tables) for table in tables.values())
    queried = {tool.query.table for tool in tools if tool.query}
    families = dict.fromkeys(tool.family for tool in tools if tool.family)
    return ir.Package(
        name=spec.name,
        client_class=pascal(f"{spec.name} client"),
        server_name=spec.server.name or spec.name,
        instructions=spec.server.instructions,
        identity=spec.identity,
        toolset_arguments=arguments,
        invalid_input=spec.errors.invalid_input,
        envelope=envelope,
        agent=ir.Agent(spec.agent.name, spec.agent.instructions, spec.agent.model) if spec.agent else None,
        models=models.document,
        model_aliases=models.aliases,
        model_defaults=models.defaults,
        tables=classes,
        queried_tables=tuple(each for each in classes if each.name in queried),
        query_constants={name: code for tool in tools if tool.query for name, code in tool.query.constants.items()},
        tools=tuple(tools),
        families=tuple(ir.Family(name, tuple(tool for tool in tools if tool.family == name)) for name in families),
    )


def _lower_types(types: Iterable[str], resolver: Resolver, models: Models) -> None:
    for name in types:
        if (resolved := resolver.resolve(resolver.source.spec.types[name], ("types", name), "output")) is not None:
            models.of(resolved, pascal(name))


def _check_names(source: Source, tables: dict[str, Table]) -> None:
    spec, problems = source.spec, source.problems
    if keyword.iskeyword(spec.name):
        problems.add(("name",), f"`{spec.name}` is a keyword of Python, so it can't name a package")
    if not spec.tools and not any(path[0] == "tools" or len(path) == 1 for path in source.broken):
        problems.add(("tools",), "the spec has no `tools`")
    if "" in spec.tools and not spec.lenient:
        problems.add(("tools", ""), "a tool needs a name")
    stems = [(("tools", name), class_stem(name, tool)) for name, tool in spec.tools.items()]
    _distinct([(at, f"{stem}Tool") for at, stem in stems], problems, "give one a `python_name`")
    inputs = {f"{stem}Input": at for at, stem in stems}
    types = [(("types", name), pascal(name)) for name in spec.types]
    _distinct([*((at, name) for name, at in inputs.items()), *types], problems, "rename one")
    _distinct([(("tables", name), table.class_name) for name, table in tables.items()], problems, "give one a `label`")
    _distinct(
        [(("tables", name), table.variable.replace("_", "")) for name, table in tables.items()], problems, "rename one"
    )
    for at, name in (
        (("envelope", "name"), spec.envelope.name),
        (("errors", "invalid_input"), spec.errors.invalid_input),
    ):
        if name in CLASSES or name in (
            "InvalidInput",
            "Toolset",
            "Setting",
            "Upstream",
            "Adapter",
            "None",
            "True",
            "False",
        ):
            problems.add(at, f"the generated code uses the name `{name}` itself; choose another")
    for name, tool in spec.tools.items():
        if class_stem(name, tool) in ("", "BaseMCP"):
            problems.add(
                ("tools", name), f"`{python_name(name, tool)}` can't name a class; give the tool a `python_name`"
            )


def _distinct(named: Iterable[tuple[At, str]], problems: Problems, advice: str) -> None:
    first: dict[str, At] = {}
    for at, name in named:
        other = first.setdefault(name, at)
        if other != at:
            message = f"`{at[1]}` collides with `{other[1]}` ({problems.where(other)}): both become `{name}`; {advice}"
            problems.add(at, message, key=True)


def _check_identity(source: Source, tools: list[ir.Tool]) -> None:
    identity = source.spec.identity
    known = {parameter.name for tool in tools for parameter in tool.parameters}
    if identity is not None and not len(source.problems) and identity not in known:
        source.problems.unknown(("identity",), "parameter", identity, sorted(known))


def _toolset_arguments(spec: language.Spec, problems: Problems) -> Iterable[str]:
    given: dict[str, object] = {
        "name": spec.name,
        "server_name": spec.server.name or spec.name,
        "version": spec.server.version,
        "instructions": spec.server.instructions,
        "identity": spec.identity,
        "has_tables": bool(spec.tables),
        "session_parameter": spec.sessions and spec.sessions.parameter,
        "session_store": spec.sessions and spec.sessions.store,
        "on_start": spec.server.on_start,
    }
    yield from (f"{key}={literal(value)}" for key, value in given.items() if value)
    if spec.upstream is not None:
        yield f"upstream={_upstream(spec.upstream, problems)}"
    if spec.errors.invalid_input:
        yield f"invalid_input={spec.errors.invalid_input}"
    if spec.settings:
        yield f"declared_settings=[{', '.join(_setting(name, spec, problems) for name in spec.settings)}]"


def _upstream(written: language.Upstream, problems: Problems) -> str:
    given = written.model_dump(exclude_defaults=True)
    if bool(written.command) == (written.url is not None):
        problems.add(("upstream",), "`upstream` needs either a `command` or a `url`")
    elif written.url is not None and not written.url.startswith(("http://", "https://", "${")):
        problems.add(("upstream", "url"), "`url` must start with http:// or https://")
    else:
        word, others = ("command", ("headers",)) if written.command else ("url", ("directory", "env"))
        for key in given.keys() & others:
            problems.add(("upstream", key), f"`{key}` doesn't go with `{word}`", key=True)
    return f"Upstream({', '.join(f'{key}={literal(value)}' for key, value in given.items())})"


def _setting(name: str, spec: language.Spec, problems: Problems) -> str:
    written = spec.settings[name]
    fields = {"name": name, "type": written.type, "env": written.env or f"{spec.name}_{name}".upper()}
    if name in _FLAGS:
        problems.add(("settings", name), f"the commands have a flag named `{name}` already", key=True)
    if written.default is not None:
        try:
            Setting(name, written.type, fields["env"]).read(written.default)
        except SetupError:
            problems.add(("settings", name, "default"), f"the default must be of type {written.type}")
    arguments = {**written.model_dump(exclude_defaults=True), **fields}
    return f"Setting({', '.join(f'{key}={literal(arguments[key])}' for key in dict.fromkeys([*fields, *arguments]))})"
