"""Finding and running a repository's tests and checks, with its own interpreters and programs."""

from codeplane.testing.suite import Suite
from generated.codeplane.models import RunResult

__all__ = ["Suite", "TestResult"]

TestResult = RunResult
# pytest would take the name for a class of tests, in any test file that imports it.
TestResult.__test__ = False  # type: ignore[attr-defined]
