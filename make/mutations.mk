.PHONY: mutations

# Break the generated code of every shipped spec with tables, and count the breaks that its generated tests catch.
mutations: $(READY)
	$(BIN)/python -m benchmarks.mutations $(SPECS)
