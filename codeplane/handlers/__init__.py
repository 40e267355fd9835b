"""The functions that the spec names. Each passes a call on to an engine."""
