"""Bring a database in line with its spec."""

from .plan import ConsentNeeded, MigrationRefused, Plan, Risk

__all__ = ["ConsentNeeded", "MigrationRefused", "Plan", "Risk"]
