"""Hold a tool's examples to its schemas and to the tables."""

from .. import ir
from ..json_schema.fitting import refusal
from ..json_schema.keywords import JsonObject, Schema, map_children
from ..problems import At
from ..runtime.errors import InvalidInput
from ..runtime.json_schema.validation import Validator
from ..spec import language
from ..spec.loading import Source


def check_examples(
    examples: list[language.Example], at: At, definition: JsonObject, tables: dict[str, ir.Table], source: Source
) -> tuple[ir.Example, ...]:
    checked = []
    for index, example in enumerate(examples):
        place = (*at, index)
        if example.error is not None and example.output is not None:
            source.problems.add(place, "an example has `output` or `error`, not both")
        if example.response is not None and not _may_call_api(source.spec.tools[str(at[1])]):
            source.problems.add((*place, "response"), "`response` goes only with an `http` or `steps` body", key=True)
        if example.error is None:
            try:
                Validator(definition["inputSchema"]).check(example.input, decode=False)
            except InvalidInput as error:
                source.problems.add((*place, "input"), f"the example breaks the input schema: {error.message}")
        schema = None if example.output is None else definition.get("outputSchema")
        if schema is not None and (reason := refusal(example.output, partial_schema(schema), "output")):
            source.problems.add((*place, "output"), f"the example breaks the output schema: {reason}")
        check_scenario(example, place, tables, source)
        checked.append(ir.Example(**example.model_dump(exclude={"varies"}), varies=tuple(example.varies)))
    return tuple(checked)


def check_scenario(
    written: language.Example | language.Eval, at: At, tables: dict[str, ir.Table], source: Source
) -> None:
    """Check `caller`, `given` and `then`."""
    _check_caller(written.caller, (*at, "caller"), source)
    _check_rows(written.given, (*at, "given"), tables, source, whole=True)
    _warn_of_missing_rows(written.given, (*at, "given"), tables, source)
    _check_rows(written.then, (*at, "then"), tables, source, whole=False)


def partial_schema(schema: JsonObject) -> JsonObject:
    """The schema of a value from which any key may be left out, at any depth."""
    partial = {**schema, **_partial(schema), "$defs": {k: _partial(v) for k, v in schema.get("$defs", {}).items()}}
    partial.pop("required", None)
    return partial


def _may_call_api(tool: language.Tool) -> bool:
    return tool.http is not None or tool.steps is not None


def _check_caller(caller: JsonObject, at: At, source: Source) -> None:
    known = ["id", "roles", "scopes", *(source.spec.caller or ())]
    for name in caller.keys() - known:
        source.problems.unknown((*at, name), "value of the caller", name, known, key=True)


def _partial(schema: Schema) -> JsonObject:
    """An example may leave keys out, but not make them up."""
    if isinstance(schema, bool):
        return {} if schema else {"not": {}}
    kept = {
        "anyOf" if key == "oneOf" else key: value
        for key, value in schema.items()
        if key not in ("required", "not", "if")
    }
    if kept.get("properties") and not {"anyOf", "allOf", "then", "patternProperties"} & kept.keys():
        kept.setdefault("additionalProperties", False)
    return map_children(
        kept, lambda child, step: child if isinstance(child, bool) or step[0] == "allOf" else _partial(child)
    )


def _check_rows(
    rows: dict[str, list[JsonObject]], at: At, tables: dict[str, ir.Table], source: Source, *, whole: bool
) -> None:
    for name, each in rows.items():
        if name not in tables:
            source.report_unknown("tables", name, (*at, name), key=True)
            continue
        columns = tables[name].columns
        for index, row in enumerate(each):
            for key, value in row.items():
                place = (*at, name, index, key)
                if key not in columns:
                    source.problems.unknown(place, "column", key, columns, key=True)
                elif not (value is None and columns[key].nullable) and (
                    reason := refusal(value, columns[key].schema, key)
                ):
                    source.problems.add(place, f"the example breaks its table: {reason}")
            missing = [key for key, column in columns.items() if column.needs_value and key not in row]
            if whole and missing and row.keys() <= columns.keys():
                source.problems.add((*at, name, index), f"this row needs `{'`, `'.join(missing)}`")


def _warn_of_missing_rows(
    given: dict[str, list[JsonObject]], at: At, tables: dict[str, ir.Table], source: Source
) -> None:
    """A row whose foreign key leads nowhere would fail the example's tests, with only the database's words for why."""
    for name in given.keys() & tables.keys():
        for key in tables[name].foreign_keys:
            if key.table not in tables or tables[key.table].fill or tables[name].is_view or tables[key.table].is_view:
                continue
            for index, row in enumerate(given[name]):
                wanted = dict(zip(key.targets, map(row.get, key.columns), strict=False))
                # A row that leaves out its key is given one, which may be the one that is wanted.
                is_given = any(
                    all(str(other.get(column, value)) == str(value) for column, value in wanted.items())
                    for other in given.get(key.table, ())
                )
                if not is_given and None not in wanted.values():
                    message = f"`{key.columns[0]}` refers to a row of `{key.table}` that `given` doesn't list"
                    source.problems.warn((*at, name, index, key.columns[0]), message)
