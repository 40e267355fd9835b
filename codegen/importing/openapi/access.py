"""Where a document's API is, and which credentials it takes: the spec's `api`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from ...json_schema.keywords import JsonObject
from ...naming import Namespace, snake
from ...runtime.rest.auth import HEADER_NAME, variables
from ...runtime.rest.settings import BASE_URL
from . import swagger
from .document import Document, Unsupported, mapping, sequence, text
from .operations import Operation
from .tools import Slot

_AUTHORIZATION: Slot = ("header", "authorization")


def server_urls(document: Document, servers: object = None) -> list[str]:
    """The usable ones of these servers, or of the document's own."""
    if servers is None:
        servers = swagger.servers(document) if document.is_swagger else document.root.get("servers") or [{"url": "/"}]
    urls = []
    for server in map(mapping, sequence(servers)):
        url = text(server.get("url"))
        for name, variable in mapping(server.get("variables")).items():
            url = url.replace(f"{{{name}}}", text(mapping(variable).get("default")))
        with suppress(ValueError):
            urls.append(urljoin(document.source.url or "https:", url).partition("?")[0].rstrip("/"))
    return list(filter(BASE_URL.fullmatch, urls))


class Security:
    """The document's security schemes, each with variables of its own."""

    def __init__(
        self, document: Document, spec_name: str, headers: Mapping[str, str], operations: Sequence[Operation]
    ) -> None:
        self._document = document
        self._prefix = spec_name.upper()
        # A variable of `--header` must not also be sent as another scheme's key.
        self._variables = Namespace([f"{self._prefix}_BASE_URL", *variables(*headers.values())])
        self.schemes: JsonObject = {}
        self.filled: set[Slot] = {("header", name.lower()) for name in headers}
        self._shared: dict[str, str] = {}
        self._offered_scopes: dict[str, set[str]] = {}
        root = document.root
        written = root.get("securityDefinitions") or mapping(root.get("components")).get("securitySchemes")
        declared = {}
        for name, each in mapping(written).items():
            try:
                declared[name] = swagger.security_scheme(document.resolved(each))
            except Unsupported as error:
                document.warnings.append(f"the security scheme {name} is left out: {error}")
        wholes = []
        for operation in operations:
            with suppress(Unsupported):  # The operation is left out, with a warning.
                wholes.append(operation.complete(document))
        asks_for_header = any(_AUTHORIZATION in _slots(whole) for whole in wholes)
        if asks_for_header:
            # That header is then how the API signs in, and a Basic scheme that no operation names is a leftover.
            named = {name for whole in wholes for each in sequence(whole.get("security")) for name in mapping(each)}
            declared = {k: v for k, v in declared.items() if k in named or text(v.get("scheme")).lower() != "basic"}
        self._key_count = Counter(text(each.get("type")) for each in declared.values())["apiKey"]
        for name, each in declared.items():
            if scheme := self._scheme(name, each):
                self.schemes[name] = scheme
            else:
                document.warnings.append(
                    f"the security scheme {name} is not supported; a `credentials` hook can sign in"
                )
        if asks_for_header and _AUTHORIZATION not in self.filled:
            self.filled.add(_AUTHORIZATION)
            value = self._own_variable("AUTHORIZATION")
            self.schemes["Authorization"] = {"type": "api_key", "in": "header", "name": "Authorization", "value": value}
            document.warnings.append(
                f"operations take an Authorization header, which is never an argument: put its whole value in "
                f"{variables(value)[0]}, or give it with --header"
            )

    def requirement(self, whole: JsonObject) -> list[str | list[str]] | None:
        """An operation's `auth`, or None if any one scheme will do, as it does by default."""
        any_one: list[JsonObject] = [{name: []} for name in self.schemes]
        groups = [
            list(mapping(each)) for each in (whole["security"] if isinstance(whole.get("security"), list) else any_one)
        ]
        usable = [names for names in groups if names and all(name in self.schemes for name in names)]
        # A credential that the operation declares as a parameter is no argument, so its scheme must be sent.
        for slot in _slots(whole):
            filling = [name for name, scheme in self.schemes.items() if _slot_of(scheme) == slot]
            if filling and not any(name in filling for names in usable for name in names):
                usable = [[*names, name] for names in usable or [[]] for name in filling] + usable
        alternatives = [names[0] if len(names) == 1 else names for names in usable]
        is_default = sorted(usable) == [[name] for name in sorted(self.schemes)]
        return None if is_default or (any(groups) and not usable) else alternatives

    def add_scopes(self, whole: JsonObject) -> None:
        """A client asks for the scopes that the imported operations need, and no others."""
        for alternative in sequence(whole.get("security")):
            for name, needed in mapping(alternative).items():
                if self.schemes.get(name, {}).get("type") == "oauth2" and sequence(needed):
                    offered = self._offered_scopes[name]
                    scopes = {
                        *self.schemes[name].get("scopes", ()),
                        *(each for each in map(text, needed) if each in offered),
                    }
                    self.schemes[name] |= {"scopes": sorted(scopes)} if scopes else {}

    def _scheme(self, name: str, written: JsonObject) -> JsonObject | None:
        kind, http_scheme = written.get("type"), text(written.get("scheme")).lower()
        place, key_name = written.get("in"), text(written.get("name"))
        if kind == "apiKey" and (
            place == "query" or (place in ("header", "cookie") and HEADER_NAME.fullmatch(key_name))
        ):
            self.filled.add((place, key_name.lower()))
            value = self._own_variable("API_KEY" if self._key_count == 1 else snake(name, "key").strip("_").upper())
            return {"type": "api_key", "in": place, "name": key_name, "value": value} if key_name else None
        if not (kind in ("oauth2", "openIdConnect") or (kind == "http" and http_scheme in ("basic", "bearer"))):
            return None
        self.filled.add(_AUTHORIZATION)
        if kind == "http" and http_scheme == "basic":
            return {"type": "basic", "username": self._variable("USERNAME"), "password": self._variable("PASSWORD")}
        flow = mapping(mapping(written.get("flows")).get("clientCredentials"))
        if not (token_url := self._token_url(text(flow.get("tokenUrl")))):
            return {"type": "bearer", "token": self._variable("TOKEN")}
        self._offered_scopes[name] = set(mapping(flow.get("scopes")))
        client = {"client_id": self._variable("CLIENT_ID"), "client_secret": self._variable("CLIENT_SECRET")}
        return {"type": "oauth2", "token_url": token_url, **client, "token": self._variable("TOKEN")}

    def _token_url(self, url: str) -> str:
        """One on the API's own host is made relative, so that it moves with the base URL."""
        if not re.fullmatch(r"[^\s{}\\@\[\]]+", url):
            return ""
        parts = urlsplit(url)
        if parts.netloc not in {urlsplit(each).netloc for each in server_urls(self._document)}:
            return url
        return parts._replace(scheme="", netloc="").geturl()

    def _variable(self, suffix: str) -> str:
        """A variable that all schemes of one kind share."""
        if suffix not in self._shared:
            self._shared[suffix] = self._own_variable(suffix)
        return self._shared[suffix]

    def _own_variable(self, suffix: str) -> str:
        return f"${{{self._variables.claim(f'{self._prefix}_{suffix}')}}}"


def _slots(whole: JsonObject) -> list[Slot]:
    return [(text(each.get("in")), text(each.get("name")).lower()) for each in whole["parameters"]]


def _slot_of(scheme: JsonObject) -> Slot:
    return (scheme["in"], scheme["name"].lower()) if scheme["type"] == "api_key" else _AUTHORIZATION
