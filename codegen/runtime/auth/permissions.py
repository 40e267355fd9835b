"""`allow`: the roles and scopes that a tool, a resource or a prompt asks of its caller."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import Forbidden, InsufficientScope, ToolError, Unauthenticated
from .principal import Principal


@dataclass(frozen=True)
class Allow:
    """A caller needs any one of the roles, and all of the scopes. With neither, anyone is allowed."""

    roles: Sequence[str] = ()
    scopes: Sequence[str] = ()
    values: Sequence[str] = ()
    """The names of the caller's values that the body needs."""

    def permits(self, principal: Principal) -> bool:
        """Whether to list it. With nobody signed in, what needs only a caller is listed, and its call says so."""
        if principal.subject is None:
            return not (self.roles or self.scopes)
        return self.refusal(principal, "") is None

    def lacks_only_scopes(self, principal: Principal) -> bool:
        """Whether a token with more scopes would be enough."""
        return isinstance(self.refusal(principal, ""), InsufficientScope)

    def check(self, principal: Principal, name: str) -> None:
        """Raise the refusal, if there is one."""
        if (refusal := self.refusal(principal, name)) is not None:
            raise refusal

    def refusal(self, principal: Principal, name: str) -> ToolError | None:
        """The reason why the principal may not use the thing with this name, if there is one."""
        if not (self.roles or self.scopes or self.values):
            return None
        if principal.subject is None:
            return Unauthenticated(f"{name} needs to know who is calling")
        # Roles come first: a client answers a missing scope by asking for a new token, which brings no new role.
        if self.roles and principal.roles.isdisjoint(self.roles):
            in_text = any(not set(role.split()).isdisjoint(self.roles) for role in principal.roles)
            advice = "; a claim that holds several roles must be an array" if in_text else ""
            return Forbidden(f"{name} needs the role {' or '.join(self.roles)}{advice}")
        try:
            for value in self.values:
                principal.value(value)
        except ToolError as refusal:
            return refusal
        if not principal.scopes.issuperset(self.scopes):
            return InsufficientScope(f"{name} needs the scope {' and '.join(self.scopes)}", self.scopes)
        return None
