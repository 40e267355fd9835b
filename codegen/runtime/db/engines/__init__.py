"""All that differs between databases. Each has a folder here, whose parts are imported only when they are asked for."""

from importlib import import_module

from .base.dialect import Dialect
from .base.values import Codec

ENGINES = ("postgresql", "sqlite")


def dialect(name: str) -> Dialect:
    found: Dialect = import_module(f"{__name__}.{name}.dialect").DIALECT
    return found


def codec(name: str) -> Codec:
    found: Codec = import_module(f"{__name__}.{name}.values").CODEC
    return found
