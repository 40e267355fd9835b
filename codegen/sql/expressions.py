"""Work out each expression's type and whether it may be null, and what it needs of the parameters in it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from ..problems import suggestion
from ..runtime.db import types
from ..runtime.db.engines.base.dialect import Dialect
from ..runtime.db.engines.base.functions import same
from ..runtime.db.engines.base.translating import TARGET, VALUE
from ..runtime.db.nodes import CALL_NAMES, call_arguments, call_name
from . import nodes, operators
from .catalog import Value
from .functions import FUNCTIONS
from .nodes import value_of
from .parameters import Parameters
from .parsing import SqlError
from .scope import Field, Scope


class Expressions:
    def __init__(
        self, dialect: Dialect, parameters: Parameters, query: Callable[[exp.Expr, Scope], Sequence[Field]]
    ) -> None:
        """`query` checks a subquery, and gives its columns."""
        self._dialect = dialect
        self._is_loose = dialect.is_loosely_typed
        self._converts = dialect.conversions is not None
        self._parameters = parameters
        self._query = query
        self._rules: list[tuple[Any, Callable[[Any, Scope], Value]]] = [
            (exp.Column, self._column),
            (exp.Placeholder, lambda node, _: parameters.value(node)),
            ((exp.Literal, exp.RawString, exp.ByteString, exp.UnicodeString, exp.National), self._literal),
            (exp.Null, lambda *_: Value(adapts=True)),
            (exp.Boolean, lambda *_: Value(types.BOOLEAN, False)),
            ((exp.Paren, exp.Alias, exp.Collate, exp.Ordered), lambda node, scope: self.check(node.this, scope)),
            ((*nodes.BITWISE, exp.Operator, exp.Distance), self._other_operator),
            ((exp.Distinct, exp.Order), self._first_child),
            (exp.Kwarg, lambda node, scope: self.check(node.expression, scope)),
            (exp.Exists, self._exists),
            ((exp.Any, exp.All), self._quantified),
            ((exp.Query, exp.Values), self._subquery),
            (exp.Cast, self._cast),
            (tuple(nodes.ARITHMETIC), self._arithmetic),
            ((exp.Neg, exp.Pos, exp.Abs), self._signed),
            (exp.IntDiv, lambda node, scope: replace(self._unknown(node, scope), type=types.BIGINT)),
            (exp.DPipe, self._concatenation),
            ((exp.And, exp.Or, exp.Xor, exp.Not), self._logic),
            ((*nodes.COMPARISONS, *nodes.CONTAINMENT, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Between), self._comparison),
            (nodes.PATTERNS, self._pattern),
            (exp.Escape, self._logic),
            (exp.Is, self._is),
            (exp.In, self._in),
            (exp.Case, self._case),
            (exp.If, self._if),
            ((exp.Window, exp.Filter), self._partial_aggregate),
            (exp.WithinGroup, self._within_group),
            ((exp.Anonymous, *CALL_NAMES), self._call),
            (exp.Dot, self._dot),
            (exp.Extract, self._extract),
            (exp.AtTimeZone, self._at_time_zone),
            (exp.Interval, self._interval),
            (tuple(nodes.CLOCK), self._clock),
            (exp.Array, lambda node, scope: self._array(node.expressions, scope)),
            (exp.Bracket, self._subscript),
            (nodes.JSON_PATHS, self._json_path),
            (exp.MatchAgainst if self._converts else (), self._relevance),
            (nodes.OTHER_PREDICATES, lambda node, scope: replace(self._unknown(node, scope), type=types.BOOLEAN)),
        ]

    def check(self, node: exp.Expr, scope: Scope) -> Value:
        rule = next((rule for kinds, rule in self._rules if isinstance(node, kinds)), self._unknown)
        value = node.meta[VALUE] = rule(node, scope)
        return value

    def need(self, node: exp.Expr, target: Value) -> None:
        """Note that a checked node is compared with `target`, or takes its place."""
        if target.adapts and target.type is None:
            return
        node.unnest().meta[TARGET] = target.type
        column = target.column
        labels = column.labels if column and target.type == column.type else ()
        if column and labels and node.is_string and node.name not in labels:
            raise SqlError(f"`{column.name}` has no value '{node.name}'{suggestion(node.name, column.labels)}", node)
        if use := self._parameters.use_of(value_of(node)):
            needed = types.BIGINT if target.column and target.kind == "integer" else target.type
            use.learn(needed, target.column, is_guess=target.is_literal)
        if use or not isinstance(node.parent, exp.Cast):
            self._parameters.pass_down(node, target)

    def _children(self, node: exp.Expr, scope: Scope) -> list[Value]:
        return [self.check(child, scope) for child in node.iter_expressions()]

    def _unknown(self, node: exp.Expr, scope: Scope) -> Value:
        self._children(node, scope)
        return Value()

    def _first_child(self, node: exp.Expr, scope: Scope) -> Value:
        self._children(node, scope)
        first = node.this or next(iter(node.expressions), None)
        return value_of(first) if first else Value()

    def _column(self, node: exp.Column, scope: Scope) -> Value:
        if node.is_star:
            scope.relation(node.args["table"])
            return Value()
        found = scope.resolve(node)
        node.meta[nodes.RELATION] = found.relation
        return found.value

    def _literal(self, node: exp.Expr, _: Scope) -> Value:
        if not node.is_number:
            adapts = not (self._is_loose or self._converts)
            return Value(types.TEXT, False, adapts=adapts, is_literal=adapts)
        number = operators.number_type(node.name, is_negated=isinstance(node.parent, exp.Neg))
        return Value(number, False, is_literal=number.kind == "integer")

    def _clock(self, node: exp.Expr, _: Scope) -> Value:
        has_no_zone = self._is_loose or self._converts
        return Value(nodes.CLOCK[type(node)][has_no_zone], False)

    def _subquery(self, node: exp.Expr, scope: Scope) -> Value:
        fields, query = self._query(node, scope), node.unnest()
        if len(fields) != 1:
            return Value()
        cuts_rows = any(query.args.get(key) for key in ("group", "having", "limit", "offset"))
        counted = query.expressions[0].unalias() if isinstance(query, exp.Select) else query
        always_a_row = call_name(counted) == "count" and not counted.find(exp.Column) and not cuts_rows
        return fields[0].value if always_a_row else fields[0].value.or_null()

    def _exists(self, node: exp.Exists, scope: Scope) -> Value:
        self._query(node.this, scope)
        return Value(types.BOOLEAN, False)

    def _quantified(self, node: exp.Expr, scope: Scope) -> Value:
        """One item of the array or the subquery after ANY or ALL."""
        value = self.check(node.this, scope)
        if isinstance(node.this.unnest(), exp.Query):
            return value.or_null()
        return Value(value.type.item if value.type and not value.adapts else None, adapts=value.adapts)

    def _cast(self, node: exp.Cast, scope: Scope) -> Value:
        value = self.check(node.this, scope)
        result = scope.type_named(node.to)
        if self._is_loose and result and result.kind in ("date", "local-date-time", "boolean"):
            result = None  # SQLite has no such type to cast to.
        self.need(node.this, Value(result))
        may_fail = self._converts and not (result and result.is_numeric)
        return Value(scope.catalog.unless_domain(result), may_fail or value.nullable or value.kind in ("json", None))

    def _arithmetic(self, node: exp.Binary, scope: Scope) -> Value:
        operator = nodes.ARITHMETIC[type(node)]
        left, right = self.check(node.left, scope), self.check(node.right, scope)
        for operand, value, other in ((node.left, left, right), (node.right, right, left)):
            is_guess = (other.is_literal and operator != "%") or (other.kind == "duration" and value.adapts)
            needed = Value(operators.operand_for(operator, other.type, self._dialect), is_literal=is_guess)
            if (other.kind, value.kind) == ("json", "integer"):  # The place of an item to remove.
                needed = Value(types.INTEGER)
            if value.parameter and (value.adapts or value.kind in ("integer", "string")) and not other.adapts:
                self.need(operand, needed)
            elif not value.parameter and (other.kind != "integer" or (operator in "/%" and value.kind == "integer")):
                self._parameters.pass_down(operand, needed, is_strict=True)
        result = operators.arithmetic(operator, left, right, self._dialect)
        is_literal = all(each.is_literal or (each.parameter and each.adapts) for each in (left, right))
        result = replace(result, is_literal=is_literal and operator != "%")
        # Where PostgreSQL refuses to divide by zero, SQLite gives NULL.
        return result.or_null() if scope.catalog.is_portable and operator in "/%" else result

    def _other_operator(self, node: exp.Expr, scope: Scope) -> Value:
        values, operands = self._children(node, scope), list(node.iter_expressions())
        for operand, value, other in zip(operands, values, reversed(values), strict=True):
            if other.kind == "other" and (value.adapts or value.kind == "string"):
                self.need(operand, Value(other.type))
            elif other.kind == "integer" and (value.adapts or value.kind == "integer"):
                self.need(operand, Value(types.INTEGER if isinstance(node, nodes.SHIFTS) else types.BIGINT))
        if isinstance(node, nodes.BITWISE):
            return operators.bitwise(values, self._dialect)
        return operators.named(node.text("operator"), values)

    def _signed(self, node: exp.Expr, scope: Scope) -> Value:
        value = self.check(node.this, scope)
        if (self._is_loose or self._converts) and not isinstance(node, exp.Pos):
            return operators.arithmetic("-", value, value, self._dialect)
        return Value(None if value.adapts else value.type, value.nullable)

    def _concatenation(self, node: exp.DPipe, scope: Scope) -> Value:
        result = operators.concatenation(self.check(node.left, scope), self.check(node.right, scope), self._dialect)
        for operand in (node.left, node.right):
            if value_of(operand).adapts:
                self.need(operand, Value(result.type))
        return result

    def _logic(self, node: exp.Expr, scope: Scope) -> Value:
        # A long chain of AND or OR is walked as a list, since it would be as deep as it is long.
        operands = list(node.flatten() if isinstance(node, exp.Connector) else node.iter_expressions())
        values = [self.check(operand, scope) for operand in operands]
        for operand in operands if not isinstance(node, exp.Escape) else ():
            self.need(operand, Value(types.BOOLEAN))
        return Value(types.BOOLEAN, any(value.nullable for value in values))

    def _comparison(self, node: exp.Expr, scope: Scope) -> Value:
        values = self._children(node, scope)
        # A range may hold a single value, as in `stay @> :day`, so a parameter that is not text keeps its type.
        kinds = {value.kind for value in values if not value.adapts}
        holds_item = isinstance(node, nodes.CONTAINMENT) and "other" in kinds and kinds - {"other", "string"}
        for other in node.iter_expressions():
            if other is not node.this and not holds_item:
                self._compare(node.this, other)
        is_null_safe = isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ)
        return Value(types.BOOLEAN, not is_null_safe and any(value.nullable for value in values))

    def _compare(self, left: exp.Expr, right: exp.Expr) -> None:
        if isinstance(left, exp.Tuple) and isinstance(right, exp.Tuple):
            for pair in zip(left.expressions, right.expressions, strict=False):
                self._compare(*pair)
            return
        self.need(left, value_of(right))
        if isinstance(right, exp.Any | exp.All):
            self._need_list(right.this, value_of(left))
        else:
            self.need(right, value_of(left))

    def _need_list(self, node: exp.Expr, item: Value) -> None:
        if use := self._parameters.use_of(value_of(node)):
            use.is_list = True
            use.learn(types.BIGINT if item.kind == "integer" else item.type, item.column)

    def _pattern(self, node: exp.Binary, scope: Scope) -> Value:
        values = self._children(node, scope)
        for operand in (node.left, node.right):
            if isinstance(operand, exp.Any | exp.All):
                self._need_list(operand.this, Value(types.TEXT))
            else:
                self.need(operand, Value(types.TEXT))
        return Value(types.BOOLEAN, any(value.nullable for value in values))

    def _relevance(self, node: exp.Expr, scope: Scope) -> Value:
        """`MATCH (columns) AGAINST (text)` gives a score."""
        self._children(node, scope)
        self.need(node.this, Value(types.TEXT))
        return Value(types.DOUBLE)

    def _is(self, node: exp.Is, scope: Scope) -> Value:
        self._children(node, scope)
        if isinstance(node.right, exp.Null) and (use := self._parameters.use_of(value_of(node.left))):
            use.is_tested_for_null = True
        self._compare(node.left, node.right)
        return Value(types.BOOLEAN, not isinstance(node.right, exp.Null | exp.Boolean))

    def _in(self, node: exp.In, scope: Scope) -> Value:
        if isinstance(field := node.args.get("field"), exp.Placeholder):
            raise SqlError(f"a list goes in brackets; write `IN (:{field.name})`", field)
        values = self._children(node, scope)
        if self.is_list(node):
            self._need_list(node.expressions[0], value_of(node.this))
            return Value(types.BOOLEAN)
        for other in node.iter_expressions():
            if other is not node.this:
                self._compare(node.this, other)
        return Value(types.BOOLEAN, bool(node.args.get("query")) or any(value.nullable for value in values))

    def is_list(self, node: exp.In) -> bool:
        """Whether this is `IN (:list)`. A lone parameter there is a list, unless it is declared not to be."""
        if len(node.expressions) != 1 or not isinstance(node.expressions[0], exp.Placeholder):
            return False
        known = self._parameters.known.get(node.expressions[0].name)
        return known is None or known.kind == "array"

    def _any_of(self, choices: Sequence[exp.Expr]) -> Value:
        """The value of an expression that gives one of these checked nodes."""
        values = [value_of(node) for node in choices]
        result = operators.common(values, self._dialect)
        # A parameter that is declared as text takes the type of the others, as a quoted literal does.
        others = [value for value in values if not (value.parameter and value.kind == "string")] or values
        target = operators.common(others, self._dialect)
        column = next((each.column for each in values if each.column), None)
        typed = [value for value in others if value.type and not value.parameter]
        is_literal = bool(typed) and all(value.is_literal for value in typed)
        for node in choices if any(not value.adapts or value.type for value in values) else ():
            self.need(node, replace(target, type=target.type or result.type, column=column, is_literal=is_literal))
        return result

    def _case(self, node: exp.Case, scope: Scope) -> Value:
        branches, default = node.args["ifs"], node.args.get("default")
        for part in filter(None, (node.this, default, *(each for b in branches for each in b.iter_expressions()))):
            self.check(part, scope)
        for branch in branches:
            if node.this:
                self._compare(node.this, branch.this)
            else:
                self.need(branch.this, Value(types.BOOLEAN))
        result = self._any_of([*(branch.args["true"] for branch in branches), *filter(None, [default])])
        return result if default else result.or_null()

    def _if(self, node: exp.If, scope: Scope) -> Value:
        self._children(node, scope)
        return self._any_of([each for key in ("true", "false") if (each := node.args.get(key))]).or_null()

    def _partial_aggregate(self, node: exp.Expr, scope: Scope) -> Value:
        """A call with OVER or FILTER, either of which may leave it no rows."""
        self._children(node, scope)
        if not isinstance(node.this, exp.Expr):
            return Value()
        call = node.this.this if isinstance(node.this, exp.Filter) else node.this
        function = FUNCTIONS[self._dialect.name].get(call_name(call) or "")
        value = value_of(node.this)
        return value if function and function.nulls in ("never", "strict") else value.or_null()

    def _within_group(self, node: exp.WithinGroup, scope: Scope) -> Value:
        call, ordered = self.check(node.this, scope), self.check(node.expression, scope)
        name, arguments = call_name(node.this), call_arguments(node.this)
        if name not in ("percentile_cont", "percentile_disc", "mode"):
            return call
        result = ordered.type
        if name == "percentile_cont" and result:
            result = types.DOUBLE if result.is_numeric else types.INTERVAL
        for fraction in arguments:
            if value_of(fraction).kind == "array":
                return Value(result.as_array() if result else None)
            self.need(fraction, Value(types.DOUBLE))
        return Value(result)

    def _call(self, node: exp.Expr, scope: Scope) -> Value:
        name, arguments = call_name(node) or "", call_arguments(node)
        if name == "array":
            return self._array(arguments, scope)
        values = [self.check(argument, scope) for argument in arguments]
        if values and (chosen := self._choice(name, arguments, values)):
            return chosen
        function = FUNCTIONS[self._dialect.name].get(name)
        if function is None:
            return Value()
        for argument, value, needed in zip(arguments, values, function.argument_types(values), strict=False):
            # A declared parameter keeps its type, since the function may take several.
            if value.adapts or (needed and (value.kind == needed.kind != "string" or needed.kind == "json")):
                given = argument.expression if isinstance(argument, exp.Kwarg) else argument
                self.need(given, Value(needed))
                self._parameters.pass_down(given, Value(needed), is_strict=True)
        if name in ("jsonb_set", "jsonb_insert") and values[2:] and (use := self._parameters.use_of(values[2])):
            use.is_json_member = True
        # The bound of a range may be null though the range isn't.
        has_null = any(value.nullable or (value.kind == "other" and name in ("lower", "upper")) for value in values)
        nulls = {"never": False, "strict": has_null, "aggregate": has_null or not scope.has_groups, "maybe": True}
        if function.result is same and values:
            # The third argument of lag and lead is a default.
            return replace(self._any_of(arguments[::2]), nullable=nulls[function.nulls])
        return Value(function.result_type(values), nulls[function.nulls])

    def _choice(self, name: str, arguments: Sequence[exp.Expr], values: Sequence[Value]) -> Value | None:
        """A call that gives one of its arguments, if this is one."""
        if name in ("coalesce", "ifnull", "greatest", "least"):
            for use in filter(None, map(self._parameters.use_of, values[:-1] if name[0] in "ci" else ())):
                use.is_tested_for_null = True
            skips_nulls = name[0] in "ci" or not self._converts
            return replace(self._any_of(arguments), nullable=(all if skips_nulls else any)(v.nullable for v in values))
        if name in ("min", "max") and len(values) > 1:
            return self._any_of(arguments)
        if name in ("iif", "if"):
            return self._any_of(arguments[1:]).or_null()
        if name == "nullif":
            either = self._any_of(arguments)
            # PostgreSQL may widen the first argument in order to compare it, and then gives the wider type.
            is_widened = values[0].adapts or (not self._is_loose and values[0].kind == "integer" != either.kind)
            return Value(either.type) if is_widened else values[0].settled().or_null()
        return None

    def _dot(self, node: exp.Dot, scope: Scope) -> Value:
        """A function of a schema, or a field of a composite value."""
        if not isinstance(node.this, exp.Identifier):
            self.check(node.this, scope)
            return Value()
        value = self.check(node.expression, scope)
        return value if scope.key(node.this) == "pg_catalog" else Value()

    def _extract(self, node: exp.Extract, scope: Scope) -> Value:
        self._children(node, scope)
        return Value(types.BIGINT if self._converts else types.DOUBLE if node.args.get("date_part") else types.NUMERIC)

    def _at_time_zone(self, node: exp.AtTimeZone, scope: Scope) -> Value:
        moment, zone = self.check(node.this, scope), self.check(node.args["zone"], scope)
        self.need(node.args["zone"], Value(types.TEXT))
        result = {"date-time": types.TIMESTAMP, "date": types.TIMESTAMP, "local-date-time": types.TIMESTAMPTZ}
        return Value(result.get(moment.kind or ""), moment.nullable or zone.nullable)

    def _interval(self, node: exp.Interval, scope: Scope) -> Value:
        amount = self.check(node.this, scope)
        if (conversions := self._dialect.conversions) is None:
            return Value(types.INTERVAL, amount.nullable)
        if amount.adapts:
            self.need(node.this, Value(types.BIGINT))
        return Value(conversions.interval(node.text("unit")))

    def _array(self, items: Sequence[exp.Expr], scope: Scope) -> Value:
        for item in items:
            self.check(item, scope)
        item_type = self._any_of(items).type if items else None
        return Value(item_type.as_array() if item_type else None, False)

    def _subscript(self, node: exp.Bracket, scope: Scope) -> Value:
        self._children(node, scope)
        whole = value_of(node.this).type
        if whole is None or whole.kind != "array":
            return Value(whole if whole and whole.kind == "json" else None)
        for index in node.expressions:
            self.need(index, Value(types.INTEGER))
        return Value(whole if isinstance(node.expressions[0], exp.Slice) else whole.item)

    def _json_path(self, node: exp.Expr, scope: Scope) -> Value:
        self._children(node, scope)
        document = value_of(node.this)
        if self._is_loose or document.kind != "json":
            return Value(types.TEXT if self._is_loose and isinstance(node, exp.JSONExtract) else None)
        step = value_of(node.expression)
        if (step.adapts or step.kind == "integer") and isinstance(node, exp.JSONExtract | exp.JSONExtractScalar):
            self.need(node.expression, Value(types.TEXT if step.adapts else types.INTEGER))
        return Value(types.TEXT if isinstance(node, exp.JSONExtractScalar | exp.JSONBExtractScalar) else document.type)
