.PHONY: renames node-packages

# Fifty seeded renames in a project, with its tests after each: make renames REPO=folder PACKAGE=src/shop
# PROJECT_PYTHON names the interpreter that has the project's dependencies, and NODE_MODULES those of one in TypeScript.
renames: $(READY) $(if $(NODE_MODULES),node-packages)
	$(BIN)/python -m benchmarks.codeplane_renames "$(or $(REPO),$(error Name a repository: REPO=folder))" \
		"$(or $(PACKAGE),$(error Name its package's folder: PACKAGE=src/shop))" \
		--python "$(or $(PROJECT_PYTHON),$(REPO)/.venv/bin/python)" $(if $(NODE_MODULES),--node-modules "$(NODE_MODULES)")

# TypeScript, Vitest, Jest and Prettier, which the tests drive. Without npm those tests are skipped.
NODE_READY := tests/codeplane/node/node_modules/.ready
node-packages: $(NODE_READY)
test test-long: $(if $(shell command -v npm),$(NODE_READY))

$(NODE_READY): tests/codeplane/node/package.json
	cd $(<D) && npm install --no-package-lock --no-audit --no-fund --no-update-notifier --ignore-scripts
	touch $@
