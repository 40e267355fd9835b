.PHONY: faults scaling

# Two replicas under load while processes are killed. Needs PostgreSQL's server and PgBouncer.
faults: $(READY)
	$(BIN)/python -m benchmarks.faults

# How calls slow down as a table grows. Needs PostgreSQL's server.
scaling: $(READY)
	$(BIN)/python -m benchmarks.scaling
