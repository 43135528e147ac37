PYTHON ?= python$(shell cat .python-version)
RUN := .venv/bin/python -m
DEMO := runs/demo

.PHONY: demo test test-slow lint

demo: .venv/installed
	rm -rf $(DEMO)
	$(RUN) models.predict --question="Who built the first lighthouse?" \
		--context="The first Eddystone lighthouse was built by Henry Winstanley in 1698."
	$(RUN) models.train --init_from=bidaf --train_file=examples/sample-train.json --epochs=3 --output_dir=$(DEMO)/reader
	$(RUN) models.evaluate --reader=$(DEMO)/reader --data_file=examples/sample-dev.json
	$(RUN) export --reader=$(DEMO)/reader --output_dir=$(DEMO)/served
	.venv/bin/python examples/ask_export.py $(DEMO)/served/1 "When was it built?" \
		"The first Eddystone lighthouse was built by Henry Winstanley in 1698."

test: .venv/installed
	$(RUN) pytest --numprocesses=2 --dist=loadfile -m 'not slow'

test-slow: .venv/installed
	$(RUN) pytest --numprocesses=2 -m slow

lint: .venv/installed
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

.venv/installed: setup.py
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	$(RUN) pip install --quiet --editable '.[dev]'
	touch $@
