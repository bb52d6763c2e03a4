# Every target makes .venv if it must. TRAIN=... and TEST=... name your own files.

PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Named for the interpreter, so that another PYTHON starts the environment again.
HAS_PYTHON := .venv/has-$(shell $(PYTHON) -c "import sys; print(sys.implementation.cache_tag)")
SAMPLE := mlclf/data/sample
BASELINES := label-attention,centroid,linear
DEV_EXTRAS := dev,dask,optuna,parquet,pyswarms,serve,transformers

# $(call option,--name,VALUE) is empty when VALUE is.
option = $(if $(2),$(1) "$(2)")
FILES = $(if $(TRAIN),"$(TRAIN)" $(if $(TEST),"$(TEST)"),$(SAMPLE)/train.jsonl $(SAMPLE)/test.jsonl)
TRAINING = $(call option,--metric,$(METRIC)) $(call option,--seed,$(SEED))

# Each search has a folder of its own, so that the same command resumes it.
space := $() $()
OUT ?= runs/$(subst $(space),-,$(strip search $(basename $(notdir $(TRAIN))) $(RECIPE) $(METRIC) $(SEED)))

# Without TEST, a search sets a fifth of TRAIN aside, so that it is judged on unseen texts.
SPLIT = $(and $(TRAIN),$(if $(TEST),,$(OUT)/split))
SEARCH_TRAIN = $(if $(SPLIT),$(SPLIT)/train.jsonl,$(or $(TRAIN),$(SAMPLE)/train.jsonl))
SEARCH_TEST = $(if $(SPLIT),$(SPLIT)/test.jsonl,$(or $(TEST),$(SAMPLE)/test.jsonl))

.PHONY: install run test lint search compare reproduce bench data

install: .venv/has-core

run: install
	$(BIN)/mlclf demo $(if $(TRAIN),$(FILES))

test: .venv/has-dev
	$(BIN)/pytest -q -n 2

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

search: install
	$(if $(SPLIT),$(BIN)/mlclf split "$(TRAIN)" -o "$(SPLIT)" --dev 0 --test 0.2 --format jsonl --overwrite)
	$(BIN)/mlclf search "$(SEARCH_TRAIN)" -o "$(OUT)" $(TRAINING) \
		$(call option,--recipe,$(RECIPE)) $(call option,--time,$(TIME)) $(if $(FRESH),--fresh)
	$(BIN)/mlclf compare "$(SEARCH_TRAIN)" "$(SEARCH_TEST)" --models "$(OUT),$(BASELINES)" $(TRAINING)

compare: install
	$(BIN)/mlclf compare $(FILES) $(TRAINING)

reproduce: install
	$(BIN)/python -m experiments.reproduce $(call option,--size,$(SIZE)) \
		$(call option,--train,$(TRAIN)) $(call option,--test,$(TEST))

bench: .venv/has-bench
	$(BIN)/python -m experiments.bench $(ONLY)

data: install
	$(BIN)/python -m experiments.download

$(HAS_PYTHON):
	$(PYTHON) -m venv $(if $(wildcard .venv/has-cpython-*),--clear) .venv
	touch $@

.venv/has-core: pyproject.toml $(HAS_PYTHON)
	@# A build of torch that pip already has on disk spares gigabytes of CUDA.
	@$(BIN)/pip install -q --no-index --no-deps 'torch>=2.6' 2>/dev/null || true
	$(BIN)/pip install -q -e .
	touch $@

.venv/has-dev: .venv/has-core
	$(BIN)/pip install -q -e '.[$(DEV_EXTRAS)]'
	touch $@

.venv/has-bench: .venv/has-core
	$(BIN)/pip install -q -e '.[bench,dask,optuna,pyswarms,serve]'
	touch $@
