"""Hold SQL to the rules of its tables. Nothing here needs a database or SQLAlchemy.

A statement gives what it would give on a database from which all rows that the caller can't read had been deleted, and
changes only what the rules let the caller change. `confining.confine` is the way in, and `conditions` has the
predicate of each table and operation.

sqlglot tells which tables a statement uses and how. The conditions are then spliced into the statement's own text,
because printing sqlglot's tree would also respell functions, casts and column names, and so change results.
"""
