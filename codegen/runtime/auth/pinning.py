"""A user who is named in advance, by `--user` or by a program, checked against the tools' identity parameter."""

import logging
from collections.abc import Mapping

from ..errors import InvalidInput, SetupError
from ..registry import Registry
from .identity import canonical, with_claims
from .principal import MAX_CALLER_LENGTH, Principal, is_plain_name

log = logging.getLogger("toolspec")


def known_user(registry: Registry, user: str) -> str:
    """A user as the tools spell it. Raises InvalidInput if they would refuse it."""
    if not is_plain_name(user):
        raise InvalidInput(f"a user is 1 to {MAX_CALLER_LENGTH} printable characters")
    parameter = registry.toolset.identity
    for tool in registry:
        schema = tool.schema["inputSchema"].get("properties", {}).get(parameter)
        if parameter is not None and isinstance(schema, dict):
            return canonical(tool.input_validator.check(user, schema, at=[parameter]), schema)
    return user


def pinned_user(registry: Registry, user: str | None) -> str | None:
    """The same for a user given at start-up, where a bad one is a SetupError."""
    try:
        return None if user is None else known_user(registry, user)
    except InvalidInput as error:
        raise SetupError(f"That user is not valid: {error.message}") from None


def require_user(
    registry: Registry, user: str | None, *, no_auth: bool, steps: str = "Give --user ID, or --no-auth"
) -> None:
    """Raise SetupError if, with no token to say who is calling, a model could name any user."""
    parameter = registry.toolset.identity
    names_user = any(parameter in tool.schema["inputSchema"].get("properties", ()) for tool in registry.served)
    if names_user and user is None and not no_auth:
        raise SetupError(
            f"The model could name any user in `{parameter}`. {steps} if one trusted program makes the calls."
        )


def pinned_principal(registry: Registry, user: str | None, claims: Mapping[str, object] | None) -> Principal:
    """The caller that `--user` and `--claim` describe, where there is no token."""
    principal = with_claims(registry.toolset, pinned_user(registry, user), claims)
    # A client would otherwise show an empty list of tools, with no reason.
    refusals = [tool.policy.allow.refusal(principal, tool.tool_name) for tool in registry]
    if refusals and all(refusals):
        log.warning("No tool admits this caller (%s); describe them with --user and --claim", refusals[0])
    return principal
