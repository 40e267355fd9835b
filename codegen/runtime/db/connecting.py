"""Engines for a database URL. PostgreSQL's driver is imported only for a URL that needs it."""

from sqlalchemy import URL, Engine
from sqlalchemy.ext.asyncio import AsyncEngine

from .engines.sqlite import connections as sqlite
from .engines.sqlite.connections import WRITES
from .urls import is_sqlite, parse_url

__all__ = ["WRITES", "async_engine", "parse_url", "sync_engine"]


def sync_engine(url: URL) -> Engine:
    if is_sqlite(url):
        return sqlite.sync_engine(url)
    from .engines.postgresql import connections as postgresql

    return postgresql.sync_engine(url)


def async_engine(url: URL) -> AsyncEngine:
    """An engine for the running event loop. One on PostgreSQL is pooled, and must not be used from another."""
    if is_sqlite(url):
        return sqlite.async_engine(url)
    from .engines.postgresql import connections as postgresql

    return postgresql.async_engine(url)
