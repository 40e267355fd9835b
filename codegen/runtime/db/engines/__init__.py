"""All that differs between databases. Each has a folder here, whose parts are imported only when they are asked for."""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from urllib.parse import quote

from ...errors import SetupError
from ..urls import parse_url
from .base.connections import Engine
from .base.dialect import Dialect
from .base.errors import Failure
from .base.querying import Querying
from .base.values import Codec

ENGINES = ("postgresql", "sqlite", "mysql")
# Those that can hold the tables of a spec or of Toolspec, and so have the modules `columns` and `migrating`.
FOR_OWN_TABLES = ("postgresql", "sqlite")
# Those that have policies of their own, and so the module `row_security`.
WITH_ROW_SECURITY = ("postgresql",)
# Other schemes that a URL may have.
_ALIASES = {"postgres": "postgresql", "mariadb": "mysql"}


@cache
def part(name: str, module: str) -> ModuleType:
    """A module of an engine's folder. The one of the same name in `base` says what it must offer."""
    return import_module(f"{__name__}.{name}.{module}")


def dialect(name: str) -> Dialect:
    found: Dialect = part(name, "dialect").DIALECT
    return found


def codec(name: str) -> Codec:
    found: Codec = part(name, "values").CODEC
    return found


def querying(name: str) -> Querying:
    found: Querying = part(name, "querying").QUERYING
    return found


def engine(name: str) -> type[Engine]:
    found: type[Engine] = part(name, "connections").ENGINE
    return found


def for_url(text: str, *, external: bool = False) -> Engine:
    """Raises SetupError if the URL is not one of a database that we serve."""
    url = parse_url(text)
    if (name := _ALIASES.get(url.scheme, url.scheme)) not in ENGINES:
        raise SetupError(f"DATABASE_URL must start with {' or '.join(f'{each}://' for each in ENGINES)}")
    return engine(name)(url, external=external)


def file_url(path: Path) -> str:
    """The URL of a database that needs no server."""
    return "sqlite:///" + quote(str(path), safe=" +/:\\")


def can_be_a_file(dialect: str | None) -> bool:
    """Whether `file_url` serves a spec that is written for this dialect, or for none."""
    return dialect in (None, "sqlite")


def diagnose(error: BaseException) -> Failure | None:
    """What a driver's error means, even inside SQLAlchemy's. None for any other error."""
    cause = getattr(error, "orig", error)
    failures = (part(name, "errors").diagnose(cause) for name in ENGINES)
    return next(filter(None, failures), None)
