"""From another server's tools to a spec."""
