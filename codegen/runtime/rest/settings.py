"""A spec's `api`: where the API is, and what every request to it carries."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ..errors import SetupError
from .auth import ApiKey, Credentials, Scheme, expand, read_variable, variables

CALLER_VALUE = re.compile(r"[${]caller\.")
BASE_URL = re.compile(r"https?://(\[[0-9a-f:.]+\]|[^\s/?#@:\[\]{}\\]+)(:\d{1,5})?(/[^\s?#{}]*)?", re.IGNORECASE)
BASE_URL_RULE = "an http:// or https:// URL, with no user, password or query"


@dataclass(kw_only=True, eq=False)
class ApiSettings:
    """In its texts, `${NAME}` is an environment variable."""

    base_url_variable: str
    base_url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)
    auth: Mapping[str, Scheme] = field(default_factory=dict)
    credentials: str | None = None
    timeout: float = 30
    retries: int = 2
    max_reply_bytes: int = 1_000_000
    redirect_hosts: Sequence[str] = ()

    def url_for(self, own: str | None = None) -> str:
        """The base URL in effect, for an operation that may have its `own`. Raises SetupError if there is none."""
        written = own or self.base_url or ""
        url = read_variable(self.base_url_variable) or expand(written)
        if not url:
            raise SetupError(
                f"The API has no base URL: set {' and '.join(variables(written) or [self.base_url_variable])}"
            )
        if not BASE_URL.fullmatch(url):
            raise SetupError(f"The API's base URL, which {self.base_url_variable} replaces, must be {BASE_URL_RULE}")
        return url.rstrip("/")

    def without_credentials(self) -> Self:
        """For requests to a stand-in: no secret is sent, and no token is asked for."""
        unset = dict.fromkeys(self.auth, ApiKey(name="unset", value=""))
        return replace(self, headers={}, query={}, auth=unset, credentials=None)

    def fixed_credentials(self) -> Credentials:
        """The `headers` and `query` whose variables are set."""
        headers, query = (
            {name: value for name, text in texts.items() if (value := expand(text)) is not None}
            for texts in (self.headers, self.query)
        )
        return Credentials() | Credentials(headers, query)

    def credential_variables(self, schemes: Sequence[str] | None = None) -> list[str]:
        """The variables of `headers`, `query` and these schemes, or all of them."""
        texts = [text for name in (self.auth if schemes is None else schemes) for text in self.auth[name].texts()]
        return variables(*self.headers.values(), *self.query.values(), *texts)
