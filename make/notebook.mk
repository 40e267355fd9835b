.PHONY: lab test-browser benchmark-notebook

# Open the teaching notebooks. In a container the user is often root, which Jupyter must be told to accept.
lab: $(VENV)/.lab
	$(BIN)/python -m jupyterlab --allow-root notebooks/quickstart.ipynb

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
