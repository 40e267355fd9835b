"""All that differs between databases. Each has a folder here, whose parts are imported only when they are asked for."""

from importlib import import_module

from ...errors import SetupError
from ..urls import parse_url
from .base.connections import Engine
from .base.dialect import Dialect
from .base.errors import Failure
from .base.values import Codec

ENGINES = ("postgresql", "sqlite")
# Other schemes that a URL may have.
_ALIASES = {"postgres": "postgresql"}


def dialect(name: str) -> Dialect:
    found: Dialect = import_module(f"{__name__}.{name}.dialect").DIALECT
    return found


def codec(name: str) -> Codec:
    found: Codec = import_module(f"{__name__}.{name}.values").CODEC
    return found


def engine(name: str) -> type[Engine]:
    found: type[Engine] = import_module(f"{__name__}.{name}.connections").ENGINE
    return found


def for_url(text: str, *, external: bool = False) -> Engine:
    """Raises SetupError if the URL is not one of a database that we serve."""
    url = parse_url(text)
    if (name := _ALIASES.get(url.scheme, url.scheme)) not in ENGINES:
        raise SetupError(f"DATABASE_URL must start with {' or '.join(f'{each}://' for each in ENGINES)}")
    return engine(name)(url, external=external)


def diagnose(error: BaseException) -> Failure | None:
    """What a driver's error means, even inside SQLAlchemy's. None for any other error."""
    cause = getattr(error, "orig", error)
    failures = (import_module(f"{__name__}.{name}.errors").diagnose(cause) for name in ENGINES)
    return next(filter(None, failures), None)
