.PHONY: lab test-browser benchmark-notebook

# Open the teaching notebooks.
lab: $(VENV)/.lab
	$(BIN)/python -m jupyterlab notebooks/quickstart.ipynb

# Drive JupyterLab in the Chromium on PATH, or the one that CHROMIUM names. Leaves pictures in build/screenshots.
test-browser: $(VENV)/.browser
	$(BIN)/python -m pytest -q tests/notebook/in_jupyterlab.py

benchmark-notebook: $(READY)
	$(BIN)/python benchmarks/notebook_rerun.py

# These are large, so only the targets that need them install them.
$(VENV)/.lab: $(READY)
	$(INSTALL) --editable '.[lab]'
	touch $@

$(VENV)/.browser: $(VENV)/.lab
	$(INSTALL) playwright
	touch $@
