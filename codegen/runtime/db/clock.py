"""The time that rows are stamped with."""

import threading
from datetime import UTC, date, datetime, timedelta

_lock = threading.Lock()
_latest = datetime.min.replace(tzinfo=UTC)


def now() -> datetime:
    """The time, never the same twice, so that rows keep the order of their creation on a coarse clock."""
    global _latest
    with _lock:
        _latest = max(datetime.now(UTC), _latest + timedelta(microseconds=1))
        return _latest


def today() -> date:
    return now().date()
