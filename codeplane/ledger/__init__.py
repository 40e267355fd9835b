"""Sessions, and an append-only record of the calls made in each."""

from codeplane.ledger.book import Ledger

__all__ = ["Ledger"]
