"""A whole spec."""

from collections.abc import Iterable
from contextlib import suppress

from .. import ir
from ..json_schema.resolving import Resolver
from ..naming import pascal
from ..problems import SpecError
from ..runtime.db import engines
from ..spec import language
from ..spec.loading import Source
from ..spec.places import SpecPositions
from .api import check_api
from .bodies.steps import in_calling_order
from .callers import caller_claims, caller_schemas
from .context import SpecContext
from .envelope import Envelopes
from .evals import check_evals
from .expressions import Reported
from .models import Models
from .names import QueryNames, check_names, class_stems
from .policies import check_allow
from .resources import check_entries
from .row_security import check_row_security, row_security_of
from .tools import Subject, Tools
from .toolset import check_setting, check_upstream

_SERVED = ("tools", "resources", "prompts")


def lower(source: Source) -> ir.Package:
    """The IR of a spec. Raises SpecError with all that is wrong with it."""
    spec, problems = source.spec, source.problems
    context = _context(source)
    passed_on = tuple(key for key in ("resources", "prompts") if spec.upstream and getattr(spec.upstream, key))
    serves_something = spec.tools or spec.resources or spec.prompts or passed_on
    if not serves_something and not any(path[0] in _SERVED or len(path) == 1 for path in source.broken):
        problems.add(("tools",), "the spec has no `tools`")
    elif spec.tools and all(tool.internal for tool in spec.tools.values()) and not source.broken:
        problems.add(("tools",), "every tool is `internal`, so none can be reached")
    if spec.database and not spec.database.external and spec.database.dialect not in engines.FOR_OWN_TABLES:
        advice = "add `external: true` and use `import --database`, or choose " + " or ".join(engines.FOR_OWN_TABLES)
        problems.add(("database", "dialect"), f"Toolspec can't create tables in {spec.database.dialect}; {advice}")
    check_names(source, context.tables)
    check_row_security(source)
    if not spec.lenient:
        _check_types(spec.types, context)
    envelopes = Envelopes(spec.envelope, context.models, problems)
    analyser = Tools(context, envelopes)
    tools = _check_tools(context, analyser)
    entries = check_entries(context, analyser, tools)
    if spec.lenient:
        # An imported spec may have hundreds of types that all lead to each other. Those that tools use are done.
        _check_types([name for name in spec.types if ("types", name) not in context.resolver.checked], context)
    served = [*tools, *(each.tool for each in (*entries.resources, *entries.prompts))]
    _check_identity(source, served)
    package = ir.Package(
        name=spec.name,
        server=ir.Server(**spec.server.model_dump() | {"name": spec.server.name or spec.name}),
        identity=spec.identity,
        caller=caller_claims(source, served),
        caller_schemas=caller_schemas(source, served, context.tables.values()),
        allow=check_allow(None, (), source),
        audit=spec.audit,
        database=_database(spec),
        upstream=check_upstream(spec.upstream, problems) if spec.upstream else None,
        api=check_api(spec.api, spec.name, problems) if spec.api else None,
        settings=tuple(check_setting(name, spec, problems) for name in spec.settings),
        sessions=ir.Sessions(**spec.sessions.model_dump()) if spec.sessions else None,
        agent=ir.Agent(**spec.agent.model_dump()) if spec.agent else None,
        envelope=envelopes.finish(),
        invalid_input=spec.errors.invalid_input,
        tables=context.tables,
        models=context.models.by_name,
        tools=tuple(tool for tool in tools if not tool.internal),
        internal_tools=tuple(tool for tool in tools if tool.internal),
        resources=entries.resources,
        prompts=entries.prompts,
        passed_on=passed_on,
        providers=tuple(sorted(set(spec.providers))),
        strict=spec.strict,
        ignored_rules=tuple(spec.lint.ignore),
        evals=check_evals(source, tools, context.tables),
        client_class=pascal(f"{spec.name} client"),
        positions=SpecPositions(source),
        warnings=tuple(sorted(set(problems.warnings))),
    )
    if len(problems):
        raise SpecError(problems.found)
    return package


def _database(spec: language.Spec) -> ir.Database | None:
    written = spec.database
    if written is None:
        return None
    return ir.Database(written.dialect, written.external, tuple(written.functions), row_security_of(spec))


def _context(source: Source) -> SpecContext:
    tables = {}
    if source.spec.tables:
        from .tables import check_tables  # It brings the SQL parser.

        tables = check_tables(source)
    resolver = Resolver(source, {name: table.columns for name, table in tables.items()})
    inputs = [f"{stem}Input" for _, stem in class_stems(source.spec)]
    models = Models([*map(pascal, source.spec.types), *inputs])
    return SpecContext(source, tables, resolver, models, QueryNames())


def _check_tools(context: SpecContext, analyser: Tools) -> tuple[ir.Tool, ...]:
    """Check every tool, and give those that have no errors."""
    written = context.source.spec.tools
    for name in in_calling_order(context.source):
        with suppress(Reported):
            context.tools[name] = analyser.analyse(name, written[name])
    tools = []
    for name in (name for name in written if name in context.tools):
        tools.append(tool := context.tools[name])
        if isinstance(tool.body, ir.Query) and tool.body.describer is not None:
            from .bodies import query

            at, second = ("tools", name), query.describer_name(name)
            if second in written:
                context.problems.add(at, f"`{name}` needs the name `{second}` for a tool that describes its tables")
            with suppress(Reported):
                subject = Subject(at, second, query.DESCRIBER, tool.body.describer)
                tools.append(analyser.analyse_as(subject, query.describer(name, written[name], tool.body.describer)))
    return tuple(tools)


def _check_types(names: Iterable[str], context: SpecContext) -> None:
    for name in names:
        resolved = context.resolver.resolve(context.source.spec.types[name], ("types", name), "output")
        if resolved is not None:
            context.models.type_of(resolved, pascal(name))


def _check_identity(source: Source, tools: Iterable[ir.Tool]) -> None:
    identity = source.spec.identity
    known = {field.key for tool in tools for field in tool.input.fields}
    if identity is not None and not len(source.problems) and identity not in known:
        source.problems.unknown(("identity",), "parameter", identity, sorted(known))
