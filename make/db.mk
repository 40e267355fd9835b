.PHONY: faults scaling slow-tenant

# Two replicas under load while processes are killed, then handlers that hang and exit, then tenants with an
# audit trail, then clients that repeat their calls. Needs PostgreSQL's server and PgBouncer.
faults: $(READY)
	$(BIN)/python -m benchmarks.faults
	$(BIN)/python -m benchmarks.handler_faults
	$(BIN)/python -m benchmarks.audit_faults
	$(BIN)/python -m benchmarks.once_faults

# How calls slow down as a table grows, and what confining a handler costs. Needs PostgreSQL's server.
scaling: $(READY)
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.large_tables
	$(BIN)/python -m benchmarks.isolation_cost

# One tenant fills its share with slow and heavy calls, beside another's. Needs PostgreSQL's server.
slow-tenant: $(READY)
	$(BIN)/python -m benchmarks.slow_tenant
