PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint gpu install

run: install  ## the pipeline, on the built-in demo unless params.yaml names data
	$(BIN)/memefuse run

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gpu: install  ## on a machine with CUDA, where the tests use it by themselves; DATA is a folder of memes with texts
	$(BIN)/python -c 'import torch; assert torch.cuda.is_available(), "there is no CUDA device"'
	$(BIN)/pytest tests/test_cuda.py tests/test_encoders.py tests/test_faults.py tests/test_tasks.py tests/test_voters.py
	$(BIN)/python -m benchmarks embed $(DATA) --device cuda --rows 20480

install: $(VENV)/installed

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@
