# docs/building.md describes the targets and variables.

VERSION := 0.3.0
O ?= build

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean FORCE
all:

include mk/rules.mk
include mk/generate.mk
include mk/host.mk
include mk/agents.mk
include mk/unit.mk
include mk/tasks.mk
include mk/install.mk

clean:
	rm -rf $(O)
