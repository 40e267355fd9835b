.PHONY: real-tools generation-speed

# The figures of importing a folder of tool lists: make real-tools TOOLS=folder
real-tools: $(READY)
	$(BIN)/python -m benchmarks.real_tools "$(or $(TOOLS),$(error Name a folder of tool lists: TOOLS=folder))"

# How long generating takes, and how that grows: make generation-speed LIST=tools.json
generation-speed: $(READY)
	$(BIN)/python -m benchmarks.generation "$(or $(LIST),$(error Name a tool list: LIST=tools.json))"
