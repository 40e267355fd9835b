"""Confine SQL to the rows of one caller. Nothing here needs a database or SQLAlchemy.

The rule: a statement gives what it would give on a database from which all other owners' rows had been deleted, and
leaves those rows as they are. `confining.confine` is the way in.

sqlglot tells which tables a statement uses and how. The conditions are then spliced into the statement's own text,
because printing sqlglot's tree would also respell functions, casts and column names, and so change results.
"""
