"""Toolspec's generator. Servers import `codegen.runtime` through this package, so it imports nothing itself."""
