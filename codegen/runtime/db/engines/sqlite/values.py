"""SQLite's values."""

from ..base.values import Codec

CODEC = Codec()
