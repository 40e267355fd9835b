.PHONY: conformance large-inputs

# The MCP conformance suite and Inspector, against a running server. Needs Node 22 or later, and the npm registry.
conformance: $(READY)
	$(BIN)/python tests/serving/outside_checks.py

# A certified OpenID provider, for the test of signing in. Without npm that test is skipped.
test-long: $(if $(shell command -v npm),$(VENV)/.oidc-provider)

$(VENV)/.oidc-provider: $(READY) make/http.mk
	npm install --prefix $(VENV)/node --no-save --no-package-lock --no-audit --no-fund --ignore-scripts --silent \
		oidc-provider@9.16.1
	touch $@

# What one tenant's worst inputs cost the server, and another tenant.
large-inputs: $(READY)
	$(BIN)/python -m benchmarks.large_inputs
