"""A spec's `api`."""

import dataclasses
from collections.abc import Mapping

from .. import ir
from ..problems import At, Problems
from ..runtime.rest.auth import HEADER_NAME, ApiKey, Basic, Bearer, OAuth2, Scheme, TokenExchange, variables
from ..runtime.rest.settings import BASE_URL, BASE_URL_RULE, CALLER_VALUE
from ..spec.language import api as language

_SCHEMES: dict[str, type[Scheme]] = {
    "api_key": ApiKey,
    "bearer": Bearer,
    "basic": Basic,
    "oauth2": OAuth2,
    "token_exchange": TokenExchange,
}
_SECRET_KEYS = ("value", "token", "password", "client_secret")


def check_api(written: language.Api, spec_name: str, problems: Problems) -> ir.Api:
    check_base_url(written.base_url, ("api", "base_url"), problems)
    for name in written.headers:
        check_header_name(name, ("api", "headers", name), problems)
    for key, texts in (("headers", written.headers), ("query", written.query)):
        for name, text in per_caller(texts).items():
            if variables(text):
                message = "a value can't have both a variable and a value of the caller; use `credentials` for that"
                problems.add(("api", key, name), message)
    schemes = {name: _scheme(each, ("api", "auth", name), problems) for name, each in written.auth.items()}
    return ir.Api(
        base_url_variable=f"{spec_name.upper()}_BASE_URL",
        auth={name: scheme for name, scheme in schemes.items() if scheme is not None},
        headers={name: text for name, text in written.headers.items() if not CALLER_VALUE.search(text)},
        query={name: text for name, text in written.query.items() if not CALLER_VALUE.search(text)},
        **written.model_dump(exclude={"auth", "headers", "query", "pin", "send_defaults"}),
    )


def per_caller(texts: Mapping[str, str]) -> dict[str, str]:
    """The entries of `api.headers` or `api.query` that name a value of the caller. Each tool's request gets them."""
    return {name: text for name, text in texts.items() if CALLER_VALUE.search(text)}


def check_base_url(url: str | None, at: At, problems: Problems) -> None:
    if url is not None and not variables(url) and not BASE_URL.fullmatch(url):
        problems.add(at, f"`base_url` must be {BASE_URL_RULE}")


def check_header_name(name: str, at: At, problems: Problems) -> None:
    if not HEADER_NAME.fullmatch(name):
        problems.add(at, f"`{name}` can't be the name of a header", key=True)
    elif name.lower() in language.TRANSPORT_HEADERS:
        problems.add(at, f"the HTTP client sets the header `{name}` itself", key=True)


def _scheme(written: language.AuthScheme, at: At, problems: Problems) -> Scheme | None:
    kind, before = _SCHEMES[written.type], len(problems)
    given = written.model_dump(by_alias=True, exclude_none=True, exclude={"type"})
    fields = {"in" if each.name == "place" else each.name: each for each in dataclasses.fields(kind)}
    for key, value in given.items():
        if key not in fields:
            problems.add((*at, key), f"`{key}` doesn't go with `type: {written.type}`", key=True)
        elif key in _SECRET_KEYS and value and not variables(value):
            problems.add((*at, key), f'a spec never holds a secret; write `{key}: "${{NAME}}"`, and set that variable')
    for key, each in fields.items():
        if key not in given and each.default is each.default_factory is dataclasses.MISSING:
            problems.add(at, f"`type: {written.type}` needs `{key}`", key=True)
    if written.name is not None and written.in_ in (None, "header"):
        check_header_name(written.name, (*at, "name"), problems)
    return kind(**{fields[key].name: value for key, value in given.items()}) if len(problems) == before else None
