.PHONY: conformance

# The MCP conformance suite and Inspector, against a running server. Needs Node 22 or later, and the npm registry.
conformance: $(READY)
	$(BIN)/python tests/serving/outside_checks.py
