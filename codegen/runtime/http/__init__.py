"""Serving over HTTP: MCP, REST, and the checks in front of both."""
