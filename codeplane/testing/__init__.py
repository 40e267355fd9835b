"""Finding and running a repository's tests, with its own interpreter and its own pytest."""

from codeplane.testing.suite import Suite

__all__ = ["Suite"]
