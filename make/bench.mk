.PHONY: bench

# Every comparison of speed. With LIST=tools.json, generation too. The HTTP and scaling rows need PostgreSQL's server.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.toolbox
	$(MAKE) --no-print-directory --keep-going scaling benchmark-notebook $(if $(LIST),generation-speed)

$(VENV)/.bench: $(READY)
	$(INSTALL) --editable '.[bench]'
	touch $@
