PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: setup dev demo test lint proto

setup: .venv/.plain
dev: .venv/.dev

demo: setup
	$(BIN)/aateam demo

test: dev
	$(BIN)/pytest

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# protoc names modules after the proto package, and the stubs live in aateam_proto.
proto: dev
	PATH="$(BIN):$$PATH" python -m grpc_tools.protoc -Iproto --python_out=proto --mypy_out=proto \
		--grpc_python_out=proto --mypy_grpc_out=proto aateam/v1/policy.proto
	for stub in proto/aateam/v1/policy_pb2*; do \
		sed -e 's/from aateam\.v1 import/from aateam_proto import/' \
			-e 's/aateam\.v1\.policy_pb2/aateam_proto.policy_pb2/' \
			$$stub > proto/aateam_proto/$$(basename $$stub) && rm $$stub; \
	done

.venv/.plain: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.dev: .venv/.plain
	$(INSTALL) '.[dev]'
	touch $@
