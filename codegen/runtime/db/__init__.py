"""The database: imported by the first call that needs it."""
