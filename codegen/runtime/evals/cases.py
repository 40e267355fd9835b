"""What a package's `evals` module holds."""

import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..auth.principal import Principal
from ..data import JsonObject
from ..errors import SetupError
from ..toolset import Toolset


@dataclass(frozen=True)
class ExpectedCall:
    tool: str
    input: JsonObject


@dataclass(frozen=True, kw_only=True)
class Case:
    """One of the spec's `evals`, under the same keys."""

    title: str
    ask: str
    caller: Principal
    given: Mapping[str, Sequence[JsonObject]] = field(default_factory=dict)
    setup: str | None = None
    responses: Mapping[str, object] = field(default_factory=dict)
    calls: Sequence[ExpectedCall] = ()
    never: Sequence[str] = ()
    then: Mapping[str, Sequence[JsonObject]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Suite:
    cases: Sequence[Case]
    responses: Mapping[str, object] = field(default_factory=dict)
    """What a stand-in answers to each tool, where a case doesn't say."""
    routes: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The method and path by which the stand-in API knows each tool's request."""


def suite_of(toolset: Toolset) -> Suite:
    """Raises SetupError if the package has no cases."""
    if importlib.util.find_spec(f"{toolset.package}.evals") is None:
        raise SetupError(f"{toolset.name} has no cases: add `evals` to its spec, and generate. A bundle holds none")
    suite: Suite = toolset.module("evals").SUITE
    return suite
