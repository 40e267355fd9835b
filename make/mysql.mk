.PHONY: bench-mysql real-mysql

# Writes while the server crashes, then a call's cost beside PostgreSQL's. Needs both servers.
bench-mysql: $(READY)
	$(BIN)/python -m benchmarks.mysql.faults
	$(BIN)/python -m benchmarks.mysql.speed

# The figures of importing a folder of MySQL scripts and serving its queries: make real-mysql SQL=folder
real-mysql: $(READY)
	$(BIN)/python -m benchmarks.mysql.real "$(or $(SQL),$(error Name a folder of scripts and queries: SQL=folder))"
