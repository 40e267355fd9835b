"""Run a SELECT that a model wrote. Here the policy is a security boundary, so whatever isn't understood is refused.

`vetting` admits its words, `resolving` its names and its size, the policy puts a fence around each table, and `running`
sends it in a read-only transaction.
"""

MAX_LENGTH = 20_000
